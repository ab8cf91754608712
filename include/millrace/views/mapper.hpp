#pragma once

/// \file
/// The mapper of a millrace View.

#include <millrace/loops/mapped.hpp>
#include <millrace/mapping/queries.hpp>
#include <millrace/views/view.hpp>

namespace millrace {
namespace detail {

template <millrace_view V>
struct ClauseData<Elements<V>> : ClauseData<Elements<typename V::plain_type>> {
  static Storage storage_of(const V& view) {
    Storage storage =
        ClauseData<Elements<typename V::plain_type>>::storage_of(ViewAccess::plain(view));
    if (ViewAllocation* const allocation = ViewAccess::use(view).allocation) {
      // A loan would keep the pages from making room for the rest of the mapped data.
      expose(*allocation);
      storage.placement = Placement::device;
      storage.label = view.label();
      storage.owner = allocation->memory;
      storage.owner_type = nullptr;
      storage.owner_bytes = 0;
    }
    return storage;
  }
};

template <millrace_view V>
inline constexpr bool is_deeply_const<V> = false;

}  // namespace detail

/// A paged array stays where it is, and any other is mapped as its Kokkos View would be. The device
/// form does not own the array, so kernels can copy it freely.
template <millrace_view V>
struct mapper<V> {
  using Plain = mapper<typename V::plain_type>;
  using device_type = detail::view_like_t<typename Plain::device_type>;
  static constexpr bool same_bytes = true;

  static auto describe(V& view) {
    return std::tuple{tofrom(detail::Elements<V>{&view, detail::Order::as_on_host})};
  }
  static device_type attach(const V& view, const Placed& array) {
    return Plain::attach(detail::ViewAccess::plain(view), array);
  }
};

}  // namespace millrace
