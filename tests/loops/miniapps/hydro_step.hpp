// One step of hydrodynamics in a box with reflecting walls, and three ways to run it:
//
//     step(views, mesh, KokkosLoops{});
//     step(windows, mesh, ChunkedLoops{exec});
//     sync_wait(exec, chain_of(windows, mesh));
#pragma once

#include <Kokkos_Core.hpp>
#include <array>
#include <millrace/millrace.hpp>
#include <string>
#include <utility>

#include "loops/miniapps/hydro_accesses.hpp"
#include "loops/miniapps/hydro_bodies.hpp"

namespace millrace::test::hydro {

using Grid = Kokkos::MDRangePolicy<Kokkos::Rank<2>>;
using Side = Kokkos::RangePolicy<>;

/// Four boundary loops. The later two include the corners.
/// \param normal The axis whose walls turn the sign, if the field is a component of a vector.
template <class Array, class Runner>
void reflect(const Array& field, const Mesh& mesh, Life life, Runner&& run, int normal = -1) {
  const std::array sides{Side(ghosts, field.extent_int(1) - ghosts), Side(0, field.extent_int(0))};
  for (const int axis : {0, 1}) {
    const int end = field.extent_int(axis);
    const double sign = axis == normal ? -1 : 1;
    run(sides[axis], Reflect<Array>{field, axis, 0, end - mesh[axis] - 1, sign}, life);
    run(sides[axis], Reflect<Array>{field, axis, end - ghosts, ghosts + mesh[axis] - 1, sign},
        life);
  }
}

/// Hands the 50 loops of a step to `run`, in order.
template <class F, class Runner>
void step(const F& f, const Mesh& mesh, Runner&& run) {
  const auto grid = [&](const Stagger& at, const Stagger& before = {}) {
    return Grid({ghosts - before[0], ghosts - before[1]},
                {ghosts + mesh[0] + at[0], ghosts + mesh[1] + at[1]});
  };
  const auto update = [&](const char* label, Kernel kernel, const Grid& range, int axis = 0) {
    run(label, range, Update<F>{f, kernel, axis});
  };

  update("equation of state", Kernel::equation_of_state, grid(cells));
  update("viscosity", Kernel::viscosity, grid(cells));
  run("time step", grid(cells), TimeStep<F>{f});

  update("predict", Kernel::predict, grid(cells));
  reflect(f.stress, mesh, Life::work, run);
  reflect(f.mass, mesh, Life::work, run);
  update("accelerate", Kernel::accelerate, grid(nodes));
  for (const int axis : {0, 1}) {
    reflect(f.along(axis).new_velocity, mesh, Life::work, run, axis);
    update("volume flux", Kernel::volume_flux, grid(faces(axis)), axis);
  }
  update("PdV", Kernel::pdv, grid(cells));
  reflect(f.moved_volume, mesh, Life::work, run);
  reflect(f.density, mesh, Life::lasting, run);
  reflect(f.energy, mesh, Life::lasting, run);

  for (const int axis : {0, 1}) {
    update("cell flux", Kernel::cell_flux, grid(faces(axis)), axis);
  }
  update("advect cells", Kernel::advect_cells, grid(cells));
  for (const int axis : {0, 1}) {
    reflect(f.along(axis).mass_flux, mesh, Life::work, run, axis);
    update("node flux", Kernel::node_flux, grid(nodes, faces(axis)), axis);
  }
  update("advect nodes", Kernel::advect_nodes, grid(nodes));
}

struct KokkosLoops {
  void operator()(const std::string& label, const Grid& range,
                  const Update<ViewFields>& body) const {
    Kokkos::parallel_for(label, range, body);
  }
  void operator()(const std::string& label, const Grid& range,
                  const TimeStep<ViewFields>& body) const {
    using Least = Kokkos::Min<double, Kokkos::DefaultExecutionSpace::memory_space>;
    Kokkos::parallel_reduce(label, range, body, Least(body.f.dt));
  }
  void operator()(const Side& range, const Reflect<ViewFields::Field>& body, Life /*life*/) const {
    Kokkos::parallel_for("reflect", range, body);
  }
};

struct ChunkedLoops {
  Executor exec;

  void operator()(const std::string& label, const Grid& range,
                  const Update<WindowFields>& body) const {
    parallel_for_chunked(exec, label, range, uses<false>(body), body);
  }
  void operator()(const std::string& label, const Grid& range,
                  const TimeStep<WindowFields>& body) const {
    parallel_reduce_chunked(exec, label, range, uses(body), body, Kokkos::Min<double>(body.f.dt()));
  }
  void operator()(const Side& range, const Reflect<Field>& body, Life /*life*/) const {
    parallel_for_chunked(exec, "reflect", range, uses(body, Life::lasting), body);
  }
};

/// Collects the loops in a chain, whose work arrays are scratch.
struct Stages {
  Chain<Side> chain = chunked(Side());

  void operator()(const std::string& label, const Grid& range, const Update<WindowFields>& body) {
    chain |= for_each(label, range, uses<true>(body), body);
  }
  void operator()(const std::string& label, const Grid& range, const TimeStep<WindowFields>& body) {
    chain |= reduce(label, range, uses(body), body, Kokkos::Min<double>(body.f.dt()));
  }
  void operator()(const Side& range, const Reflect<Field>& body, Life life) {
    chain |= for_each("reflect", range, uses(body, life), body);
  }
};

/// A chain that takes one time step each time that it runs.
inline Chain<Side> chain_of(const WindowFields& f, const Mesh& mesh) {
  Stages stages;
  step(f, mesh, stages);
  return std::move(stages.chain);
}

}  // namespace millrace::test::hydro
