// The linear solvers of millrace-solve, behind an interface that does not include Kokkos.
#pragma once

#include <memory>
#include <millrace/runtime/options.hpp>
#include <millrace/runtime/statistics.hpp>
#include <millrace/solvers/sparse/options.hpp>
#include <span>
#include <string>

#include "solve/matrix.hpp"

namespace millrace {
class Executor;
}

namespace millrace::linear {

/// The input of one method, which starts from `x` and leaves its result there.
struct Task {
  const System* system = nullptr;
  std::span<double> x;
  /// The relaxation to solve with, or the preconditioner of CG or GMRES.
  sparse::Relaxation relaxation;
  /// The time limit in these options includes the set-up.
  SolveOptions options;
};

struct SolveResult {
  /// The times in this report exclude the set-up.
  SolveReport report;
  sparse::Summary summary;
  double setup_seconds = 0;
};

/// Runs the methods on the default execution space. Destroy it before Kokkos is finalised.
class SolverBackend {
 public:
  explicit SolverBackend(const Options& options);

  [[nodiscard]] SolveResult relax(const Task& task) const;
  [[nodiscard]] SolveResult cg(const Task& task) const;
  [[nodiscard]] SolveResult gmres(const Task& task) const;

  [[nodiscard]] Statistics statistics() const;
  [[nodiscard]] std::string trace() const;

 private:
  std::shared_ptr<const Executor> exec_;
};

}  // namespace millrace::linear
