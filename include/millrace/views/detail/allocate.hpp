#pragma once

/// \file
/// Reads the arguments of a View's constructor, and allocates and initialises the array.

#include <algorithm>
#include <array>
#include <millrace/core/detail/text.hpp>
#include <millrace/core/error.hpp>
#include <millrace/runtime/detail/erase_space.hpp>
#include <millrace/views/detail/view_handle.hpp>
#include <new>
#include <tuple>
#include <utility>

namespace millrace::detail {

/// A result of `Kokkos::view_alloc`.
template <class T>
concept allocation_properties = requires {
  T::initialize;
  requires !T::has_pointer;
};

/// `Kokkos::WithoutInitializing`, or a result of `Kokkos::view_alloc`.
template <class T>
concept allocation_options =
    allocation_properties<T> ||
    std::same_as<T, std::remove_const_t<decltype(Kokkos::WithoutInitializing)>>;

/// The first argument of a constructor that allocates. A `Pointer` to characters is no label.
template <class T, class Pointer>
concept label_or_properties =
    allocation_properties<T> || (std::is_convertible_v<const T&, std::string> &&
                                 (std::is_array_v<T> || !std::is_convertible_v<T, Pointer>));

/// Whether a shape is a list of extents, and not a layout.
template <class... Shape>
inline constexpr bool are_extents = std::conjunction_v<std::is_convertible<Shape, std::size_t>...>;

/// Whether a `Plain` View can be allocated with these extents, or with this layout.
template <class Plain, class... Shape>
concept shape_of =
    std::is_constructible_v<Plain, std::string, Shape...> &&
    (!are_extents<Shape...> || (sizeof...(Shape) >= Plain::rank_dynamic() &&
                                !std::same_as<typename Plain::array_layout, Kokkos::LayoutStride>));

/// The value of type `T` that was given to `Kokkos::view_alloc`.
template <class T, template <class...> class Properties, class... Given>
const T& property(const Properties<Given...>& properties) {
  return static_cast<const Properties<void, T>&>(properties).value;
}

/// `Kokkos::view_alloc` of `label`, of `more`, and of the instance in `options`. It is
/// `WithoutInitializing` if `options` is, or unless `Initialize` holds.
template <bool Initialize = true, allocation_options Options, class... More>
auto with_label(const std::string& label, [[maybe_unused]] const Options& options,
                const More&... more) {
  if constexpr (!allocation_properties<Options>) {
    return with_label<false>(label, Kokkos::view_alloc(), more...);
  } else if constexpr (Options::has_execution_space) {
    return with_label<(Initialize && Options::initialize)>(
        label, Kokkos::view_alloc(), property<typename Options::execution_space>(options));
  } else if constexpr (Initialize && Options::initialize) {
    return Kokkos::view_alloc(label, more...);
  } else {
    return Kokkos::view_alloc(label, more..., Kokkos::WithoutInitializing);
  }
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

/// No machine has room for so many elements.
inline constexpr double most_view_elements = 0x1p60;

/// The number of elements that `shape` spans, which is in floating point so that it cannot wrap.
/// \throws ArgumentError if an extent is negative.
template <class Plain, class... Shape>
double checked_span(const std::string& label, const Shape&... shape) {
  std::array<double, 8> extents{};
  if constexpr (are_extents<Shape...>) {
    extents = {static_cast<double>(shape)...};
  } else {
    (std::ranges::copy(shape.dimension, extents.begin()), ...);
  }
  double elements = 1;
  for (unsigned d = 0; d != Plain::rank(); ++d) {
    if (extents[d] < 0) throw ArgumentError(named("View", label) + " has a negative extent");
    const bool is_static = std::cmp_greater_equal(d, Plain::rank_dynamic());
    elements *= is_static ? static_cast<double>(Plain::static_extent(d)) : extents[d];
  }
  // Kokkos aborts if its index type cannot count the elements.
  if (elements == 0 || elements > most_view_elements) return elements;
  const Plain empty(typename Plain::pointer_type{}, shape...);
  return std::max(elements, static_cast<double>(empty.span()));
}

/// Allocates a `Plain` View for which `is_paged` holds. `shape` is its extents, or its layout.
/// `handle` owns the array, even if its elements then cannot be constructed.
template <class Plain, allocation_properties Properties, class... Shape>
Plain allocate_paged(ViewHandle& handle, const Properties& properties, const Shape&... shape) {
  using T = typename Plain::non_const_value_type;
  using Space = Kokkos::DefaultExecutionSpace;
  ViewRequest request{.label = {}, .zeroed = Properties::initialize};
  if constexpr (Properties::has_label) request.label = property<std::string>(properties);
  if constexpr (std::same_as<typename Properties::execution_space, Space>) {
    request.instance = &property<Space>(properties);
  }
  request.bytes = checked_span<Plain>(request.label, shape...) * sizeof(T);
  void* data = nullptr;
  std::tie(handle, data) = allocate_view(request);
  Plain view(static_cast<T*>(data), shape...);
  if constexpr (Properties::initialize && !std::is_trivially_default_constructible_v<T>) {
    const Space space = request.instance != nullptr ? *request.instance : Space();
    const auto loan = begin_loan({handle.allocation, {}});
    Kokkos::parallel_for(
        "millrace::construct",
        Kokkos::RangePolicy<Space, Kokkos::IndexType<Index>>(space, 0, view.span()),
        ConstructElements<T>{static_cast<T*>(data)});
    if (request.instance == nullptr) space.fence("millrace::construct");
  }
  return view;
}

}  // namespace millrace::detail
