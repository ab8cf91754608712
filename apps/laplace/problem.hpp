#pragma once

#include "common/plane_file.hpp"
#include "laplace/relaxation.hpp"
#include "laplace/settings.hpp"
#include "laplace/state.hpp"

namespace millrace::laplace {

/// What a run starts from, and where its result goes.
struct Problem {
  std::unique_ptr<apps::PlaneFile> output;
  /// The unknowns, and one layer of fixed cells around them. It may lie in the output.
  apps::Plane field;
  Equation equation;
  /// For checkpoints.
  State state;
  std::uint32_t first_checksum = 0;
};

/// Reads or makes this rank's part of what `settings` ask for. Under `--resume`, it completes them
/// with the flags that `app` was not given. Throws if the run would not fit into memory.
Problem problem_of(apps::World& world, const CLI::App& app, Settings& settings);

}  // namespace millrace::laplace
