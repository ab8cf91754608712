#pragma once

/// \file
/// Reads the arguments of a View's constructor, and allocates and initialises the array.

#include <cmath>
#include <millrace/core/detail/text.hpp>
#include <millrace/core/error.hpp>
#include <millrace/runtime/detail/erase_space.hpp>
#include <millrace/views/detail/view_handle.hpp>
#include <new>

namespace millrace::detail {

/// A result of `Kokkos::view_alloc`.
template <class T>
concept allocation_properties = requires {
  T::initialize;
  requires !T::has_pointer;
};

/// The first argument of a constructor that allocates.
template <class T>
concept label_or_properties =
    allocation_properties<T> || std::same_as<T, std::string> ||
    (std::is_array_v<T> && std::same_as<std::remove_cv_t<std::remove_extent_t<T>>, char>);

/// The value of type `T` that was given to `Kokkos::view_alloc`.
template <class T, template <class...> class Properties, class... Given>
const T& property(const Properties<Given...>& properties) {
  return static_cast<const Properties<void, T>&>(properties).value;
}

/// Whether the library allocates a `Plain` View, and may spill it. Kokkos allocates all others.
template <class Plain>
inline constexpr bool is_paged =
    backend_of<Kokkos::DefaultExecutionSpace> != BackendKind::none &&
    std::same_as<typename Plain::memory_space, Kokkos::DefaultExecutionSpace::memory_space> &&
    std::is_trivially_destructible_v<typename Plain::value_type> &&
    alignof(typename Plain::value_type) <= 256;

template <class T>
struct ConstructElements {
  T* elements;
  KOKKOS_FUNCTION void operator()(Index i) const { new (elements + i) T(); }
};

/// The number of elements that `shape` spans, which is in floating point so that it cannot wrap.
/// \throws ArgumentError if an extent is negative.
template <class Plain, class... Shape>
double checked_span(const std::string& label, const Shape&... shape) {
  if constexpr ((... && std::is_arithmetic_v<Shape>)) {
    if ((... || (std::is_signed_v<Shape> && std::signbit(static_cast<double>(shape))))) {
      throw ArgumentError(named("View", label) + " has a negative extent");
    }
  }
  const Plain empty(typename Plain::pointer_type{}, shape...);
  double elements = 1;
  if constexpr (Plain::rank() > 0) {
    for (int d = 0; d != int{Plain::rank()}; ++d) elements *= static_cast<double>(empty.extent(d));
  }
  return elements > 0 ? std::max(elements, static_cast<double>(empty.span())) : 0;
}

/// Allocates a `Plain` View for which `is_paged` holds. `shape` is its extents, or its layout.
template <class Plain, allocation_properties Properties, class... Shape>
std::pair<ViewHandle, Plain> allocate_paged(const Properties& properties, const Shape&... shape) {
  using T = typename Plain::non_const_value_type;
  using Space = Kokkos::DefaultExecutionSpace;
  ViewRequest request{.label = {}, .zeroed = Properties::initialize};
  if constexpr (Properties::has_label) request.label = property<std::string>(properties);
  if constexpr (std::same_as<typename Properties::execution_space, Space>) {
    request.instance = &property<Space>(properties);
  }
  request.bytes = checked_span<Plain>(request.label, shape...) * sizeof(T);
  const auto [handle, data] = allocate_view(request);
  const Plain view(static_cast<T*>(data), shape...);
  if constexpr (Properties::initialize && !std::is_trivially_default_constructible_v<T>) {
    const Space space = request.instance != nullptr ? *request.instance : Space();
    const auto loan = begin_loan({handle.allocation, {}});
    Kokkos::parallel_for(
        "millrace::construct",
        Kokkos::RangePolicy<Space, Kokkos::IndexType<Index>>(space, 0, view.span()),
        ConstructElements<T>{static_cast<T*>(data)});
    if (request.instance == nullptr) space.fence("millrace::construct");
  }
  return {handle, view};
}

}  // namespace millrace::detail
