#pragma once

/// \file
/// From the library's description of an array to a Kokkos View.

#include <Kokkos_Core.hpp>
#include <millrace/core/detail/describe.hpp>
#include <millrace/core/detail/text.hpp>
#include <millrace/core/error.hpp>
#include <millrace/core/mapper.hpp>
#include <millrace/pipeline/detail/operands.hpp>
#include <string>

namespace millrace {

/// The layouts of the Views that millrace hands out.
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
/// `T**` for rank 2.
template <class T, int Rank>
using data_type = typename DataType<T, Rank>::type;

/// A View that owns nothing.
template <class View>
View view_of(StridedArray array, const std::string& label) {
  // A DynRankView has fewer dimensions than its View, and no strides for the rest.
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
