// The fields of a flow, the ranges of loops over them, and the solver's parts.
#pragma once

#include <array>

#include "hydro/gas.hpp"
#include "hydro/renaming.hpp"
#include "hydro/solver.hpp"

namespace millrace::hydro::HYDRO_BUILD {

using Field = mr::View<double***>;

/// One field for each member of a `Primitive` or a `Conserved`. In 2D, `binormal` is empty.
template <class State>
struct StateFields {
  Field density;
  Field normal;
  Field tangent;
  Field binormal;
  /// The pressure of a `Primitive`, or the energy of a `Conserved`.
  Field thermal;

  [[nodiscard]] KOKKOS_FORCEINLINE_FUNCTION bool is_3d() const { return binormal.extent(0) != 0; }

  [[nodiscard]] KOKKOS_FORCEINLINE_FUNCTION State load(int i, int j, int k) const {
    return {density(i, j, k), normal(i, j, k), tangent(i, j, k), is_3d() ? binormal(i, j, k) : 0.0,
            thermal(i, j, k)};
  }

  KOKKOS_FORCEINLINE_FUNCTION void store(int i, int j, int k, const State& state) const {
    const auto& [first, u, v, w, last] = state;
    density(i, j, k) = first;
    normal(i, j, k) = u;
    tangent(i, j, k) = v;
    if (is_3d()) binormal(i, j, k) = w;
    thermal(i, j, k) = last;
  }
};

/// Without the hint, CUDA would launch bodies of this size through constant memory, one at a time.
using Policy = Kokkos::MDRangePolicy<Kokkos::Rank<3>, Kokkos::IndexType<int>,
                                     Kokkos::Experimental::WorkItemProperty::HintLightWeight_t>;

/// A range of the fields' indices, which count the ghost cells.
struct Cells {
  std::array<int, 3> begin = {};
  std::array<int, 3> end = {};

  /// Returns this range with more layers at the two ends of `axis`.
  [[nodiscard]] Cells grown(int axis, int below, int above) const;
  /// Returns this range with other bounds along `axis`.
  [[nodiscard]] Cells layers(int axis, int first, int count) const;
  [[nodiscard]] Policy policy() const;
};

struct Flow {
  Flow(const Grid& shape, double cell_width);

  /// Returns the conserved fields, with the momentum along `axis` as the normal one.
  [[nodiscard]] StateFields<Conserved> conserved(int axis = 0) const;
  void discard_temporaries() const;

  Grid grid;
  /// The side of a cell.
  double width;
  Cells interior;

  Field density;
  std::array<Field, 3> momentum;
  Field energy;

  // Each sweep writes these temporaries before it reads them. The primitives share `density`.
  StateFields<Primitive> primitive;
  StateFields<Primitive> lower_face;
  StateFields<Primitive> upper_face;
  /// The flux through each cell's lower face.
  StateFields<Conserved> flux;
};

/// Allocates the fields, and sets the gas of the problem at time 0.
Flow initial_flow(const Settings& settings);

/// Sets the ghost cells at both ends of `axis` to mirror images of the cells inside.
void reflect_at_walls(const Flow& flow, int axis);
/// Advances the flow along one axis.
void sweep(const Flow& flow, int axis, double dt);
/// Returns the least time in which a wave crosses a cell, or 0 if some gas is not physical.
double crossing_time(const Flow& flow);

Totals totals_of(const Flow& flow);
/// Returns the density of the middle slice, with at most 1024 samples along a side.
Samples picture_of(const Flow& flow);
Profile profile_of(const Flow& flow, int axis);

}  // namespace millrace::hydro::HYDRO_BUILD
