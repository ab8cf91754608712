// What a run of millrace-laplace starts from, and where its result goes.
#pragma once

#include "common/field/field_writer.hpp"
#include "laplace/checkpoint_state.hpp"
#include "laplace/settings.hpp"
#include "laplace/solver.hpp"

namespace millrace::laplace {

struct Problem {
  std::unique_ptr<apps::FieldWriter> output;
  /// The unknowns, with a border of fixed cells. The field may lie in the mapped output file.
  apps::Field2D field;
  Equation equation;
  /// Checkpoints record this state and the checksum of the initial field.
  CheckpointState state;
  std::uint32_t first_checksum = 0;
};

/// Reads or makes this rank's rows of the problem. Under `--resume`, it fills in the `settings`
/// whose flags `app` was not given. Throws if the run would not fit into memory.
Problem load_problem(apps::MpiSession& mpi, const CLI::App& app, Settings& settings);

}  // namespace millrace::laplace
