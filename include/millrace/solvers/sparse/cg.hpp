#pragma once

/// \file
/// Preconditioned conjugate gradients for a `KokkosSparse::CrsMatrix`.

#include <KokkosBlas1_axpby.hpp>
#include <KokkosSparse_spmv.hpp>
#include <algorithm>
#include <cmath>
#include <millrace/runtime/detail/map_operations.hpp>
#include <millrace/solvers/detail/allocate.hpp>
#include <millrace/solvers/sparse/detail/krylov.hpp>
#include <millrace/solvers/sparse/detail/magnitudes.hpp>
#include <millrace/solvers/sparse/detail/ordered_sum.hpp>
#include <millrace/solvers/sparse/preconditioner.hpp>
#include <utility>

namespace millrace::sparse {
namespace detail {

/// Finds the largest absolute value of `v[i] / divisors[i]`. A null pointer stands for all ones.
template <class T>
struct Largest {
  const T* v;
  const T* divisors;
  KOKKOS_FUNCTION void operator()(Index i, double& most) const {
    const double value = v != nullptr ? v[i] : 1;
    most = Kokkos::max(most, abs_or_inf(divisors != nullptr ? value / divisors[i] : value));
  }
};

/// Extracts the diagonal. A zero becomes infinity, which leaves its row out of the scaled residual.
template <class M>
struct TakeDiagonal {
  using T = typename M::non_const_value_type;
  M a;
  T* diagonal;

  KOKKOS_FUNCTION void operator()(Index row) const {
    T sum = 0;
    for (auto k = a.graph.row_map(row); k < a.graph.row_map(row + 1); ++k) {
      if (a.graph.entries(k) == row) sum += a.values(k);
    }
    diagonal[row] = sum != 0 ? sum : static_cast<T>(HUGE_VAL);
  }
};

/// Computes r -= alpha q for one row, and returns that row's terms of the squared norms of r.
template <class T>
struct UpdateResidual {
  T* r;
  const T* q;
  T alpha;
  SquareTerm<T> squares;

  KOKKOS_FUNCTION SquareSums operator()(Index i) const {
    const T value = r[i] - (alpha * q[i]);
    r[i] = value;
    return squares.of(value, i);
  }
};

/// Implements `CgSteps` for one type of matrix. It computes its own dot products, because the
/// rounding of those in Kokkos Kernels depends on the number of threads.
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
        preconditioner_(&preconditioner),
        own_(dynamic_cast<const Preconditioner<M>*>(&preconditioner)) {
    Kokkos::parallel_for("millrace::diagonal", rows(), TakeDiagonal<M>{a_, diagonal_.data()});
  }

  double largest_b() override { return largest(b_.data()); }
  double largest_x() override { return largest(x_.data()); }

  double choose_units(double largest_b) override {
    multiply(x_, r_);
    // The initial residual may be far larger than b, and the squares of both must be in range.
    const double share = largest_b > 0 ? std::pow(std::numeric_limits<T>::min(), 0.4) : 1;
    const T* diagonal = diagonal_.data();
    plain_unit_ = as_unit<T>(std::max(largest_b, share * largest(r_.data())));
    scaled_unit_ =
        as_unit<T>(std::max(largest(b_.data(), diagonal), share * largest(r_.data(), diagonal)));
    // Once rows with a huge diagonal (penalty rows) are solved, the residual is smaller by their
    // factor. So r starts as far above 1 as it will then be below 1.
    const double factor = plain_unit_ / scaled_unit_ * largest(nullptr, diagonal);
    unit_ = as_unit<T>(
        std::ldexp(plain_unit_, -std::ilogb(std::fmin(std::fmax(factor, 1), 1e300)) / 2));
    return plain_unit_;
  }

  Norms norms_of_b() override { return norms(squares(b_.data(), 1)); }
  Norms restart() override { return residual(x_, r_); }
  Norms residual_of_x() override { return residual(x_, z_); }
  Norms residual_of_saved() override { return residual(saved_, z_); }

  double precondition() override {
    // The matrix cannot change during a solve, so only the first call need look for changes.
    if (own_ != nullptr && std::exchange(has_preconditioned_, true)) {
      own_->apply_unchecked(r_, z_);
    } else {
      preconditioner_->apply(r_, z_);
    }
    return dot(r_, z_);
  }
  double update_direction(double beta) override {
    add(1, z_, beta, p_);
    multiply(p_, z_);
    return dot(p_, z_);
  }
  Norms update_residual(double alpha) override {
    return norms(
        UpdateResidual<T>{r_.data(), z_.data(), static_cast<T>(alpha), squares(r_.data(), unit_)});
  }
  void update_solution(double alpha) override { add(alpha * unit_, p_, 1, x_); }
  void save() override { Kokkos::deep_copy(space_, saved_, x_); }
  void restore() override { Kokkos::deep_copy(space_, x_, saved_); }

 private:
  [[nodiscard]] Vector vector() {
    if constexpr (std::same_as<typename Where::memory_space, typename Space::memory_space>) {
      memory_.push_back(millrace::detail::allocate_for_solver(
          {millrace::detail::erase_space(space_), {}, nullptr}, "millrace::cg",
          static_cast<Index>(x_.size() * sizeof(T)), "a vector of cg"));
      const Vector made(static_cast<T*>(memory_.back().get()), x_.size());
      Kokkos::deep_copy(space_, made, T{0});
      return made;
    } else {
      // A user's preconditioner may rely on the host reaching such memory.
      return Vector(Kokkos::view_alloc(space_, "millrace::cg"), x_.size());
    }
  }
  void multiply(const ConstVector& v, const Vector& product) {
    KokkosSparse::spmv(space_, &handle_, "N", T{1}, a_, v, T{0}, product);
  }
  void add(double alpha, const ConstVector& u, double beta, const Vector& v) const {
    KokkosBlas::axpby(space_, static_cast<T>(alpha), u, static_cast<T>(beta), v);
  }
  [[nodiscard]] Range<Space> rows() const { return Range<Space>(space_, 0, a_.numRows()); }
  [[nodiscard]] double dot(const ConstVector& u, const ConstVector& v) const {
    return ordered_sum(space_, a_.numRows(), Product<T>{u.data(), v.data()});
  }
  [[nodiscard]] double largest(const T* v, const T* divisors = nullptr) const {
    double most = 0;
    Kokkos::parallel_reduce("millrace::largest", rows(), Largest<T>{v, divisors},
                            Kokkos::Max<double>(most));
    return std::max(most, 0.0);
  }
  /// Returns the terms of the squared norms for a vector `v` that is stored divided by `unit`.
  [[nodiscard]] SquareTerm<T> squares(const T* v, double unit) const {
    return {v, diagonal_.data(), unit / plain_unit_, std::min(unit / scaled_unit_, 1e308)};
  }
  template <class Term>
  [[nodiscard]] Norms norms(const Term& term) const {
    const auto sums = ordered_sum<SquareSums>(space_, a_.numRows(), term);
    return {std::sqrt(sums.plain), std::sqrt(sums.scaled)};
  }
  Norms residual(const ConstVector& x, const Vector& r) {
    multiply(x, r);
    add(1 / unit_, b_, -1 / unit_, r);
    return norms(squares(r.data(), unit_));
  }

  Space space_;
  M a_;
  ConstVector b_;
  Vector x_;
  const Base* preconditioner_;
  /// The same preconditioner if it is millrace's own, and otherwise null.
  const Preconditioner<M>* own_;
  bool has_preconditioned_ = false;
  KokkosSparse::SPMVHandle<Space, M, ConstVector, Vector> handle_;
  std::vector<std::shared_ptr<void>> memory_;
  Vector r_ = vector();
  /// Holds z = M r, and later in the iteration q = A p.
  Vector z_ = vector();
  Vector p_ = vector();
  Vector saved_ = vector();
  Vector diagonal_ = vector();
  /// The divisors that keep r, its plain norm and its scaled norm in range.
  double unit_ = 1;
  double plain_unit_ = 1;
  double scaled_unit_ = 1;
};

}  // namespace detail

/// Solves A x = b for a symmetric, definite matrix by preconditioned conjugate gradients, starting
/// from `x`. Like Kokkos Kernels' `gmres`, it runs on the default instance of the matrix's space,
/// where `b` and `x` must be. The report counts iterations as sweeps. The schedule and the chunk
/// lengths in `options` are ignored.
///
/// If the solve does not converge, `x` is the iterate with the lowest measure. After a limit or a
/// stop it is the latest iterate instead if the tolerance is 0, or if none improved on the start.
/// \throws ArgumentError, and changes nothing, if the sizes or options are wrong, the input is not
/// finite, a region holds a copy of it, the problem has no solution, or `preconditioner` is a
/// `Preconditioner` that is not symmetric.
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
  const auto* own = dynamic_cast<const Preconditioner<M>*>(&preconditioner);
  const auto lent_b = lend(b);
  const auto lent_x = lend(x);
  if (millrace::detail::may_overlap(detail::erase(b).array, detail::erase(x).array)) {
    throw ArgumentError("b and x share memory");
  }
  if (own != nullptr && !own->is_symmetric()) {
    throw ArgumentError("cg needs a symmetric preconditioner: use Sweep::symmetric, or Jacobi");
  }
  millrace::detail::wait_for_chains();
  detail::check_unmapped(detail::erase(a), detail::erase(b), detail::erase(x));
  using Space = typename M::execution_space;
  Space().fence("millrace::cg");
  detail::check_solvable(detail::erase(a), detail::erase(b), millrace::detail::runs_on_host<Space>,
                         options);
  detail::TypedCgSteps<M> steps(a, lent_b.data(), lent_x.data(), preconditioner);
  return detail::run_cg(steps, a.numRows(), options);
}

}  // namespace millrace::sparse
