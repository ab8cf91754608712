// One MPI rank's layers of a grid problem that every rank knows in full.
#pragma once

#include "solvers/grid/support/elliptic_system.hpp"

namespace millrace::test::solvers {

/// Some layers of unknowns, with a border on both sides.
struct LocalLayers {
  /// The extents of the whole field.
  Triple extents;
  int split_dimension;
  int radius;
  Ranks::Share share;

  [[nodiscard]] Triple own_extents() const;
  /// Copies these layers out of a whole array.
  [[nodiscard]] std::vector<double> of(const std::vector<double>& whole) const;
  /// Like `of`, with NaN in the borders that belong to other ranks, or in both borders if `wraps`.
  [[nodiscard]] std::vector<double> input_of(const std::vector<double>& whole, bool wraps) const;
};

/// The share of `rank`, given the number of layers of each rank.
Ranks::Share share_of(const std::vector<Index>& layers, int rank);
/// This rank's share, in a split where each rank has more layers than the one before it.
Ranks::Share uneven_share(const Ranks& ranks, Index layers);

LocalLayers local_layers_of(const Trial& whole, const Ranks::Share& share);
LocalLayers local_layers_of(const System& whole, const Ranks::Share& share);

/// Restricts a problem to some layers. `random` places the field in its block. Windows are
/// restricted too, unless the trial has `array_extents`.
Trial restrict_to(const Trial& whole, const LocalLayers& part, const Ranks& ranks, Random& random);
System restrict_to(const System& whole, const LocalLayers& part, const Ranks& ranks);

/// A system with this rank's uneven part of it.
struct SharedSystem {
  SharedSystem(System system, const Ranks& ranks)
      : whole(std::move(system)),
        part(local_layers_of(
            whole, uneven_share(ranks, whole.extents.at(split_dimension_of(whole.method)) - 2))),
        own(restrict_to(whole, part, ranks)) {}

  System whole;
  LocalLayers part;
  System own;

  /// This rank's layers of what one process gets in so many sweeps.
  [[nodiscard]] std::vector<double> after(Index sweeps) const {
    return part.of(swept(whole, sweeps));
  }
};

}  // namespace millrace::test::solvers
