#pragma once

/// \file
/// Makes a Kokkos View of a `StridedArray`, and allocates the array of a window that owns one.

#include <Kokkos_Core.hpp>
#include <millrace/core/detail/array_traits.hpp>
#include <millrace/core/detail/text.hpp>
#include <millrace/core/error.hpp>
#include <millrace/core/mapper.hpp>
#include <millrace/loops/detail/window/argument_checks.hpp>
#include <string>

namespace millrace {

/// The layouts that `Window::host` and `Chunk::view` can return.
template <class T>
concept strided_layout =
    std::same_as<T, Kokkos::LayoutStride> || std::same_as<T, Kokkos::LayoutLeft> ||
    std::same_as<T, Kokkos::LayoutRight>;

namespace detail {

template <class T, int Rank>
struct DataType : DataType<T*, Rank - 1> {};
template <class T>
struct DataType<T, 0> {
  using type = T;
};
/// The data type of a View of this rank, such as `T**` for rank 2.
template <class T, int Rank>
using data_type = typename DataType<T, Rank>::type;

/// An unmanaged View of `array`. `label` names the array in errors.
/// \throws ArgumentError if the array does not have the View's layout.
template <class View>
View view_of(StridedArray array, const std::string& label) {
  // The array of a DynRankView may have fewer dimensions than `View`. The others have an extent of
  // 1 and a stride of 0, which is replaced here.
  array.rank = View::rank();
  for (int d = 0; d != array.rank; ++d) {
    if (array.extents[d] == 1 && array.strides[d] == 0) array.strides[d] = array.element_bytes;
  }
  using Layout = typename View::array_layout;
  Layout layout;
  for (int d = 0; d != array.rank; ++d) layout.dimension[d] = array.extents[d];
  if constexpr (std::same_as<Layout, Kokkos::LayoutStride>) {
    for (int d = 0; d != array.rank; ++d) layout.stride[d] = array.strides[d] / array.element_bytes;
  } else {
    const Order order = std::same_as<Layout, Kokkos::LayoutLeft> ? Order::left : Order::right;
    const Index leading = leading_dimension(array, order, label);
    if (array.rank == 2) layout.stride = leading;
  }
  return View(reinterpret_cast<typename View::pointer_type>(array.data), layout);
}

/// Allocates a `View` with these extents, and returns a `Storage` that owns it.
template <class View, class... Extent>
Storage new_array(const std::string& label, Extent... extents) {
  using T = typename View::value_type;
  static_assert(bitwise_copyable<T> && !has_mapper<T>,
                "millrace: a window that owns its array needs elements that own nothing; make the "
                "array yourself, and pass it to `window`");
  if ((... || (extents < 0)))
    throw ArgumentError(named("window", label) + " has a negative extent");
  return ArrayTraits<View>::describe(View(label, static_cast<std::size_t>(extents)...));
}

}  // namespace detail
}  // namespace millrace
