#pragma once

/// \file
/// The vector operations of conjugate gradients, for any operator and preconditioner.

#include <algorithm>
#include <cmath>
#include <millrace/solvers/detail/allocate.hpp>
#include <millrace/solvers/detail/cg_steps.hpp>
#include <millrace/solvers/detail/magnitudes.hpp>
#include <millrace/solvers/detail/ordered_sum.hpp>

namespace millrace::detail {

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

/// Computes v = alpha u + beta v. If `beta` is 0, the old values do not matter.
template <class T>
struct AddScaled {
  T alpha;
  const T* u;
  T beta;
  T* v;
  KOKKOS_FUNCTION void operator()(Index i) const {
    v[i] = (alpha * u[i]) + (beta != 0 ? beta * v[i] : 0);
  }
};

/// Implements `CgSteps` on the default instance of the space of `Where`, a `Kokkos::Device`. Its
/// dot products do not depend on the number of threads. A derived class must fill `diagonal`.
template <class T, class Where>
class VectorCgSteps : public CgSteps {
  using Space = typename Where::execution_space;

 public:
  using Vector = Kokkos::View<T*, Where>;
  using ConstVector = Kokkos::View<const T*, Where>;

  VectorCgSteps(const T* b, T* x, Index size) : b_(b, size), x_(x, size) {}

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
    apply_preconditioner(r_, z_);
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

 protected:
  [[nodiscard]] const Space& space() const { return space_; }
  [[nodiscard]] Index size() const { return static_cast<Index>(x_.size()); }
  [[nodiscard]] IndexRange<Space> rows() const { return IndexRange<Space>(space_, 0, size()); }
  /// The divisors of the scaled residual. Infinity leaves a row out.
  [[nodiscard]] const Vector& diagonal() const { return diagonal_; }
  /// Two vectors that are free until the solve begins, and that start as zeros.
  [[nodiscard]] std::pair<Vector, Vector> scratch() const { return {saved_, z_}; }

 private:
  virtual void multiply(const ConstVector& v, const Vector& product) = 0;
  virtual void apply_preconditioner(const ConstVector& r, const Vector& z) = 0;

  [[nodiscard]] Vector vector() {
    if constexpr (std::same_as<typename Where::memory_space, typename Space::memory_space>) {
      memory_.push_back(allocate_for_solver({erase_space(space_), {}, nullptr}, "millrace::cg",
                                            static_cast<Index>(x_.size() * sizeof(T)),
                                            "a vector of cg"));
      const Vector made(static_cast<T*>(memory_.back().get()), x_.size());
      Kokkos::deep_copy(space_, made, T{0});
      return made;
    } else {
      // A user's preconditioner may rely on the host reaching such memory.
      return Vector(Kokkos::view_alloc(space_, "millrace::cg"), x_.size());
    }
  }
  void add(double alpha, const ConstVector& u, double beta, const Vector& v) const {
    Kokkos::parallel_for(
        "millrace::add", rows(),
        AddScaled<T>{static_cast<T>(alpha), u.data(), static_cast<T>(beta), v.data()});
  }
  [[nodiscard]] double dot(const ConstVector& u, const ConstVector& v) const {
    return ordered_sum(space_, size(), Product<T>{u.data(), v.data()});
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
    const auto sums = ordered_sum<SquareSums>(space_, size(), term);
    return {std::sqrt(sums.plain), std::sqrt(sums.scaled)};
  }
  Norms residual(const ConstVector& x, const Vector& r) {
    multiply(x, r);
    add(1 / unit_, b_, -1 / unit_, r);
    return norms(squares(r.data(), unit_));
  }

  Space space_;
  ConstVector b_;
  Vector x_;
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

}  // namespace millrace::detail
