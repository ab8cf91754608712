#pragma once

/// \file
/// `crs_rows`, the access pattern of the entries of a matrix in compressed row storage.

#include <algorithm>
#include <millrace/core/detail/text.hpp>
#include <millrace/loops/window.hpp>

namespace millrace {

/// Declares that iteration `i` touches the entries of row `i` in compressed row storage: those from
/// `offsets[i]` up to, but not including, `offsets[i + 1]`.
///
/// The host reads the offsets before each loop. If they are a View, the result keeps it alive.
/// Other data must stay at its address.
/// \throws ArgumentError if `offsets` is a window on device memory.
template <window_source Offsets>
  requires(detail::ArrayTraits<Offsets>::rank == 1 &&
           std::integral<typename detail::ArrayTraits<Offsets>::element>)
[[nodiscard]] Dimension crs_rows(Offsets&& offsets, int loop_index = 0) {
  using Traits = detail::ArrayTraits<Offsets>;
  if constexpr (kokkos_view<Offsets>) {
    using Where = typename std::remove_cvref_t<Offsets>::memory_space;
    static_assert(detail::placement_of<Where>() != detail::Placement::device,
                  "millrace: the host reads the offsets of CRS rows; give it their host mirror");
  }
  const detail::Storage storage = Traits::describe(offsets);
  if (storage.placement == detail::Placement::device) {
    throw ArgumentError("the host reads the offsets of CRS rows, but " +
                        detail::named("array", storage.label) +
                        " is in device memory; give it their host mirror");
  }
  const auto entries = [array = storage.array, first = storage.origin[0], keep = storage.owner](
                           Index begin, Index end) {
    const Index rows = array.extents[0] - 1;
    const auto offset = [&](Index row) {
      const std::byte* at =
          array.data + (std::clamp<Index>(row - first, 0, rows) * array.strides[0]);
      return static_cast<Index>(*reinterpret_cast<const typename Traits::element*>(at));
    };
    return rows > 0 ? detail::Interval{offset(begin), offset(end)} : detail::Interval{};
  };
  Dimension dimension = follow(loop_index);
  dimension.function = std::make_shared<const detail::RangeFunction>(
      detail::RangeFunction{entries, storage.array.addresses()});
  return dimension;
}

}  // namespace millrace
