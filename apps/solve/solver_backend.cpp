// Sets up and runs relaxation, CG and GMRES, on the device if their vectors fit there.
#include "solve/solver_backend.hpp"

#include <algorithm>
#include <millrace/core/detail/stopwatch.hpp>
#include <millrace/sparse.hpp>
#include <sstream>

#include "solve/device_system.hpp"
#include "solve/kernels_gmres.hpp"

namespace millrace::linear {
namespace {

using DeviceSpace = Kokkos::DefaultExecutionSpace;
using HostSpace = Kokkos::DefaultHostExecutionSpace;

/// The vectors that each method needs, with b, x and the preconditioner's, but without GMRES's
/// basis.
constexpr Index cg_vectors = 11;
constexpr Index gmres_vectors = 16;

/// No matrix changes during a run.
constexpr sparse::SetUp fixed_matrix{.detect_changes = false};

/// Returns how many vectors fit under the memory limit, beside the matrix and its two set-up
/// copies.
Index vectors_within(const Executor& exec, const Matrix& a) {
  const auto limit = static_cast<Index>(exec.options().memory_limit);
  if (limit == 0) return std::numeric_limits<Index>::max();
  const Index matrix_bytes = (a.nonzeros() * 12) + (a.rows() * 4);
  return (limit - (3 * matrix_bytes)) / (a.rows() * 8);
}

/// Bounds the restart length: a cycle's work grows with its square, and the basis should fit in 1
/// GiB.
Index longest_restart(Index rows) {
  return std::min(rows, std::clamp<Index>((Index{1} << 27U) / rows, first_restart, 1000));
}

SolveOptions after_set_up(SolveOptions options, double setup_seconds) {
  options.max_seconds = std::max(options.max_seconds - setup_seconds, 0.0);
  return options;
}

template <class Space>
SolveResult cg_on(const Executor& exec, const Task& task) {
  const detail::Stopwatch watch;
  const DeviceSystem<Space> system(task);
  const sparse::Preconditioner preconditioner(exec, system.a, task.relaxation, 1, fixed_matrix);
  const double setup_seconds = watch.seconds();
  SolveReport report = sparse::cg(system.a, system.b, system.x, preconditioner,
                                  after_set_up(task.options, setup_seconds));
  system.copy_x_to_host(task);
  return {std::move(report), preconditioner.summary(), setup_seconds};
}

template <class Space>
SolveResult gmres_on(const Executor& exec, const Task& task, Index longest) {
  const detail::Stopwatch watch;
  const DeviceSystem<HostSpace> given(task);
  sparse::detail::check_solvable(sparse::detail::erase(given.a), sparse::detail::erase(given.b),
                                 true, after_set_up(task.options, 0));
  const WeightedSystem weights = weighted(*task.system);
  const DeviceSystem<Space> system(Task{&weights.system, task.x, task.relaxation, task.options});
  sparse::Preconditioner preconditioner(exec, system.a, task.relaxation, 1, fixed_matrix);
  KernelsGmres<Space> steps(system, weights, preconditioner);
  const double setup_seconds = watch.seconds();
  SolveReport report = run_gmres(steps, longest, after_set_up(task.options, setup_seconds));
  system.copy_x_to_host(task);
  return {std::move(report), preconditioner.summary(), setup_seconds};
}

}  // namespace

SolverBackend::SolverBackend(const Options& options)
    : exec_(std::make_shared<const Executor>(options)) {}

SolveResult SolverBackend::relax(const Task& task) const {
  const detail::Stopwatch watch;
  const DeviceSystem<HostSpace> system(task);
  sparse::Solver<double> solver(*exec_, system.a, task.relaxation,
                                {.schedule = task.options.schedule, .detect_changes = false});
  const double setup_seconds = watch.seconds();
  SolveReport report = solver.solve(system.b, system.x, after_set_up(task.options, setup_seconds));
  return {std::move(report), solver.summary(), setup_seconds};
}

SolveResult SolverBackend::cg(const Task& task) const {
  if (vectors_within(*exec_, task.system->a) < cg_vectors) return cg_on<HostSpace>(*exec_, task);
  return cg_on<DeviceSpace>(*exec_, task);
}

SolveResult SolverBackend::gmres(const Task& task) const {
  const Index longest = longest_restart(task.system->a.rows());
  const Index room = vectors_within(*exec_, task.system->a) - gmres_vectors;
  if (room < std::min(longest, first_restart)) return gmres_on<HostSpace>(*exec_, task, longest);
  return gmres_on<DeviceSpace>(*exec_, task, std::min(longest, room));
}

Statistics SolverBackend::statistics() const { return exec_->statistics(); }

std::string SolverBackend::trace() const {
  std::ostringstream out;
  exec_->write_trace(out);
  return out.str();
}

}  // namespace millrace::linear
