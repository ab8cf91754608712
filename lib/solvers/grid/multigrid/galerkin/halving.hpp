// Chooses the planes of a grid that the next coarser grid keeps.
//
// Every other plane is dropped, except weak ones. A plane is weak if its links along the halved
// axis are small beside those within it, as on the face of an island. The error may jump there, and
// no interpolation along the axis could follow it.
#pragma once

#include "solvers/grid/multigrid/galerkin/galerkin_grid.hpp"

namespace millrace::detail::grid {

/// The number of planes that remain if none is weak.
int halved_count(const Axis& axis);

/// For each unknown along `axis`, a number that is positive if its plane is weak. It overwrites the
/// unknowns of the grid's `spare`, and takes room for the result from `scratch`.
std::vector<double> weakness_of_planes(const HostOrDevice& where, const GalerkinGrid& grid,
                                       int axis, Arena scratch);

/// The indices of the planes to keep. If `weakness` is empty, no plane is weak.
std::vector<int> planes_to_keep(const Axis& axis, std::span<const double> weakness = {});

/// Fills the tables of `halving`.
void store_planes(const HostOrDevice& where, const Axis& fine, std::span<const int> kept,
                  const Halving& halving);

}  // namespace millrace::detail::grid
