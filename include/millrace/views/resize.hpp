#pragma once

/// \file
/// `resize` and `realloc`. They take Kokkos's arguments, with a millrace View or a plain one.

#include <millrace/views/mirror.hpp>

namespace millrace {
namespace detail {

/// Whether a View can get a new array of this shape. If not, it explains why in a compile error.
template <millrace_view V, class... Shape>
constexpr bool can_reshape() {
  constexpr bool owns = !std::is_const_v<V> && !std::is_const_v<typename V::value_type> &&
                        !V::memory_traits::is_unmanaged;
  constexpr bool fits = shape_of<typename V::plain_type, Shape...>;
  static_assert(owns,
                "millrace: resize and realloc give the View a new array, so it must not be const, "
                "have const elements or be Unmanaged");
  static_assert(fits || !owns,
                "millrace: resize and realloc take an integer for each dynamic extent, or the "
                "View's layout; LayoutStride needs the layout");
  return owns && fits;
}

/// Whether `view` already has the extents or the layout `shape`.
template <millrace_view V, class... Shape>
bool has_shape(const V& view, const Shape&... shape) {
  using Plain = typename V::plain_type;
  if (checked_span<Plain>(view.label(), shape...) > most_view_elements) return false;
  const Plain wanted(typename Plain::pointer_type{}, shape...);
  bool same = view.is_allocated();
  if constexpr (V::rank() > 0) {
    for (int d = 0; d != int{V::rank()}; ++d) {
      same = same && wanted.extent(d) == view.extent(d) &&
             (!std::same_as<typename V::array_layout, Kokkos::LayoutStride> ||
              wanted.stride(d) == view.stride(d));
    }
  }
  return same;
}

/// Copies the elements whose indices both arrays have, and waits for that.
void copy_common_part(const StridedArray& to, const StridedArray& from,
                      const ViewAllocation& allocation);

}  // namespace detail

/// `Kokkos::resize`: gives the View a new array, with the old values where the indices exist in
/// both.
/// \throws AllocationError, and changes nothing, if there is no room for both arrays.
template <detail::allocation_options Options, millrace_view V, class... Shape>
void resize(const Options& options, V& view, const Shape&... shape) {
  if constexpr (!detail::can_reshape<V, Shape...>()) {
    return;
  } else if constexpr (!detail::is_paged<typename V::plain_type>) {
    auto plain = view.view();
    Kokkos::resize(options, plain, shape...);
    view = plain;
  } else if (!detail::has_shape(view, shape...)) {
    const V resized(detail::with_label(view.label(), options), shape...);
    const detail::Storage to = detail::ArrayTraits<V>::describe(resized);
    const detail::Storage from = detail::ArrayTraits<V>::describe(view);
    detail::copy_common_part(to.array, from.array, *detail::ViewAccess::use(resized).allocation);
    view = resized;
  }
}

/// `Kokkos::realloc`: gives the View a new array without the old values. If that has to start on
/// the host, it takes the old array's place on the device at its first use.
/// \throws AllocationError, and changes nothing, if there is no room for both arrays.
template <detail::allocation_options Options, millrace_view V, class... Shape>
void realloc(const Options& options, V& view, const Shape&... shape) {
  if constexpr (!detail::can_reshape<V, Shape...>()) {
    return;
  } else if constexpr (!detail::is_paged<typename V::plain_type>) {
    auto plain = view.view();
    Kokkos::realloc(options, plain, shape...);
    view = plain;
  } else if (!detail::has_shape(view, shape...)) {
    view = V(detail::with_label(view.label(), options), shape...);
  } else if constexpr (decltype(detail::with_label("", options))::initialize) {
    millrace::deep_copy(view, typename V::value_type());
  }
}

template <millrace_view V, class... Shape>
void resize(V& view, const Shape&... shape) {
  millrace::resize(Kokkos::view_alloc(), view, shape...);
}
template <millrace_view V, class... Shape>
void realloc(V& view, const Shape&... shape) {
  millrace::realloc(Kokkos::view_alloc(), view, shape...);
}

/// These call Kokkos, for its Views and containers.
template <class... Arguments>
  requires(... && !millrace_view<Arguments>)
void resize(Arguments&&... arguments) {
  detail::wait_for_started_chains();
  if constexpr (detail::is_for_container<Arguments...>) {
    using Kokkos::resize;
    resize(std::forward<Arguments>(arguments)...);
  } else {
    Kokkos::resize(std::forward<Arguments>(arguments)...);
  }
}
template <class... Arguments>
  requires((... && !millrace_view<Arguments>) && (... || view_like<Arguments>))
void realloc(Arguments&&... arguments) {
  detail::wait_for_started_chains();
  if constexpr (detail::is_for_container<Arguments...>) {
    using Kokkos::realloc;
    realloc(std::forward<Arguments>(arguments)...);
  } else {
    Kokkos::realloc(std::forward<Arguments>(arguments)...);
  }
}

}  // namespace millrace
