#pragma once

/// \file
/// The point update of the built-in relaxations. With w = a / h² on each face of a cell,
///
///     diagonal = sum(w) + c
///     residual = f - c u + sum(w (neighbour - u))
///     next     = u + omega residual / diagonal
///
/// A weighted mean of the cells would take fewer operations. But its rounded weights do not sum to
/// 1, and on a side of n cells the solution would be wrong by n² times the rounding error.

#include <millrace/solvers/detail/branch_free.hpp>
#include <millrace/solvers/grid/detail/elliptic_setup.hpp>
#include <millrace/solvers/grid/elliptic.hpp>
#include <millrace/solvers/grid/point.hpp>

namespace millrace::detail::grid {

template <class... Terms>
ErasedProblem erase(const Elliptic<Terms...>& problem) {
  const auto term = []<class Term>(const Term& given) -> ErasedProblem::Term {
    if constexpr (std::is_arithmetic_v<Term>) {
      return static_cast<double>(given);
    } else {
      return ArrayTraits<Term>::describe(given);
    }
  };
  return {term(problem.f), term(problem.c), term(problem.a), problem.spacing};
}

/// `F`, `C` and `A` are the types of the coefficients. Each is `T` or a window.
template <class T, int Rank, class F, class C, class A>
struct EllipticUpdate {
  using Cell = Point<T, Rank>;
  using PerDimension = Kokkos::Array<T, Rank>;
  static constexpr bool is_constant = std::same_as<C, T> && std::same_as<A, T>;
  static constexpr BuiltIn built_in{.divides = !is_constant};

  F f;
  C c;
  A a;
  T omega;
  PerDimension scale;
  Kokkos::Array<int, Rank> period;
  /// As in `EllipticParameters`.
  Kokkos::Array<int, Rank> mirrored_below = {};
  Kokkos::Array<int, Rank> mirrored_above = {};
  /// With constant coefficients, the weights of u, f and the second differences in one update.
  T of_cell = 0;
  T of_source = 0;
  PerDimension of_difference = {};

  KOKKOS_FORCEINLINE_FUNCTION T operator()(const Cell& p) const {
    const T own = u(p);
    if constexpr (is_constant) {
      T step =
          (of_source * at(f, p)) - (of_cell * own) + (of_difference[0] * second_difference<0>(p));
      if constexpr (Rank > 1) step += of_difference[1] * second_difference<1>(p);
      if constexpr (Rank > 2) step += of_difference[2] * second_difference<2>(p);
      return own + step;
    } else {
      return own + (omega * residual_in<T>(p) / diagonal(p));
    }
  }

  [[nodiscard]] KOKKOS_FORCEINLINE_FUNCTION double residual(const Cell& p) const {
    return residual_in<double>(p);
  }

  [[nodiscard]] KOKKOS_FORCEINLINE_FUNCTION T diagonal(const Cell& p) const {
    return at(c, p) + over_faces(p, [](T face, T /*neighbour*/) { return face; });
  }
  /// The matrix's own diagonal, or 1 for a row of zeros. It lacks the faces to a cell's mirror
  /// image, through which nothing flows, and which must not hide the cell's residual from a
  /// measure.
  [[nodiscard]] KOKKOS_FORCEINLINE_FUNCTION T matrix_diagonal(const Cell& p) const {
    const T sum = at(c, p) + over_faces<true>(p, [](T face, T /*neighbour*/) { return face; });
    return choose(sum == 0, T{1}, sum);
  }
  [[nodiscard]] KOKKOS_FORCEINLINE_FUNCTION T source(const Cell& p) const { return at(f, p); }
  [[nodiscard]] KOKKOS_FORCEINLINE_FUNCTION T shift(const Cell& p) const { return at(c, p); }

  /// False if c is a number other than zero, or f is the number zero.
  [[nodiscard]] bool may_lack_solution() const {
    if constexpr (std::same_as<C, T>) {
      if (c != 0) return false;
    }
    if constexpr (std::same_as<F, T>) {
      return f != 0;
    } else {
      return true;
    }
  }

  [[nodiscard]] KOKKOS_FORCEINLINE_FUNCTION InputError input_error(const Cell& p) const {
    if (!Kokkos::isfinite(at(f, p)) || !Kokkos::isfinite(diagonal(p)))
      return InputError::coefficient;
    if (!is_wrapped<0>(p) || !is_wrapped<1>(p) || !is_wrapped<2>(p))
      return InputError::unwrapped_coefficient;
    return diagonal(p) == 0 ? InputError::zero_diagonal : InputError::none;
  }

 private:
  /// The value of a coefficient at the offset `by` from `p` along dimension `D`.
  template <int D = 0, class Term>
  KOKKOS_FORCEINLINE_FUNCTION static T at(const Term& term, const Cell& p, int by = 0) {
    if constexpr (std::same_as<Term, T>) {
      return term;
    } else if constexpr (Rank == 1) {
      return term(p.i + by);
    } else if constexpr (Rank == 2) {
      return term(p.i + (D == 0 ? by : 0), p.j + (D == 1 ? by : 0));
    } else {
      return term(p.i + (D == 0 ? by : 0), p.j + (D == 1 ? by : 0), p.k + (D == 2 ? by : 0));
    }
  }

  template <int D = 0>
  KOKKOS_FORCEINLINE_FUNCTION static T u(const Cell& p, int by = 0) {
    return p.values[Cell::slot_of(D == 0 ? by : 0, D == 1 ? by : 0, D == 2 ? by : 0)];
  }

  template <int D>
  KOKKOS_FORCEINLINE_FUNCTION static T second_difference(const Cell& p) {
    return u<D>(p, 1) + u<D>(p, -1) - (2 * u(p));
  }

  template <class Real>
  [[nodiscard]] KOKKOS_FORCEINLINE_FUNCTION Real residual_in(const Cell& p) const {
    const Real own = u(p);
    return (at(f, p) - (at(c, p) * own)) +
           over_faces(p, [own](T face, T neighbour) { return face * (neighbour - own); });
  }

  /// The sum of `term(w, neighbour)` over the faces of the cell, in dimension `D` and those after
  /// it. With `OnlyOpen`, w is 0 on the faces to a mirror image.
  template <bool OnlyOpen = false, int D = 0, class Term>
  [[nodiscard]] KOKKOS_FORCEINLINE_FUNCTION auto over_faces(const Cell& p, const Term& term) const {
    const Index i = PerAxis<Index>{p.i, p.j, p.k}[D];
    const T half = scale[D] / 2;
    const T above = OnlyOpen ? choose(i == mirrored_above[D], T{0}, half) : half;
    const T below = OnlyOpen ? choose(i == mirrored_below[D], T{0}, half) : half;
    const auto both = term(above * (at(a, p) + at<D>(a, p, 1)), u<D>(p, 1)) +
                      term(below * (at(a, p) + at<D>(a, p, -1)), u<D>(p, -1));
    if constexpr (D + 1 < Rank) {
      return both + over_faces<OnlyOpen, D + 1>(p, term);
    } else {
      return both;
    }
  }

  /// Whether the border of `a` repeats its other end, as it must if the field is periodic along
  /// `D`.
  template <int D>
  [[nodiscard]] KOKKOS_FORCEINLINE_FUNCTION bool is_wrapped(const Cell& p) const {
    if constexpr (D < Rank && !std::same_as<A, T>) {
      const PerAxis<Index> index{p.i, p.j, p.k};
      if (period[D] > 0 && index[D] == 1) {
        return is_close(at<D>(a, p, -1), at<D>(a, p, period[D] - 1)) &&
               is_close(at(a, p), at<D>(a, p, period[D]));
      }
    }
    return true;
  }

  /// The tolerance allows for rounding in a periodic function that was evaluated one period apart.
  KOKKOS_FUNCTION static bool is_close(T one, T other) {
    return Kokkos::abs(one - other) <= T(1e-4) * Kokkos::abs(one);
  }
};

template <class T, int Rank, class Term>
constexpr void require_term_of() {
  if constexpr (!std::is_arithmetic_v<Term>) {
    static_assert(std::same_as<typename Term::non_const_value_type, T> && Term::rank() == Rank,
                  "millrace: an array in a problem must have the field's value type and rank");
  }
}

template <class T, int Rank, class Term>
auto term_for(const Term& term) {
  require_term_of<T, Rank, Term>();
  if constexpr (std::is_arithmetic_v<Term>) {
    return static_cast<T>(term);
  } else {
    return window_from_zero(term, {.halo = 1});
  }
}

template <class T, int Rank, class F, class C, class A>
auto elliptic_update(const F& f, const C& c, const A& a, const EllipticParameters& parameters) {
  EllipticUpdate<T, Rank, F, C, A> update{f, c, a, static_cast<T>(parameters.omega), {}, {}};

  for (int d = 0; d < Rank; ++d) {
    update.scale[d] = static_cast<T>(parameters.scale[d]);
    update.period[d] = parameters.period[d];
    update.mirrored_below[d] = parameters.mirrored_below[d];
    update.mirrored_above[d] = parameters.mirrored_above[d];
  }
  if constexpr (decltype(update)::is_constant) {
    double diagonal = c;
    for (int d = 0; d < Rank; ++d) diagonal += 2 * a * parameters.scale[d];
    update.of_cell = static_cast<T>(parameters.omega * c / diagonal);
    update.of_source = static_cast<T>(parameters.omega / diagonal);
    for (int d = 0; d < Rank; ++d) {
      update.of_difference[d] =
          static_cast<T>(parameters.omega * a * parameters.scale[d] / diagonal);
    }
  }
  return update;
}

template <class T, int Rank, class... Terms>
auto elliptic_update(const Elliptic<Terms...>& problem, const EllipticParameters& parameters) {
  const auto f = term_for<T, Rank>(problem.f);
  const auto c = term_for<T, Rank>(problem.c);
  const auto a = term_for<T, Rank>(problem.a);
  return elliptic_update<T, Rank>(f, c, a, parameters);
}

/// The update of a multigrid solver's field. It stores its residual, and never sweeps.
template <class Update>
struct MultigridUpdate : Update {
  static constexpr BuiltIn built_in{
      .divides = Update::built_in.divides, .sweeps = false, .stores_residual = true};
};

}  // namespace millrace::detail::grid
