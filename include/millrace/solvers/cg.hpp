#pragma once

/// \file
/// Conjugate gradients for any operator, on Views of any rank.

#include <cstdint>
#include <functional>
#include <millrace/runtime/detail/map_operations.hpp>
#include <millrace/solvers/detail/vector_cg_steps.hpp>
#include <millrace/solvers/driver.hpp>
#include <millrace/solvers/grid/point.hpp>
#include <millrace/views/loan.hpp>

namespace millrace {

/// A Kokkos View or a millrace View of floats or doubles, in `LayoutLeft` or `LayoutRight`.
template <class V>
concept cg_vector = any_view<V> && grid_value<typename V::non_const_value_type> &&
                    (std::same_as<typename V::array_layout, Kokkos::LayoutLeft> ||
                     std::same_as<typename V::array_layout, Kokkos::LayoutRight>);

/// The Views that `cg` passes to its operators, if its `x` is an `X`.
template <cg_vector X>
using CgInput =
    Kokkos::View<typename X::const_data_type, typename X::array_layout, typename X::device_type>;
template <cg_vector X>
using CgOutput = Kokkos::View<typename X::non_const_data_type, typename X::array_layout,
                              typename X::device_type>;

/// A function that applies a linear operator to its first argument, and writes the second.
template <class F, class X>
concept linear_operator = std::invocable<const F&, const CgInput<X>&, const CgOutput<X>&>;

namespace detail {

/// Fills a vector with magnitudes from 1/2 to 1 and with both signs, the same in every run.
template <class T>
struct FillProbe {
  T* values;
  std::uint64_t seed;

  KOKKOS_FUNCTION void operator()(Index i) const {
    std::uint64_t bits = (static_cast<std::uint64_t>(i) * 8) + seed + 1;
    for (int round = 0; round < 3; ++round) bits = (bits ^ (bits >> 29U)) * 0x9E3779B97F4A7C15U;
    const T size = static_cast<T>(0.5 + (0x1p-25 * static_cast<double>(bits >> 40U)));
    values[i] = (bits >> 39U) % 2 == 0 ? size : -size;
  }
};

/// Raises each of `sizes` to the magnitude of `product`. In the last round, a row that is still
/// zero gets the size infinity, and is counted if its b is not zero.
template <class T>
struct NoteRowSizes {
  const T* product;
  const T* b;
  T* sizes;
  bool is_last;

  KOKKOS_FUNCTION double operator()(Index i) const {
    const T size = Kokkos::max(sizes[i], static_cast<T>(abs_or_inf(product[i])));
    const bool is_empty = is_last && size == 0;
    sizes[i] = is_empty ? static_cast<T>(HUGE_VAL) : size;
    return is_empty && b[i] != 0 ? 1 : 0;
  }
};

/// Divides each row by its size, which gives zero in an empty row.
template <class T>
struct DivideByRowSizes {
  const T* r;
  const T* sizes;
  T* z;
  KOKKOS_FUNCTION void operator()(Index i) const { z[i] = r[i] / sizes[i]; }
};

template <class T>
struct ClearEmptyRows {
  const T* sizes;
  T* z;
  KOKKOS_FUNCTION void operator()(Index i) const {
    if (Kokkos::isinf(sizes[i])) z[i] = 0;
  }
};

template <class T, class Where>
class OperatorCgSteps final : public VectorCgSteps<T, Where> {
  using Vector = Kokkos::View<T*, Where>;
  using ConstVector = Kokkos::View<const T*, Where>;

 public:
  using Apply = std::function<void(const T*, T*)>;

  /// An operator does not reveal its diagonal. Its products with random vectors give the size of
  /// each row instead, which serves as well to keep large rows from hiding the others.
  OperatorCgSteps(const T* b, T* x, Index count, Apply a, Apply preconditioner)
      : VectorCgSteps<T, Where>(b, x, count),
        a_(std::move(a)),
        preconditioner_(std::move(preconditioner)) {
    constexpr unsigned probes = 3;
    const auto [probe, product] = this->scratch();
    for (unsigned number = 0; number < probes; ++number) {
      Kokkos::parallel_for("millrace::probe", this->rows(), FillProbe<T>{probe.data(), number});
      run(a_, probe, product);
      const NoteRowSizes<T> note{product.data(), b, this->diagonal().data(), number + 1 == probes};
      if (ordered_sum(this->space(), count, note) == 0) continue;
      throw ArgumentError(
          "b is not zero in a row that the operator leaves zero, so there is no solution; if the "
          "vectors have a border, set that of b to zero");
    }
  }

 private:
  /// The user's kernels may run on any instance.
  static void run(const Apply& apply, const ConstVector& in, const Vector& out) {
    Kokkos::fence("millrace::cg");
    apply(in.data(), out.data());
    Kokkos::fence("millrace::cg");
  }
  void multiply(const ConstVector& v, const Vector& product) override { run(a_, v, product); }
  /// The preconditioner may write other rows than the operator does. Those that it skips get
  /// Jacobi's step, and those that the operator skips must not change x.
  void apply_preconditioner(const ConstVector& r, const Vector& z) override {
    if (!preconditioner_) return Kokkos::deep_copy(this->space(), z, r);
    const T* const sizes = this->diagonal().data();
    Kokkos::parallel_for("millrace::cg", this->rows(),
                         DivideByRowSizes<T>{r.data(), sizes, z.data()});
    run(preconditioner_, r, z);
    Kokkos::parallel_for("millrace::cg", this->rows(), ClearEmptyRows<T>{sizes, z.data()});
  }

  Apply a_;
  Apply preconditioner_;
};

/// A null `preconditioner` stands for none.
template <class A, class B, class X, class M>
SolveReport operator_cg(const A& a, const B& b, const X& x, const M* preconditioner,
                        const SolveOptions& options) {
  using T = typename X::value_type;
  static_assert(
      std::same_as<T, typename B::non_const_value_type> && B::rank() == X::rank() &&
          std::same_as<typename B::memory_space, typename X::memory_space> &&
          (X::rank() == 1 || std::same_as<typename B::array_layout, typename X::array_layout>),
      "millrace: cg needs a writable x, and b with its value type, rank, layout and memory space");
  validate(options);
  wait_for_chains();
  const auto lent_b = lend(b);
  const auto lent_x = lend(x);
  const Storage erased_b = ArrayTraits<B>::describe(b);
  const Storage erased_x = ArrayTraits<X>::describe(x);
  check_cg_vectors(erased_b, erased_x);
  check_unmapped(erased_b, "");
  check_unmapped(erased_x, "");
  using Steps = OperatorCgSteps<T, typename X::device_type>;
  const auto layout = lent_x.view().layout();
  const auto on_pointers = [&](const auto& apply) -> typename Steps::Apply {
    return [&](const T* in, T* out) { apply(CgInput<X>(in, layout), CgOutput<X>(out, layout)); };
  };
  const auto count = static_cast<Index>(x.size());
  Steps steps(lent_b.data(), lent_x.data(), count, on_pointers(a),
              preconditioner != nullptr ? on_pointers(*preconditioner) : nullptr);
  return run_cg(steps, count, options);
}

}  // namespace detail

/// Solves A x = b by preconditioned conjugate gradients, starting from `x`. `a(in, out)` must set
/// `out` to A times `in`, and `preconditioner(in, out)` to an approximation of A⁻¹ times `in`. Both
/// must be symmetric and definite. Entries that `a` does not write, such as a border, keep their
/// values in `x`, and must be zero in `b`. The report counts iterations as sweeps.
///
/// If the solve does not converge, `x` is as `sparse::cg` leaves it.
/// \throws ArgumentError, and changes nothing, if the options or the extents are wrong, the input
/// is not finite or has gaps, or a region holds a copy of it.
template <cg_vector B, cg_vector X, linear_operator<X> A, linear_operator<X> M>
[[nodiscard]] SolveReport cg(const A& a, const B& b, const X& x, const M& preconditioner,
                             const SolveOptions& options = {}) {
  return detail::operator_cg(a, b, x, &preconditioner, options);
}

/// The same without a preconditioner.
template <cg_vector B, cg_vector X, linear_operator<X> A>
[[nodiscard]] SolveReport cg(const A& a, const B& b, const X& x, const SolveOptions& options = {}) {
  return detail::operator_cg(a, b, x, static_cast<const A*>(nullptr), options);
}

}  // namespace millrace
