// Instantiates the sparse solver for each set of types and memory spaces that the tests use.
#include "solvers/sparse/support/any_solver.hpp"

#include <cmath>
#include <millrace/mapping/clauses.hpp>
#include <millrace/mapping/data_region.hpp>
#include <millrace/mapping/views.hpp>
#include <millrace/solvers/sparse/solver.hpp>
#include <variant>

#include "solvers/sparse/support/views.hpp"
#include "support/fault_injection.hpp"

namespace millrace::sparse::test {

bool has_device() { return !millrace::detail::runs_on_host<Kokkos::DefaultExecutionSpace>; }

/// A vector in the memory that a `Place` names.
template <class T>
class Placed {
 public:
  Placed(const Executor& exec, Place place, const std::string& label, const Values& values)
      : stride_(place == Place::strided_on_device || place == Place::strided_on_host ? 3 : 1),
        is_on_host_(place != Place::device && place != Place::strided_on_device),
        size_(std::ssize(values)) {
    Values block(size_ * stride_, gap);
    for (Index i = 0; i < size_; ++i) block[i * stride_] = values[i];
    if (is_on_host_) {
      on_host_ = view_with<Vector<T, OnHost>>(label, block);
    } else {
      on_device_ = view_with<Vector<T>>(label, block);
    }
    if (place == Place::region) {
      region_ = std::make_unique<DataRegion>(exec, tofrom(on_host_));
      assign(on_host_, Values(size_, std::nan("")));
    }
  }

  /// Calls `use` with a View of all elements, which are `Element`s.
  template <class Element, class Use>
  void visit(const Use& use) const {
    visit<Element>(0, size_, use);
  }

  template <class Element, class Use>
  void visit(Index first, Index count, const Use& use) const {
    is_on_host_ ? visit_in<Element, OnHost>(on_host_, first, count, use)
                : visit_in<Element, OnDevice>(on_device_, first, count, use);
  }

  /// Ends the region.
  Values take() {
    if (region_) {
      for (const double value : values_of(on_host_)) {
        if (!std::isnan(value))
          throw std::logic_error("a vector came back before its region ended");
      }
      region_.reset();
    }
    const Values block = is_on_host_ ? values_of(on_host_) : values_of(on_device_);
    Values values;
    for (Index i = 0; i < std::ssize(block); ++i) {
      if (i % stride_ == 0) {
        values.push_back(block[i]);
      } else if (block[i] != gap) {
        throw std::logic_error("a gap in a vector has changed");
      }
    }
    return values;
  }

 private:
  static constexpr double gap = -777;

  template <class Element, class Where, class Use>
  void visit_in(const Vector<T, Where>& block, Index first, Index count, const Use& use) const {
    T* const data = block.data() + (first * stride_);
    if (stride_ > 1) {
      use(Kokkos::View<Element*, Kokkos::LayoutStride, Where>(
          data, Kokkos::LayoutStride(count, stride_)));
    } else {
      use(count == size_ ? Vector<Element, Where>(block) : Vector<Element, Where>(data, count));
    }
  }

  Index stride_;
  bool is_on_host_;
  Index size_;
  Vector<T, OnHost> on_host_;
  Vector<T> on_device_;
  std::unique_ptr<DataRegion> region_;
};

struct AnySolver::State {
  template <class T>
  using Held = std::unique_ptr<Solver<T>>;

  explicit State(const Form& chosen) : form(chosen), exec(executor_for(chosen)) {}

  static Executor executor_for(const Form& chosen) {
    const bool has_region = chosen.b == Place::region || chosen.x == Place::region;
    const Options options{.memory_limit = chosen.memory_limit,
                          .staging = has_region ? Staging::always : chosen.staging};
    if (chosen.injection != nullptr)
      return Executor(chosen.injection->executor_for(Executor(options).context()));
    return chosen.runs_on_host ? Executor(Kokkos::DefaultHostExecutionSpace(), options)
                               : Executor(options);
  }

  /// The first call sets the solver up, and later calls update it.
  template <class M>
  void take_as(const Crs& a) {
    using T = typename M::value_type;
    const auto matrix = matrix_with<M>(a);
    if (refill) {
      std::get<Held<T>>(solver)->update(matrix);
    } else {
      solver = std::make_unique<Solver<T>>(exec, matrix, relaxation, set_up);
    }
    refill = [this, matrix](const Values& values) {
      assign(matrix.values, values);
      std::get<Held<T>>(solver)->update(matrix);
    };
    overwrite = [matrix](const Crs& other) { assign_matrix(matrix, other); };
  }

  template <class Where>
  void take_in(const Crs& a) {
    using std::int32_t, std::int64_t, std::uint32_t, std::uint64_t;
    switch (form.types) {
      case Types::double_i32_i32:
        return take_as<Matrix<double, int32_t, int32_t, Where>>(a);
      case Types::double_i32_u64:
        return take_as<Matrix<double, int32_t, uint64_t, Where>>(a);
      case Types::double_i64_i64:
        return take_as<Matrix<double, int64_t, int64_t, Where>>(a);
      case Types::float_i32_u32:
        return take_as<Matrix<float, int32_t, uint32_t, Where>>(a);
      case Types::float_i64_u64:
        return take_as<Matrix<float, int64_t, uint64_t, Where>>(a);
    }
  }

  // NOLINTNEXTLINE(bugprone-branch-clone): they differ if there is a device.
  void take(const Crs& a) { form.matrix_on_host ? take_in<OnHost>(a) : take_in<OnDevice>(a); }

  /// Calls `use` with the solver, and Views of a const `b` and of `x`.
  template <class T, class Use>
  void apart(Solver<T>& typed, const Values& b, Values& x, const Use& use) const {
    Placed<T> placed_b(exec, form.b, "b", b);
    Placed<T> placed_x(exec, form.x, "x", x);
    const auto call = [&] {
      placed_b.template visit<const T>([&](const auto& view_b) {
        placed_x.template visit<T>([&](const auto& view_x) { use(typed, view_b, view_x); });
      });
    };
    call_then(call, [&] {
      x = placed_x.take();
      const Values after = placed_b.take();
      for (std::size_t i = 0; i < b.size(); ++i) {
        if (after[i] != static_cast<T>(b[i]) && !std::isnan(b[i])) {
          throw std::logic_error("b has changed");
        }
      }
    });
  }

  /// Calls `use` with the solver, and Views of the first and the last rows of `memory`.
  template <class T, class Use>
  void together(Solver<T>& typed, Values& memory, const Use& use) const {
    Placed<T> placed(exec, form.x, "x", memory);
    const auto call = [&] {
      placed.template visit<T>(0, rows, [&](const auto& view_b) {
        placed.template visit<T>(std::ssize(memory) - rows, rows,
                                 [&](const auto& view_x) { use(typed, view_b, view_x); });
      });
    };
    call_then(call, [&] { memory = placed.take(); });
  }

  template <class Use>
  void apart(const Values& b, Values& x, const Use& use) const {
    std::visit([&](const auto& held) { this->apart(*held, b, x, use); }, solver);
  }
  template <class Use>
  void together(Values& memory, const Use& use) const {
    std::visit([&](const auto& held) { this->together(*held, memory, use); }, solver);
  }

  Form form;
  Executor exec;
  Relaxation relaxation;
  SetUp set_up;
  Index rows = 0;
  std::variant<Held<double>, Held<float>> solver;
  std::function<void(const Values&)> refill;
  std::function<void(const Crs&)> overwrite;
};

AnySolver::AnySolver(const Crs& a, const Relaxation& relaxation, const SetUp& set_up,
                     const Form& form)
    : state_(std::make_unique<State>(form)) {
  state_->relaxation = relaxation;
  state_->set_up = set_up;
  state_->rows = a.rows();
  state_->take(a);
}

AnySolver::~AnySolver() = default;

void AnySolver::update(const Crs& a) { state_->take(a); }
void AnySolver::update_in_place(const Values& values) { state_->refill(values); }
void AnySolver::overwrite(const Crs& a) { state_->overwrite(a); }

SolveReport AnySolver::solve(const Values& b, Values& x, const SolveOptions& options) {
  SolveReport report;
  state_->apart(
      b, x, [&](auto& solver, const auto&... views) { report = solver.solve(views..., options); });
  return report;
}

void AnySolver::advance(const Values& b, Values& x, Index sweeps) {
  state_->apart(b, x,
                [&](auto& solver, const auto&... views) { solver.advance(views..., sweeps); });
}

void AnySolver::apply(const Values& b, Values& y, Index sweeps, double alpha, double beta) {
  state_->apart(b, y, [&](auto& solver, const auto&... views) {
    solver.apply(views..., sweeps, alpha, beta);
  });
}

void AnySolver::apply_in_place(Values& y, Index sweeps, double alpha, double beta) {
  state_->together(
      y, [&](auto& solver, const auto&... views) { solver.apply(views..., sweeps, alpha, beta); });
}

SolveReport AnySolver::solve_within(Values& memory) {
  SolveReport report;
  state_->together(memory,
                   [&](auto& solver, const auto&... views) { report = solver.solve(views...); });
  return report;
}

void AnySolver::advance_within(Values& memory, Index sweeps) {
  state_->together(memory,
                   [&](auto& solver, const auto&... views) { solver.advance(views..., sweeps); });
}

Summary AnySolver::summary() const {
  return std::visit([](const auto& held) { return held->summary(); }, state_->solver);
}

std::vector<int> AnySolver::colours() const {
  return std::visit([](const auto& held) { return held->colours(); }, state_->solver);
}

Statistics AnySolver::statistics() const { return state_->exec.statistics(); }

SolveReport solve_in_one_call(const Crs& a, const Values& b, Values& x,
                              const Relaxation& relaxation, const SolveOptions& options) {
  const auto view_x = view_with<Vector<double>>("x", x);
  SolveReport report = solve(Executor(), matrix_with<Matrix<double>>(a),
                             view_with<Vector<double>>("b", b), view_x, relaxation, options);
  x = values_of(view_x);
  return report;
}

}  // namespace millrace::sparse::test
