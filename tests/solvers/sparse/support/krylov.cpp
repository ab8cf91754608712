// Instantiates `cg` and `Preconditioner` for the sparse tests.
#include "solvers/sparse/support/krylov.hpp"

#include <millrace/millrace.hpp>
#include <millrace/sparse.hpp>

#include "solvers/sparse/support/views.hpp"

namespace millrace::sparse::test {

template <class T>
using Interface = KokkosSparse::Experimental::Preconditioner<Matrix<T>>;

template <class T>
struct Identity final : Interface<T> {
  void apply(const Vector<const T>& x, const Vector<T>& y, const char* /*mode*/, T alpha,
             T beta) const override {
    KokkosBlas::axpby(Kokkos::DefaultExecutionSpace(), alpha, x, beta, y);
  }
  void setParameters() override {}
  void initialize() override {}
  void compute() override {}
  [[nodiscard]] bool isInitialized() const override { return true; }
  [[nodiscard]] bool isComputed() const override { return true; }
};

template <class T>
SolveReport cg_in(const Crs& a, const Values& b, Values& x, const SolveOptions& options,
                  const Preconditioning& preconditioning) {
  const auto matrix = matrix_with<Matrix<T>>(a);
  std::unique_ptr<Interface<T>> preconditioner = std::make_unique<Identity<T>>();
  if (!preconditioning.is_none) {
    preconditioner = std::make_unique<Preconditioner<Matrix<T>>>(
        Executor(), matrix, preconditioning.relaxation, preconditioning.sweeps);
  }
  const Vector<const T> view_b = view_with<Vector<T>>("b", b);
  const auto view_x = view_with<Vector<T>>("x", x);
  SolveReport report;
  call_then([&] { report = cg(matrix, view_b, view_x, *preconditioner, options); },
            [&] { x = values_of(view_x); });
  return report;
}

template SolveReport cg_in<float>(const Crs&, const Values&, Values&, const SolveOptions&,
                                  const Preconditioning&);
template SolveReport cg_in<double>(const Crs&, const Values&, Values&, const SolveOptions&,
                                   const Preconditioning&);

void cg_with_gaps_in_x(const Crs& a) {
  const auto block = view_with<Vector<double>>("x", random_values(2 * a.rows()));
  const Kokkos::View<double*, Kokkos::LayoutStride, OnDevice> x(block.data(),
                                                                Kokkos::LayoutStride(a.rows(), 2));
  const auto b = view_with<Vector<double>>("b", random_values(a.rows()));
  (void)cg(matrix_with<Matrix<double>>(a), b, x, Identity<double>());
}

void cg_with_x_as_b(const Crs& a) {
  const auto x = view_with<Vector<double>>("x", random_values(a.rows()));
  (void)cg(matrix_with<Matrix<double>>(a), x, x, Identity<double>());
}

struct AnyPreconditioner::State {
  State(const Crs& a, const Preconditioning& preconditioning)
      : matrix(matrix_with<Matrix<double>>(a)),
        own(Executor(), matrix, preconditioning.relaxation, preconditioning.sweeps) {}

  Matrix<double> matrix;
  Preconditioner<Matrix<double>> own;
};

AnyPreconditioner::AnyPreconditioner(const Crs& a, const Preconditioning& preconditioning)
    : state_(std::make_unique<State>(a, preconditioning)) {}

AnyPreconditioner::~AnyPreconditioner() = default;

Values AnyPreconditioner::apply(const Values& x, const Values& y, double alpha, double beta,
                                const char* mode) const {
  const auto view_y = view_with<Vector<double>>("y", y);
  state_->own.apply(view_with<Vector<double>>("x", x), view_y, mode, alpha, beta);
  return values_of(view_y);
}

void AnyPreconditioner::compute(const Values& values) {
  assign(state_->matrix.values, values);
  state_->own.compute();
}

void AnyPreconditioner::overwrite(const Crs& a) { assign_matrix(state_->matrix, a); }
void AnyPreconditioner::initialize() { state_->own.initialize(); }

void AnyPreconditioner::initialize(const Crs& a) {
  state_->matrix = matrix_with<Matrix<double>>(a);
  state_->own.initialize(state_->matrix);
}

Index AnyPreconditioner::cg_iterations(const Values& b) const {
  const Vector<const double> view_b = view_with<Vector<double>>("b", b);
  const auto x = view_with<Vector<double>>("x", Values(b.size()));
  return cg(state_->matrix, view_b, x, state_->own).sweeps;
}

bool AnyPreconditioner::is_ready() const {
  return state_->own.isInitialized() && state_->own.isComputed();
}

bool AnyPreconditioner::is_symmetric() const { return state_->own.is_symmetric(); }

void cg_in_region(ArrayInRegion held, const Crs& a) {
  const auto matrix = matrix_with<Matrix<double, int, int, OnHost>>(a);
  const auto b = view_with<Vector<double, OnHost>>("b", Values(a.rows(), 1));
  const auto x = view_with<Vector<double, OnHost>>("x", Values(a.rows()));
  Vector<double, OnHost> array = held == ArrayInRegion::b ? b : x;
  if (held == ArrayInRegion::values) array = matrix.values;
  const Executor exec(Options{.staging = Staging::always});
  const DataRegion region(exec, tofrom(array));
#ifdef KOKKOS_ENABLE_CUDA
  // Kokkos Kernels may have been built for the GPU only.
  detail::check_unmapped(detail::erase(matrix), detail::erase(b), detail::erase(x));
#else
  (void)cg(matrix, b, x, Identity<double>());
#endif
}

}  // namespace millrace::sparse::test
