// Implements the sparse solver: moves its arguments to the device, and tracks the matrix's changes.
#include <algorithm>
#include <millrace/core/detail/array_traits.hpp>
#include <millrace/runtime/detail/map_operations.hpp>
#include <millrace/solvers/detail/cg_steps.hpp>
#include <millrace/solvers/sparse/detail/solver_impl.hpp>
#include <optional>

#include "profiling/kokkos_tools.hpp"
#include "runtime/executor_state.hpp"
#include "solvers/device_copies.hpp"
#include "solvers/sparse/argument_checks.hpp"
#include "solvers/sparse/iteration.hpp"
#include "solvers/sparse/matrix_snapshot.hpp"
#include "solvers/sparse/singular/null_space.hpp"
#include "solvers/sparse/sweeps/vector_kernels.hpp"

namespace millrace::sparse::detail {
namespace {

using millrace::detail::DeviceCopies;
using millrace::detail::is_on_host;
using millrace::detail::ProfilingRegion;

/// Returns the memory limit for streaming the matrix, or 0 if it stays where the kernels run.
Index stream_limit(const ExecutorContext& context, const ErasedMatrix& matrix) {
  if (matrix.rows == 0 || millrace::detail::shares_memory(context)) return 0;
  Index bytes = 0;
  for (const Storage* storage : matrix.arrays()) {
    if (!is_on_host(context, *storage)) return 0;
    bytes += storage->array.bytes();
  }
  // During set-up the device holds the original matrix, the reordered one and the packed entries.
  const Index value = matrix.values.array.element_bytes;
  bytes += (matrix.values.array.extents[0] * (8 + value)) + (matrix.rows * (32 + (6 * value)));
  const auto [limit, budget, is_budget] = millrace::detail::device_room(context);
  const Index most = budget / 4 * 3;
  if (context.options.memory_limit > 0)
    return bytes > limit || (is_budget && bytes > most) ? limit : 0;
  if (bytes <= most) return 0;
  return is_budget ? most : budget / 8;
}

auto exact_sweeps(Index sweeps) {
  return [sweeps](Iteration& iteration, const StridedArray& /*b*/) {
    iteration.advance(sweeps, Schedule::tiled);
  };
}

}  // namespace

class SparseSolverImpl::State {
 public:
  State(const ExecutorContext& context, ErasedMatrix matrix, const Relaxation& relaxation,
        const SetUp& set_up)
      : context_(context), exec_(context), where_(context), matrix_(std::move(matrix)) {
    check_options(relaxation, set_up);
    check_shape(matrix_);
    millrace::detail::wait_for_chains();
    config_ = {relaxation, set_up, matrix_.values.array.element_bytes,
               stream_limit(context, matrix_)};
    if (is_streamed()) {
      exec_ = exec_.with({.memory_limit = static_cast<std::size_t>(config_.stream_bytes)});
      where_ = where_.on_host() ? HostOrDevice(context.instance) : HostOrDevice();
    }
    set_up_for(set_up.schedule);
  }

  [[nodiscard]] std::unique_ptr<State> rebuilt(ErasedMatrix matrix) const {
    return std::make_unique<State>(context_, std::move(matrix), config_.relaxation, config_.set_up);
  }

  void update(ErasedMatrix matrix) {
    check_shape(matrix);
    check_same_size(matrix_, matrix);
    millrace::detail::wait_for_chains();
    adopt(matrix, [&](const ErasedCrs& at) {
      if (!iteration_->update(at)) {
        throw ArgumentError(
            "the matrix has another pattern than the solver was set up for; make a new Solver, or "
            "call the Preconditioner's initialize()");
      }
      matrix_ = matrix;
    });
  }

  /// Prepares for a call under `schedule` with the current contents of the matrix.
  void prepare(Schedule schedule, bool may_have_changed = true) {
    millrace::detail::wait_for_chains();
    if (!is_streamed() && !have_same_plan(schedule, config_.set_up.schedule)) {
      set_up_for(schedule);
    } else if (may_have_changed && config_.set_up.detect_changes) {
      adopt_changes();
    }
  }

  /// The null space is computed at the first solve, because plain sweeps do not need it.
  const NullSpace& null_space() {
    if (null_space_) return *null_space_;
    const RowSums totals = iteration_->row_sums();
    if (!totals.may_be_singular(is_float() ? epsilon_of<float> : epsilon_of<double>))
      return null_space_.emplace();
    NullSpace found;
    with_matrix(matrix_, [&](const ErasedCrs& at) {
      found = is_float() ? NullSpace(where_, at.as<float>(), totals)
                         : NullSpace(where_, at.as<double>(), totals);
    });
    return null_space_.emplace(std::move(found));
  }

  /// Loads the vectors, calls `work`, and stores `x = alpha (its result) + beta x`.
  template <class Work>
  void run(const Storage& b, const Storage& x, bool starts_at_x, double alpha, double beta,
           const Work& work) {
    check_sizes(matrix_.rows, matrix_.rows, b.array.extents[0], x.array.extents[0]);
    const bool same = b.array == x.array;
    if (may_overlap(b.array, x.array) && (starts_at_x || !same)) {
      throw ArgumentError("b and x share memory");
    }
    with_vectors(same ? x : b, x, [&](const StridedArray& own_b, const StridedArray& own_x) {
      iteration_->load(own_b, starts_at_x ? &own_x : nullptr);
      work(*iteration_, own_b);
      iteration_->store(own_x, alpha, beta);
    });
  }

  [[nodiscard]] const Iteration& iteration() const { return *iteration_; }

 private:
  [[nodiscard]] bool is_streamed() const { return config_.stream_bytes > 0; }
  [[nodiscard]] bool is_float() const { return config_.value_bytes == sizeof(float); }

  /// Whether reading `matrix` on the device requires uploading all of it.
  [[nodiscard]] bool is_uploaded(const ErasedMatrix& matrix) const {
    const ExecutorContext& context = exec_.context();
    return !is_streamed() && !millrace::detail::shares_memory(context) &&
           std::ranges::all_of(matrix.arrays(),
                               [&](const Storage* array) { return is_on_host(context, *array); });
  }

  void set_up_for(Schedule schedule) {
    adopt(matrix_, [&](const ErasedCrs& at) { make_iteration_for(schedule, at); });
  }

  void make_iteration_for(Schedule schedule, const ErasedCrs& at) {
    SetupOptions config = config_;
    config.set_up.schedule = is_streamed() ? Schedule::tiled : schedule;
    iteration_ =
        (is_float() ? make_iteration<float> : make_iteration<double>)(exec_, where_, at, config);
    config_ = config;
  }

  void adopt_changes() {
    // The user's kernels may still be writing to a host matrix.
    if (is_streamed() || snapshot_) exec_.fence();
    if (snapshot_ && is_uploaded(matrix_) && snapshot_->matches(matrix_)) return;
    snapshot_.reset();
    with_matrix(matrix_, [&](const ErasedCrs& at) {
      if (iteration_->matches(at)) return;
      null_space_.reset();
      if (!iteration_->update(at)) make_iteration_for(config_.set_up.schedule, at);
    });
    take_snapshot();
  }

  /// Forgets the previous matrix's snapshot and null space, and calls `use` to copy `matrix`.
  template <class Use>
  void adopt(const ErasedMatrix& matrix, const Use& use) {
    snapshot_.reset();
    null_space_.reset();
    with_matrix(matrix, use);
    take_snapshot();
  }

  void take_snapshot() {
    if (config_.set_up.detect_changes && is_uploaded(matrix_)) snapshot_.emplace(matrix_);
  }

  template <class Use>
  void with_matrix(const ErasedMatrix& matrix, const Use& use) const {
    std::array arrays{matrix.offsets.array, matrix.indices.array, matrix.values.array};
    DeviceCopies copies(exec_.context());
    for (const Storage* storage : matrix.arrays()) {
      if (!is_streamed()) {
        copies.add(*storage, Direction::to);
      } else if (!is_on_host(exec_.context(), *storage)) {
        throw ArgumentError("this solver streams its matrix, which must stay on the host");
      }
    }
    copies.upload();
    if (!is_streamed()) arrays = {copies.array(0), copies.array(1), copies.array(2)};
    use(ErasedCrs(matrix.rows, arrays[0], arrays[1], arrays[2]));
    copies.finish();
  }

  template <class Use>
  void with_vectors(const Storage& b, const Storage& x, const Use& use) const {
    if (is_streamed()) {
      exec_.fence();
      const Storage own_b = bring_to_host(b);
      const Storage own_x = bring_to_host(x);
      use(own_b.array, own_x.array);
      if (own_x.array != x.array) copy(own_x, x);
      return;
    }
    DeviceCopies copies(exec_.context());
    copies.add(b, Direction::to);
    copies.add(x, Direction::tofrom);
    copies.upload();
    use(copies.array(0), copies.array(1));
    copies.finish();
  }

  [[nodiscard]] Storage bring_to_host(const Storage& vector) const {
    if (is_on_host(exec_.context(), vector)) return vector;
    const SharedBuffer<std::byte> bytes = where_.array<std::byte>(vector.array.bytes());
    Storage own;
    own.array = dense_like(vector.array, vector.array.extents, bytes.get());
    own.alignment = vector.alignment;
    own.writable = true;
    own.owner = bytes;
    copy(vector, own);
    return own;
  }

  void copy(const Storage& from, const Storage& to) const {
    (is_float() ? VectorKernels<float>::stream : VectorKernels<double>::stream)(exec_, from, to);
  }

  /// The user's context, without the memory limit that streaming adds to `exec_`.
  ExecutorContext context_;
  Executor exec_;
  /// Where the solver's arrays live. It is the host if the matrix is streamed.
  HostOrDevice where_;
  ErasedMatrix matrix_;
  SetupOptions config_;
  std::unique_ptr<Iteration> iteration_;
  std::optional<MatrixSnapshot> snapshot_;
  std::optional<NullSpace> null_space_;
};

SparseSolverImpl::SparseSolverImpl(const ExecutorContext& context, ErasedMatrix matrix,
                                   const Relaxation& relaxation, const SetUp& set_up)
    : state_(std::make_unique<State>(context, std::move(matrix), relaxation, set_up)) {}
SparseSolverImpl::SparseSolverImpl(SparseSolverImpl&&) noexcept = default;
SparseSolverImpl& SparseSolverImpl::operator=(SparseSolverImpl&&) noexcept = default;
SparseSolverImpl::~SparseSolverImpl() = default;

void SparseSolverImpl::update(ErasedMatrix matrix) { state_->update(std::move(matrix)); }

void SparseSolverImpl::rebuild(ErasedMatrix matrix) { state_ = state_->rebuilt(std::move(matrix)); }

void SparseSolverImpl::advance(const Storage& b, const Storage& x, Index sweeps) {
  check_sweeps(sweeps);
  const ProfilingRegion region("advance", x.label);
  state_->prepare(Schedule::tiled);
  state_->run(b, x, true, 1, 0, exact_sweeps(sweeps));
}

void SparseSolverImpl::apply(const Storage& b, const Storage& y, Index sweeps, double alpha,
                             double beta) {
  check_sweeps(sweeps);
  const ProfilingRegion region("apply", y.label);
  state_->prepare(Schedule::tiled);
  state_->run(b, y, false, alpha, beta, exact_sweeps(sweeps));
}

void SparseSolverImpl::apply_unchecked(const Storage& b, const Storage& y, Index sweeps) {
  const ProfilingRegion region("apply", y.label);
  state_->prepare(Schedule::tiled, false);
  state_->run(b, y, false, 1, 0, exact_sweeps(sweeps));
}

SolveReport SparseSolverImpl::solve(const Storage& b, const Storage& x,
                                    const SolveOptions& options) {
  validate(options);
  const ProfilingRegion region("solve", x.label);
  SolveReport report;
  // If the observer throws, x still receives the latest iterate. After any other exception x is not
  // stored, because a sweep may be half done.
  std::exception_ptr failure;
  SolveOptions guarded = options;
  guarded.observer = [&](const Check& check) {
    try {
      if (options.observer) options.observer(check);
    } catch (...) {
      failure = std::current_exception();
      throw;
    }
  };
  state_->prepare(options.schedule);
  const NullSpace& null_space = state_->null_space();
  state_->run(b, x, true, 1, 0, [&](Iteration& iteration, const StridedArray& own_b) {
    iteration.begin(options);
    null_space.check_range(own_b, options);
    try {
      report = drive(iteration, guarded);
    } catch (...) {
      if (!failure) throw;
    }
  });
  if (failure) std::rethrow_exception(failure);
  return report;
}

Summary SparseSolverImpl::summary() const { return state_->iteration().summary(); }
std::vector<int> SparseSolverImpl::colours() const { return state_->iteration().colours(); }

}  // namespace millrace::sparse::detail
