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

/// What a method is asked to do: go on from `x`, and leave its result there.
struct Task {
  const System* system = nullptr;
  std::span<double> x;
  /// The method itself, or else its preconditioner.
  sparse::Relaxation relaxation;
  /// Their time limit counts the set-up.
  SolveOptions options;
};

struct Solved {
  /// Its times leave out the set-up.
  SolveReport report;
  sparse::Summary summary;
  double setup_seconds = 0;
};

/// The methods, on the default execution space. It must be gone before Kokkos ends.
class Machine {
 public:
  explicit Machine(const Options& options);

  [[nodiscard]] Solved relax(const Task& task) const;
  [[nodiscard]] Solved cg(const Task& task) const;
  [[nodiscard]] Solved gmres(const Task& task) const;

  [[nodiscard]] Statistics statistics() const;
  [[nodiscard]] std::string trace() const;

 private:
  std::shared_ptr<const Executor> exec_;
};

}  // namespace millrace::linear
