#pragma once

#include <KokkosBlas1_axpby.hpp>
#include <KokkosSparse_spmv.hpp>
#include <millrace/solvers/sparse/detail/krylov.hpp>
#include <millrace/solvers/sparse/detail/magnitudes.hpp>
#include <millrace/solvers/sparse/detail/ordered_sum.hpp>
#include <millrace/solvers/sparse/preconditioner.hpp>

namespace millrace::sparse {
namespace detail {

template <class T>
struct Largest {
  const T* v;
  KOKKOS_FUNCTION void operator()(Index i, double& most) const {
    most = Kokkos::max(most, size_of(v[i]));
  }
};

/// Products of vectors are not Kokkos Kernels', whose rounding depends on the number of threads.
template <crs_matrix M>
class TypedCgSteps final : public CgSteps {
  using T = typename M::non_const_value_type;
  using Space = typename M::execution_space;
  using Where = Kokkos::Device<Space, typename M::memory_space>;
  using Vector = Kokkos::View<T*, Where>;
  using ConstVector = Kokkos::View<const T*, Where>;
  using Base = KokkosSparse::Experimental::Preconditioner<M>;

 public:
  TypedCgSteps(M a, const T* b, T* x, const Base& preconditioner)
      : a_(std::move(a)),
        b_(b, a_.numRows()),
        x_(x, a_.numRows()),
        preconditioner_(&preconditioner) {}

  double largest_b() override { return largest(b_); }
  double largest_x() override { return largest(x_); }
  double unit(double size) override {
    multiply(x_, r_);
    // The first residual may be far larger than b, and both must be in range.
    const double share = size > 0 ? std::pow(std::numeric_limits<T>::min(), 0.4) : 1;
    return as_unit<T>(std::max(size, share * largest(r_)));
  }
  double b_squared(double unit) override { return dot(b_, b_, 1 / unit); }

  double restart(double unit) override {
    multiply(x_, r_);
    KokkosBlas::axpby(space_, static_cast<T>(1 / unit), b_, static_cast<T>(-1 / unit), r_);
    return dot(r_, r_);
  }
  double precondition() override {
    preconditioner_->apply(r_, z_);
    return dot(r_, z_);
  }
  double turn(double beta) override {
    add(1, z_, beta, p_);
    multiply(p_, z_);
    return dot(p_, z_);
  }
  double step(double alpha, double unit) override {
    add(alpha * unit, p_, 1, x_);
    add(-alpha, z_, 1, r_);
    return dot(r_, r_);
  }
  void save() override { Kokkos::deep_copy(space_, saved_, x_); }
  void restore() override { Kokkos::deep_copy(space_, x_, saved_); }

 private:
  [[nodiscard]] Vector vector() const {
    return Vector(Kokkos::view_alloc(space_, "millrace::cg"), x_.size());
  }
  void multiply(const ConstVector& v, const Vector& product) {
    KokkosSparse::spmv(space_, &handle_, "N", T{1}, a_, v, T{0}, product);
  }
  void add(double alpha, const ConstVector& u, double beta, const Vector& v) const {
    KokkosBlas::axpby(space_, static_cast<T>(alpha), u, static_cast<T>(beta), v);
  }
  [[nodiscard]] double dot(const ConstVector& u, const ConstVector& v, double factor = 1) const {
    return ordered_sum(space_, a_.numRows(), Product<T>{u.data(), v.data(), factor});
  }
  [[nodiscard]] double largest(const ConstVector& v) const {
    double most = 0;
    Kokkos::parallel_reduce("millrace::largest", Range<Space>(space_, 0, a_.numRows()),
                            Largest<T>{v.data()}, Kokkos::Max<double>(most));
    return std::max(most, 0.0);
  }

  Space space_;
  M a_;
  ConstVector b_;
  Vector x_;
  const Base* preconditioner_;
  KokkosSparse::SPMVHandle<Space, M, ConstVector, Vector> handle_;
  Vector r_ = vector();
  /// It holds z, and then q.
  Vector z_ = vector();
  Vector p_ = vector();
  Vector saved_ = vector();
};

}  // namespace detail

/// Preconditioned conjugate gradients from `x` on, for a symmetric, definite matrix. Like Kokkos
/// Kernels' `gmres`, it runs on the default instance of the matrix's space, where `b` and `x` must
/// be. The report counts iterations as sweeps. `options` have no schedule and no chunk here.
/// \throws ArgumentError, and changes nothing, if the sizes or options are wrong, the input is not
/// finite, or `preconditioner` is a `Preconditioner` that is not symmetric.
template <crs_matrix M, vector_of<typename M::non_const_value_type> B,
          writable_vector_of<typename M::non_const_value_type> X>
[[nodiscard]] SolveReport cg(const M& a, const B& b, const X& x,
                             const KokkosSparse::Experimental::Preconditioner<M>& preconditioner,
                             const SolveOptions& options = {}) {
  static_assert(std::same_as<typename B::memory_space, typename M::memory_space> &&
                    std::same_as<typename X::memory_space, typename M::memory_space>,
                "millrace: cg needs b and x in the memory space of the matrix");
  detail::check_sizes(a.numRows(), a.numCols(), b.size(), x.size());
  if (!b.span_is_contiguous() || !x.span_is_contiguous()) {
    throw ArgumentError("cg needs b and x without gaps");
  }
  if (millrace::detail::may_overlap(detail::erase(b).array, detail::erase(x).array)) {
    throw ArgumentError("b and x share memory");
  }
  const auto* own = dynamic_cast<const Preconditioner<M>*>(&preconditioner);
  if (own != nullptr && !own->is_symmetric()) {
    throw ArgumentError("cg needs a symmetric preconditioner: use Sweep::symmetric, or Jacobi");
  }
  detail::TypedCgSteps<M> steps(a, b.data(), x.data(), preconditioner);
  return detail::run_cg(steps, a.numRows(), options);
}

}  // namespace millrace::sparse
