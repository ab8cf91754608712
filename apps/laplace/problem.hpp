// What a run of millrace-laplace starts from, and where its result goes.
#pragma once

#include "common/plane_file.hpp"
#include "laplace/relaxation.hpp"
#include "laplace/settings.hpp"
#include "laplace/state.hpp"

namespace millrace::laplace {

struct Problem {
  std::unique_ptr<apps::PlaneFile> output;
  /// The unknowns, with a border of fixed cells. The field may lie in the mapped output file.
  apps::Plane field;
  Equation equation;
  /// Checkpoints record this state and the checksum of the initial field.
  State state;
  std::uint32_t first_checksum = 0;
};

/// Reads or makes this rank's rows of the problem. Under `--resume`, it fills in the `settings`
/// whose flags `app` was not given. Throws if the run would not fit into memory.
Problem problem_of(apps::World& mpi, const CLI::App& app, Settings& settings);

}  // namespace millrace::laplace
