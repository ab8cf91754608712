#pragma once

/// \file
/// The argument of a stencil's update: one cell and its neighbours.

#include <Kokkos_Core.hpp>
#include <concepts>
#include <cstdint>
#include <millrace/core/index.hpp>

namespace millrace {

/// The neighbours that an update may read.
enum class Shape : std::uint8_t {
  star,  ///< Those along the axes.
  box,   ///< The diagonal ones too.
};

template <class T>
concept grid_value = std::same_as<T, float> || std::same_as<T, double>;

/// A cell with its neighbours, as a point update receives it.
///
/// A Point holds values and not addresses, so that one update runs on memory and on registers
/// alike. The optimiser drops the values that the update does not read.
template <grid_value T, int Rank, int Radius = 1, Shape Form = Shape::star>
  requires(Rank >= 1 && Rank <= 3 && Radius >= 1)
struct Point {
  using value_type = T;
  static constexpr int rank = Rank;
  static constexpr int radius = Radius;
  static constexpr Shape shape = Form;

  /// The cell's indices in the field. Those beyond the rank are 0.
  Index i;
  Index j;
  Index k;

  /// The value at these offsets from the cell. An offset outside the shape makes the solver's call
  /// throw an AccessError.
  template <std::integral... Offset>
    requires(sizeof...(Offset) == Rank)
  KOKKOS_FORCEINLINE_FUNCTION T operator()(Offset... offset) const {
    const bool near = (... && (-Radius <= static_cast<int>(offset) &&  //
                               static_cast<int>(offset) <= Radius));
    if (near && (Form == Shape::box || (0 + ... + (offset != 0 ? 1 : 0)) <= 1)) {
      return values[slot_of(static_cast<int>(offset)...)];
    }
    Kokkos::atomic_store(shape_fault, 1);
    return 0;
  }

  // The rest is for the library's own use.

  static constexpr int width = (2 * Radius) + 1;
  static constexpr int size = Form == Shape::star
                                  ? (2 * Radius * Rank) + 1
                                  : width * (Rank > 1 ? width : 1) * (Rank > 2 ? width : 1);

  /// The offset in dimension `d` of the value in `slot`.
  KOKKOS_FORCEINLINE_FUNCTION static constexpr int offset_of(int slot, int d) {
    if (Form == Shape::box) {
      return (slot / (d == 0 ? 1 : width) / (d == 2 ? width : 1) % width) - Radius;
    }
    if (slot == 0 || (slot - 1) / (2 * Radius) != d) return 0;
    const int place = (slot - 1) % (2 * Radius);
    return place - Radius + (place >= Radius ? 1 : 0);
  }

  /// The index in `values` of the neighbour at these offsets.
  KOKKOS_FORCEINLINE_FUNCTION static constexpr int slot_of(int di, int dj = 0, int dk = 0) {
    if (Form == Shape::box) {
      return di + Radius + (Rank > 1 ? width * (dj + Radius) : 0) +
             (Rank > 2 ? width * width * (dk + Radius) : 0);
    }
    const int offset = di + dj + dk;
    const int before = (dj != 0 ? 2 * Radius : 0) + (dk != 0 ? 4 * Radius : 0);
    return offset == 0 ? 0 : before + offset + Radius + (offset < 0 ? 1 : 0);
  }

  int* shape_fault;  ///< Set to 1 when the update reads outside the shape.
  T values[size];    // NOLINT(modernize-avoid-c-arrays): device code reads it.
};

}  // namespace millrace
