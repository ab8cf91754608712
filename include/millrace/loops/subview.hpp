#pragma once

/// \file
/// `subview`, which takes a slice of a window as a Kokkos View inside a loop body.

#include <millrace/loops/window.hpp>

namespace millrace {
namespace detail {

/// A `std::pair` or a `Kokkos::pair` of indices.
template <class T>
concept index_pair = requires(const T& pair) {
  requires index_like<std::remove_const_t<decltype(pair.first)>>;
  requires index_like<std::remove_const_t<decltype(pair.second)>>;
};

/// The part of an array that the arguments of `subview` select.
template <int Rank>
struct Slice {
  Kokkos::Array<Index, Rank> corner;
  Kokkos::Array<Index, Rank> lengths;
  /// Whether each dimension remains in the subview. A single index removes it.
  Kokkos::Array<bool, Rank> kept;
  Index size = 1;

  template <class Argument>
  KOKKOS_FORCEINLINE_FUNCTION void select(int d, [[maybe_unused]] const Argument& argument,
                                          [[maybe_unused]] Index origin,
                                          [[maybe_unused]] Index extent) {
    kept[d] = !index_like<Argument>;
    if constexpr (index_like<Argument>) {
      corner[d] = static_cast<Index>(argument);
      lengths[d] = 1;
    } else if constexpr (index_pair<Argument>) {
      corner[d] = static_cast<Index>(argument.first);
      lengths[d] = Kokkos::max(Index{0}, static_cast<Index>(argument.second) - corner[d]);
    } else {
      corner[d] = origin;
      lengths[d] = extent;
    }
    size *= lengths[d];
  }

  /// The corner to report as out of bounds, if the slice does not lie within the window.
  template <class Accessor>
  [[nodiscard]] KOKKOS_FUNCTION Kokkos::Array<Index, Rank> outside(const Accessor& accessor) const {
    Kokkos::Array<Index, Rank> index = corner;
    for (int d = 0; d != Rank; ++d) {
      if (corner[d] >= accessor.first[d]) index[d] += lengths[d] - 1;
    }
    return index;
  }
};

}  // namespace detail

/// An index, `Kokkos::ALL`, or a pair that gives a half-open range of indices.
template <class T>
concept slice_argument =
    detail::index_like<T> || detail::index_pair<T> || std::same_as<T, Kokkos::ALL_t>;

/// `Kokkos::subview` for a window in a loop's body. The result is an unmanaged View in
/// `LayoutStride`, indexed from zero, which is valid until the iteration ends. A streamed loop
/// checks the bounds of the slice once, and not each access through it.
template <class T, int Rank, slice_argument... Arguments>
  requires(sizeof...(Arguments) == Rank)
[[nodiscard]] KOKKOS_INLINE_FUNCTION auto subview(const Window<T, Rank>& window,
                                                  Arguments... arguments) {
  static_assert(Window<T, Rank>::direction != Direction::from,
                "millrace: a View could read the elements of a `from` window; to take a subview, "
                "declare the window with `tofrom`");
  const auto& accessor = window.accessor();
  detail::Slice<Rank> slice;
  int next = 0;
  ((slice.select(next, arguments, accessor.origin(next), accessor.extents[next]), ++next), ...);

  auto* data = accessor.data;
  bool in_bounds = true;
  if (detail::indexing() != detail::Indexing::checked &&
      detail::indexing() != detail::Indexing::branch_free &&
      detail::indexing() != detail::Indexing::deferred_check) {
    Index offset = 0;
    for (int d = 0; d != Rank; ++d) offset += slice.corner[d] * accessor.stride(d);
    data += offset;
  } else if (slice.size > 0) {
    for (int d = 0; d != Rank && detail::indexing() == detail::Indexing::deferred_check; ++d) {
      detail::note_if_outside(slice.corner[d], accessor.first[d], accessor.count[d]);
      detail::note_if_outside(slice.corner[d] + slice.lengths[d] - 1, accessor.first[d],
                              accessor.count[d]);
    }
    Index offset = 0;
    in_bounds = accessor.locate(slice.corner, slice.lengths, offset);
    data = in_bounds ? data + offset : accessor.dummy_for(slice.outside(accessor));
    for (Index n = 0; in_bounds && accessor.write_mask != nullptr && n < slice.size; ++n) {
      accessor.set_written(offset, slice.lengths, n);
    }
  }
  Kokkos::LayoutStride layout;
  for (int d = 0, kept = 0; d != Rank; ++d) {
    if (!slice.kept[d]) continue;
    layout.dimension[kept] = slice.lengths[d];
    // Out of bounds, zero strides send every access to the dummy element.
    layout.stride[kept++] = in_bounds ? accessor.stride(d) : 0;
  }
  constexpr int rank = (0 + ... + (detail::index_like<Arguments> ? 0 : 1));
  using Data = detail::data_type<typename Window<T, Rank>::value_type, rank>;
  return Kokkos::View<Data, Kokkos::LayoutStride, Kokkos::AnonymousSpace,
                      Kokkos::MemoryTraits<Kokkos::Unmanaged>>(data, layout);
}

/// `subview` for a window on a DynRankView. It takes one argument for each actual dimension.
template <class T, slice_argument... Arguments>
  requires(sizeof...(Arguments) < DynRankWindow<T>::most_dimensions)
[[nodiscard]] KOKKOS_INLINE_FUNCTION auto subview(const DynRankWindow<T>& window,
                                                  Arguments... arguments) {
  return millrace::subview(window, arguments..., 0);
}

/// Calls `Kokkos::subview`, so that generic code can take both Views and windows.
template <kokkos_view View, slice_argument... Arguments>
[[nodiscard]] KOKKOS_INLINE_FUNCTION auto subview(const View& view, Arguments... arguments) {
  return Kokkos::subview(view, arguments...);
}

}  // namespace millrace
