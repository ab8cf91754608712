#include <millrace/core/detail/describe.hpp>
#include <millrace/solvers/sparse/detail/engine.hpp>
#include <millrace/solvers/sparse/detail/krylov.hpp>

#include "runtime/executor_state.hpp"
#include "runtime/tools.hpp"
#include "solvers/residents.hpp"
#include "solvers/sparse/checks.hpp"
#include "solvers/sparse/iteration.hpp"
#include "solvers/sparse/vectors.hpp"

namespace millrace::sparse::detail {
namespace {

using millrace::detail::is_on_host;
using millrace::detail::Residents;
using millrace::detail::ToolRegion;

/// The limit under which a matrix is streamed, or 0 if it stays where the kernels run.
Index stream_limit(const Context& context, const Matrix& matrix) {
  if (matrix.rows == 0 || millrace::detail::shares_memory(context)) return 0;
  Index bytes = 0;
  for (const Storage* storage : {&matrix.offsets, &matrix.indices, &matrix.values}) {
    if (!is_on_host(context, *storage)) return 0;
    bytes += storage->array.bytes();
  }
  // While it is set up, the device has the matrix as it came, as it is laid out, and packed.
  const Index value = matrix.values.array.element_bytes;
  bytes += (matrix.values.array.extents[0] * (8 + value)) + (matrix.rows * (32 + (6 * value)));
  const Index asked = context.options.memory_limit;
  if (asked > 0) return bytes > asked ? asked : 0;
  const Index all = context.state->device(context.instance)->backend().memory_bytes();
  return bytes > all / 4 * 3 ? all / 8 : 0;
}

}  // namespace

class Engine::State {
 public:
  State(const Context& context, Matrix matrix, const Relaxation& relaxation, const SetUp& set_up)
      : exec_(context), site_(context.instance), matrix_(std::move(matrix)) {
    check_options(relaxation, set_up);
    check_shape(matrix_);
    millrace::detail::wait_for_chains();
    request_ = {relaxation, set_up, matrix_.values.array.element_bytes,
                stream_limit(context, matrix_)};
    if (is_streamed()) {
      exec_ = exec_.with({.memory_limit = static_cast<std::size_t>(request_.stream_bytes)});
      if (!site_.on_host()) site_ = Site();
    }
    prepare(set_up.schedule);
  }

  void update(Matrix matrix) {
    check_shape(matrix);
    check_same_size(matrix_, matrix);
    with_matrix(matrix, [&](const MatrixAt& at) { iteration_->update(at); });
    matrix_ = std::move(matrix);
  }

  /// Calls `work` between loading the vectors, and `x = alpha (its result) + beta x`.
  template <class Work>
  void run(Schedule schedule, const Storage& b, const Storage& x, bool starts_at_x, double alpha,
           double beta, const Work& work) {
    check_sizes(matrix_.rows, matrix_.rows, b.array.extents[0], x.array.extents[0]);
    const bool same = b.array == x.array;
    if (may_overlap(b.array, x.array) && (starts_at_x || !same)) {
      throw ArgumentError("b and x share memory");
    }
    prepare(schedule);
    with_vectors(same ? x : b, x, [&](const StridedArray& own_b, const StridedArray& own_x) {
      iteration_->load(own_b, starts_at_x ? &own_x : nullptr);
      work(*iteration_);
      iteration_->store(own_x, alpha, beta);
    });
  }

  [[nodiscard]] const Iteration& iteration() const { return *iteration_; }

 private:
  [[nodiscard]] bool is_streamed() const { return request_.stream_bytes > 0; }
  [[nodiscard]] bool is_float() const { return request_.value_bytes == sizeof(float); }

  void prepare(Schedule schedule) {
    if (iteration_ && (is_streamed() || arranges_alike(schedule, request_.set_up.schedule))) return;
    Request request = request_;
    request.set_up.schedule = is_streamed() ? Schedule::tiled : schedule;
    with_matrix(matrix_, [&](const MatrixAt& at) {
      iteration_ =
          (is_float() ? make_iteration<float> : make_iteration<double>)(exec_, site_, at, request);
    });
    request_ = request;
  }

  template <class Use>
  void with_matrix(const Matrix& matrix, const Use& use) const {
    std::array arrays{matrix.offsets.array, matrix.indices.array, matrix.values.array};
    Residents residents(exec_.context());
    for (const Storage* storage : {&matrix.offsets, &matrix.indices, &matrix.values}) {
      if (!is_streamed()) {
        residents.add(*storage, Direction::to);
      } else if (!is_on_host(exec_.context(), *storage)) {
        throw ArgumentError("this solver streams its matrix, which must stay on the host");
      }
    }
    residents.settle();
    if (!is_streamed()) arrays = {residents.array(0), residents.array(1), residents.array(2)};
    const auto integers = [](const StridedArray& array) {
      return Integers{array.data, array.element_bytes == sizeof(Index)};
    };
    use(MatrixAt{{matrix.rows, arrays[1].extents[0], integers(arrays[0]), integers(arrays[1])},
                 arrays[2].data});
    residents.finish();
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
    Residents residents(exec_.context());
    residents.add(b, Direction::to);
    residents.add(x, Direction::tofrom);
    residents.settle();
    use(residents.array(0), residents.array(1));
    residents.finish();
  }

  [[nodiscard]] Storage bring_to_host(const Storage& vector) const {
    if (is_on_host(exec_.context(), vector)) return vector;
    const Array<std::byte> bytes = site_.array<std::byte>(vector.array.bytes());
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

  Executor exec_;
  /// The host, if the matrix is streamed.
  Site site_;
  Matrix matrix_;
  Request request_;
  std::unique_ptr<Iteration> iteration_;
};

Engine::Engine(const Context& context, Matrix matrix, const Relaxation& relaxation,
               const SetUp& set_up)
    : state_(std::make_unique<State>(context, std::move(matrix), relaxation, set_up)) {}
Engine::Engine(Engine&&) noexcept = default;
Engine& Engine::operator=(Engine&&) noexcept = default;
Engine::~Engine() = default;

void Engine::update(Matrix matrix) { state_->update(std::move(matrix)); }

void Engine::advance(const Storage& b, const Storage& x, Index sweeps) {
  check_sweeps(sweeps);
  const ToolRegion region("advance", x.label);
  state_->run(Schedule::tiled, b, x, true, 1, 0,
              [&](Iteration& iteration) { iteration.advance(sweeps, Schedule::tiled); });
}

void Engine::apply(const Storage& b, const Storage& y, Index sweeps, double alpha, double beta) {
  check_sweeps(sweeps);
  const ToolRegion region("apply", y.label);
  state_->run(Schedule::tiled, b, y, false, alpha, beta,
              [&](Iteration& iteration) { iteration.advance(sweeps, Schedule::tiled); });
}

SolveReport Engine::solve(const Storage& b, const Storage& x, const SolveOptions& options) {
  validate(options);
  const ToolRegion region("solve", x.label);
  SolveReport report;
  // If the observer throws, x still gets its latest sweep. After any other failure that may be half
  // done.
  std::exception_ptr failure;
  SolveOptions watched = options;
  watched.observer = [&](const Check& check) {
    try {
      if (options.observer) options.observer(check);
    } catch (...) {
      failure = std::current_exception();
      throw;
    }
  };
  state_->run(options.schedule, b, x, true, 1, 0, [&](Iteration& iteration) {
    iteration.begin(options);
    try {
      report = drive(iteration, watched);
    } catch (...) {
      if (!failure) throw;
    }
  });
  if (failure) std::rethrow_exception(failure);
  return report;
}

Summary Engine::summary() const { return state_->iteration().summary(); }
std::vector<int> Engine::colours() const { return state_->iteration().colours(); }

}  // namespace millrace::sparse::detail
