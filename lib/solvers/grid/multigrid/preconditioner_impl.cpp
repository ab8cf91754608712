// Applies one symmetric cycle to a user's vector.
#include <fmt/format.h>

#include <millrace/core/detail/text.hpp>
#include <millrace/core/error.hpp>
#include <millrace/solvers/grid/detail/preconditioner_impl.hpp>
#include <mutex>

#include "core/arithmetic.hpp"
#include "profiling/kokkos_tools.hpp"
#include "solvers/device_copies.hpp"
#include "solvers/grid/multigrid/vector_steps.hpp"

namespace millrace::detail::grid {
namespace {

Subdomain checked_subdomain(const ExecutorContext& context, const Storage& field, bool left,
                            const ErasedProblem& problem, const MultigridOptions& cycle,
                            const GridOptions& options) {
  check_multigrid(cycle, options);
  if (cycle.pre_sweeps != cycle.post_sweeps || cycle.cycle == Cycle::f) {
    throw ArgumentError(
        "a preconditioner must be symmetric, so it needs a V-cycle or a W-cycle, with as many "
        "post_sweeps as pre_sweeps");
  }
  std::ignore =
      make_parameters(context, problem, Ordering::simultaneous, 1.0, field, left, options);
  RankGroup alone(options.ranks);
  return make_subdomain(alone, field, {.left = left}, options);
}

std::unique_ptr<Hierarchy> hierarchy_for(const ExecutorContext& context, const Subdomain& subdomain,
                                         const Storage& field, const ErasedProblem& problem,
                                         MultigridOptions cycle, LevelMemory& memory) {
  cycle.conjugate_gradients = false;
  FineGrid fine = fine_grid_of(context, subdomain, spec_of(problem, cycle));
  // GMRES reaches only the precision to which its preconditioner is linear.
  fine.allows_floats = field.array.element_bytes == sizeof(float);
  const Index bytes = hierarchy_bytes(fine);
  check_memory_limit(context, field, bytes);
  return make_hierarchy(context, fine, memory, bytes);
}

}  // namespace

class PreconditionerImpl::State {
 public:
  State(const ExecutorContext& context, const Storage& field, bool left, ErasedProblem problem,
        const MultigridOptions& cycle, const GridOptions& options)
      : context_(context),
        subdomain_(checked_subdomain(context, field, left, problem, cycle, options)),
        problem_(std::move(problem)),
        hierarchy_(hierarchy_for(context, subdomain_, field, problem_, cycle, memory_)),
        steps_(context, subdomain_.grid, *hierarchy_) {
    problem_.f = 0.0;  // Its array need not stay alive.
    update();
  }

  void update() {
    const std::scoped_lock lock(mutex_);
    DeviceCopies arrays(context_);
    for (const ErasedProblem::Term* term : {&problem_.a, &problem_.c}) {
      if (const Storage* array = std::get_if<Storage>(term)) arrays.add(*array, Direction::to);
    }
    arrays.upload();
    std::size_t next = 0;
    const auto cells = [&](const ErasedProblem::Term& term) {
      const double* const number = std::get_if<double>(&term);
      return number != nullptr ? AnyCells{.number = *number}
                               : cells_of(subdomain_, arrays.array(next++));
    };
    hierarchy_->update({.a = cells(problem_.a), .c = cells(problem_.c)});
    context_.instance.fence();
    arrays.finish();
    if (hierarchy_->is_finite()) return;
    const auto name = [](const char* role, const ErasedProblem::Term& term) {
      const Storage* const array = std::get_if<Storage>(&term);
      return named(role, array != nullptr ? array->label : "");
    };
    throw ArgumentError(fmt::format("{} or {} of a preconditioner has a value that is not finite",
                                    name("conductivity", problem_.a), name("shift", problem_.c)));
  }

  void apply(const Storage& in, const Storage& out, double alpha, double beta) const {
    const std::scoped_lock lock(mutex_);
    const ProfilingRegion region("precondition", out.label);
    DeviceCopies arrays(context_);
    arrays.add(in, Direction::to);
    arrays.add(out, Direction::tofrom);
    arrays.upload();
    const AnyCells from = unknowns_of(arrays.array(0), in.label);
    const AnyCells to = unknowns_of(arrays.array(1), out.label);
    const auto count = static_cast<double>(subdomain_.grid.unknown_count());
    const bool is_singular = hierarchy_->is_singular();

    // The scale brings the values into the range of floats.
    const VectorSteps::FieldStats stats = steps_.stats_of(from);
    const double scale = inverse_power_of_two(stats.largest);
    steps_.combine(steps_.cells(hierarchy_->vectors().rhs), 0, from, scale,
                   is_singular ? -scale * stats.sum / count : 0);
    hierarchy_->run_cycle({.is_symmetric = true});
    const AnyCells result = steps_.cells(hierarchy_->vectors().correction);
    const double factor = alpha / scale / hierarchy_->unit();
    steps_.combine(to, beta, result, factor,
                   is_singular ? -factor * steps_.stats_of(result).sum / count : 0);
    context_.instance.fence();
    arrays.finish();
  }

 private:
  /// Describes a vector so that the grid's own indices find its values.
  [[nodiscard]] AnyCells unknowns_of(const StridedArray& array, const std::string& label) const {
    const Domain& grid = subdomain_.grid;
    const auto has_extents = [&](int border) {
      for (int d = 0; d < subdomain_.rank; ++d) {
        const Axis& axis = grid[axis_of(d, subdomain_.rank, subdomain_.left)];
        if (array.extents[d] != axis.unknowns().size() + (2 * border)) return false;
      }
      return array.rank == subdomain_.rank;
    };
    AnyCells cells = cells_of(subdomain_, array);
    if (has_extents(1)) return cells;
    if (array.rank == 1 && array.extents[0] == grid.unknown_count()) {
      const Index row = array.strides[0] * grid.x.unknowns().size();
      cells.strides = {row * grid.y.unknowns().size(), row, array.strides[0]};
    } else if (!has_extents(0)) {
      throw ArgumentError(fmt::format(
          "{} is {}, but the preconditioner needs the extents of its field, those of its unknowns, "
          "or a list of its {} unknowns",
          named("vector", label), fmt::join(std::span(array.extents).first(array.rank), " x "),
          grid.unknown_count()));
    }
    Index first = address_of(cells.data);
    for (int a = 0; a < 3; ++a) first -= grid[a].radius * cells.strides[a];
    cells.data = pointer_to(first);
    return cells;
  }

  ExecutorContext context_;
  Subdomain subdomain_;
  ErasedProblem problem_;
  LevelMemory memory_;
  std::unique_ptr<Hierarchy> hierarchy_;
  VectorSteps steps_;
  /// A cycle writes the arrays of the hierarchy.
  mutable std::mutex mutex_;
};

PreconditionerImpl::PreconditionerImpl(const ExecutorContext& context, const Storage& field,
                                       bool left, ErasedProblem problem,
                                       const MultigridOptions& cycle, const GridOptions& options)
    : state_(std::make_unique<State>(context, field, left, std::move(problem), cycle, options)) {}

PreconditionerImpl::PreconditionerImpl(PreconditionerImpl&&) noexcept = default;
PreconditionerImpl& PreconditionerImpl::operator=(PreconditionerImpl&&) noexcept = default;
PreconditionerImpl::~PreconditionerImpl() = default;

void PreconditionerImpl::update() { state_->update(); }

void PreconditionerImpl::apply(const Storage& in, const Storage& out, double alpha,
                               double beta) const {
  state_->apply(in, out, alpha, beta);
}

}  // namespace millrace::detail::grid
