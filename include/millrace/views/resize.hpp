#pragma once

/// \file
/// `resize` and `realloc`. They take Kokkos's arguments, with a millrace View or a plain one.

#include <millrace/views/copy.hpp>

namespace millrace {
namespace detail {

/// `Kokkos::WithoutInitializing`, or a result of `Kokkos::view_alloc`.
template <class T>
concept resize_properties =
    allocation_properties<T> ||
    std::same_as<T, std::remove_const_t<decltype(Kokkos::WithoutInitializing)>>;

/// Whether `view` already has the extents or the layout `shape`.
template <millrace_view V, class... Shape>
bool has_shape(const V& view, const Shape&... shape) {
  using Plain = typename V::plain_type;
  std::ignore = checked_span<Plain>(view.label(), shape...);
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

/// Calls `action` with `Kokkos::view_alloc` of `label` and the caller's `properties`.
template <class Properties, class Action>
void with_label(const std::string& label, const Properties& properties, const Action& action) {
  if constexpr (!allocation_properties<Properties>) {
    action(Kokkos::view_alloc(label, properties));
  } else if constexpr (Properties::has_execution_space) {
    const auto& space = property<typename Properties::execution_space>(properties);
    if constexpr (Properties::initialize) {
      action(Kokkos::view_alloc(label, space));
    } else {
      action(Kokkos::view_alloc(label, space, Kokkos::WithoutInitializing));
    }
    space.fence("millrace::resize");
  } else if constexpr (Properties::initialize) {
    action(Kokkos::view_alloc(label));
  } else {
    action(Kokkos::view_alloc(label, Kokkos::WithoutInitializing));
  }
}

/// Copies the elements whose indices both arrays have, and waits for that.
void copy_common_part(const StridedArray& to, const StridedArray& from,
                      const ViewAllocation& allocation);

}  // namespace detail

/// `Kokkos::resize`: gives the View a new array, with the old values where the indices exist in
/// both.
/// \throws AllocationError, and changes nothing, if there is no room for both arrays.
template <detail::resize_properties Properties, millrace_view V, class... Shape>
void resize(const Properties& properties, V& view, const Shape&... shape) {
  using detail::ViewAccess;
  if constexpr (!detail::is_paged<typename V::plain_type>) {
    auto plain = view.view();
    Kokkos::resize(properties, plain, shape...);
    view = plain;
  } else if (!detail::has_shape(view, shape...)) {
    V resized;
    detail::with_label(view.label(), properties,
                       [&](const auto& all) { resized = V(all, shape...); });
    const detail::Storage to = detail::ArrayTraits<V>::describe(resized);
    const detail::Storage from = detail::ArrayTraits<V>::describe(view);
    detail::copy_common_part(to.array, from.array, *ViewAccess::use(resized).allocation);
    view = resized;
  }
}

/// `Kokkos::realloc`: gives the View a new array without the old values.
/// \throws AllocationError, and changes nothing, if there is no room for both arrays.
template <detail::resize_properties Properties, millrace_view V, class... Shape>
void realloc(const Properties& properties, V& view, const Shape&... shape) {
  if constexpr (!detail::is_paged<typename V::plain_type>) {
    auto plain = view.view();
    Kokkos::realloc(properties, plain, shape...);
    view = plain;
  } else {
    detail::with_label(view.label(), properties, [&]<class All>(const All& all) {
      if (!detail::has_shape(view, shape...)) {
        view = V(all, shape...);
      } else if constexpr (All::initialize) {
        millrace::deep_copy(view, typename V::value_type());
      }
    });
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
  Kokkos::resize(std::forward<Arguments>(arguments)...);
}
template <class... Arguments>
  requires((... && !millrace_view<Arguments>) && (... || view_like<Arguments>))
void realloc(Arguments&&... arguments) {
  Kokkos::realloc(std::forward<Arguments>(arguments)...);
}

}  // namespace millrace
