// The geometry of a periodic 4D lattice.
#pragma once

#include <array>
#include <cstddef>
#include <millrace/core/index.hpp>

namespace millrace::qcd {

/// Coordinates along x, y, z and t. In memory x varies fastest, and t slowest.
using Site = std::array<Index, 4>;

/// The sizes of a spinor, and of the four links at one site.
inline constexpr std::size_t spinor_bytes = sizeof(double) * 2 * 4 * 3;
inline constexpr std::size_t links_bytes = sizeof(double) * 2 * 4 * 3 * 3;

/// A box of sites that is periodic in all four directions.
struct Lattice {
  Site extents = {};

  [[nodiscard]] Index volume() const { return extents[0] * extents[1] * extents[2] * extents[3]; }

  /// Returns the index of a site in memory.
  [[nodiscard]] Index number(const Site& site) const {
    return site[0] + (extents[0] * (site[1] + (extents[1] * (site[2] + (extents[2] * site[3])))));
  }

  /// Returns the next site in direction `mu`.
  [[nodiscard]] Site after(Site site, int mu) const {
    site[mu] = (site[mu] + 1) % extents[mu];
    return site;
  }
};

}  // namespace millrace::qcd
