// What a checkpoint of millrace-laplace holds besides the field.
#pragma once

#include <millrace/solvers/bookmark.hpp>
#include <millrace/solvers/options.hpp>

#include "common/checkpoint/format.hpp"

namespace millrace::laplace {

/// Checkpoints store the values of these enumerators and of `Schedule`, so neither may change.
/// Multigrid takes no checkpoints.
enum class MethodName : std::uint8_t { jacobi, gs, sor, multigrid };

struct CheckpointState {
  static constexpr Index no_rhs = -1;

  MethodName method = MethodName::jacobi;
  double omega = 1;
  double spacing = 1;
  Index rhs_checksum = no_rhs;
  /// Only the schedule, the sweep chunk, the tolerance and the sweep limit are saved.
  SolveOptions solve;
  Bookmark bookmark;

  [[nodiscard]] Index sweeps() const {
    return bookmark.history.empty() ? 0 : bookmark.history.back().sweeps;
  }

  [[nodiscard]] std::vector<Index> words() const;
  /// Throws unless a run could have written the words.
  static CheckpointState read(apps::StateReader words);
};

}  // namespace millrace::laplace
