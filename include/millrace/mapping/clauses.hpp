#pragma once

/// \file
/// The clauses that only mapping uses: `skip`, `elements`, `present`, `release` and `erase`.

#include <millrace/core/concepts.hpp>
#include <millrace/core/detail/strided_array.hpp>
#include <millrace/core/direction.hpp>

namespace millrace {
namespace detail {

template <class T>
struct Skipped {
  T* member;
};

template <class Array>
struct Elements {
  const Array* array;
  Order order;
};

template <class T>
inline constexpr bool is_clause = false;
template <Direction D, class Data, class Named>
inline constexpr bool is_clause<Directed<D, Data, Named>> = true;

}  // namespace detail

/// The result of `to`, `from`, `tofrom`, `alloc`, `present`, `release` or `erase`.
template <class T>
concept clause = detail::is_clause<std::remove_cvref_t<T>>;

/// In a mapper: `member` is copied in neither direction, and kernels must not read it.
template <class T>
[[nodiscard]] detail::Skipped<T> skip(T& member) {
  return {std::addressof(member)};
}

/// In a mapper with `attach`: the elements of a View or an mdspan. The device stores them without
/// gaps, with the fastest index on the `Left` or the `Right`, or by default in the host's order.
template <strided_data Array>
[[nodiscard]] detail::Elements<Array> elements(const Array& array,
                                               Kokkos::Iterate fastest = Kokkos::Iterate::Default) {
  using detail::Order;
  if (fastest == Kokkos::Iterate::Default) return {&array, Order::as_on_host};
  return {&array, fastest == Kokkos::Iterate::Left ? Order::left : Order::right};
}

/// Keeps data mapped that must already be on the device, and copies nothing.
template <class Data, class... Extent>
  requires clause_extent<Extent...>
[[nodiscard]] auto present(Data&& data, Extent... extent) {
  return alloc(std::forward<Data>(data), extent...).present();
}

/// For `exit_data`: undoes one `enter_data`, and copies nothing back.
template <class Data, class... Extent>
  requires clause_extent<Extent...>
[[nodiscard]] auto release(Data&& data, Extent... extent) {
  return alloc(std::forward<Data>(data), extent...).set(&detail::Modifiers::discard);
}

/// For `exit_data`: undoes every `enter_data` of the data, and copies nothing back.
template <class Data, class... Extent>
  requires clause_extent<Extent...>
[[nodiscard]] auto erase(Data&& data, Extent... extent) {
  return release(std::forward<Data>(data), extent...).set(&detail::Modifiers::erase);
}

}  // namespace millrace
