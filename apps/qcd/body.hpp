// The loop body that applies the Wilson Dslash operator at one site.
#pragma once

#include "qcd/algebra.hpp"

namespace millrace::qcd {

/// Returns z i^Power, without a complex multiplication.
template <int Power>
KOKKOS_INLINE_FUNCTION Complex times_i_to(const Complex& z) {
  constexpr double sign = Power % 4 < 2 ? 1 : -1;
  return Power % 2 == 0 ? Complex(sign * z.real(), sign * z.imag())
                        : Complex(-sign * z.imag(), sign * z.real());
}

/// Two spins that a gamma matrix couples: its entry (Upper, Lower) is i^Power.
template <int Upper, int Lower, int Power>
struct SpinPair {
  /// Adds these spins of (1 - γ) U ψ if `Forward`, and else of (1 + γ) U† ψ.
  template <bool Forward>
  KOKKOS_FUNCTION static void add(Spinor& sum, const Matrix& u, const Spinor& psi) {
    constexpr int power = (Power + (Forward ? 2 : 0)) % 4;
    Colour half;
    for (int a = 0; a < 3; ++a) half[a] = psi[Upper][a] + times_i_to<power>(psi[Lower][a]);
    const Colour moved = Forward ? times(u, half) : adjoint_times(u, half);
    for (int a = 0; a < 3; ++a) {
      sum[Upper][a] += moved[a];
      sum[Lower][a] += times_i_to<4 - power>(moved[a]);
    }
  }
};

/// A gamma matrix of the chiral basis, as the two pairs that it couples.
template <class First, class Second>
struct Gamma {
  /// Adds the terms of the neighbours ahead and behind in this direction.
  KOKKOS_FUNCTION static void hop(Spinor& sum, const Matrix& u_here, const Spinor& ahead,
                                  const Matrix& u_behind, const Spinor& behind) {
    First::template add<true>(sum, u_here, ahead);
    Second::template add<true>(sum, u_here, ahead);
    First::template add<false>(sum, u_behind, behind);
    Second::template add<false>(sum, u_behind, behind);
  }
};

// The upper right blocks are -iσ_x, -iσ_y, -iσ_z and 1.
using GammaX = Gamma<SpinPair<0, 3, 3>, SpinPair<1, 2, 3>>;
using GammaY = Gamma<SpinPair<0, 3, 2>, SpinPair<1, 2, 0>>;
using GammaZ = Gamma<SpinPair<0, 2, 3>, SpinPair<1, 3, 1>>;
using GammaT = Gamma<SpinPair<0, 2, 0>, SpinPair<1, 3, 0>>;

/// Computes
///
/// (Dψ)(n) = Σ_μ (1 - γ_μ) U_μ(n) ψ(n + μ) + (1 + γ_μ) U_μ(n - μ)† ψ(n - μ).
///
/// 1 ± γ_μ has rank two, so a link multiplies only two colour vectors. The lower two spins of the
/// product are the upper two, times a phase. The body is the same for Views and for windows.
template <class Gauge, class In, class Out>
struct DslashBody {
  Gauge u;
  In psi;
  Out result;

  KOKKOS_FUNCTION void operator()(Index x, Index y, Index z, Index t) const {
    const Links& here = u(x, y, z, t);
    Spinor sum = {};
    GammaX::hop(sum, here[0], psi(next(x, 0), y, z, t), u(previous(x, 0), y, z, t)[0],
                psi(previous(x, 0), y, z, t));
    GammaY::hop(sum, here[1], psi(x, next(y, 1), z, t), u(x, previous(y, 1), z, t)[1],
                psi(x, previous(y, 1), z, t));
    GammaZ::hop(sum, here[2], psi(x, y, next(z, 2), t), u(x, y, previous(z, 2), t)[2],
                psi(x, y, previous(z, 2), t));
    GammaT::hop(sum, here[3], psi(x, y, z, next(t, 3)), u(x, y, z, previous(t, 3))[3],
                psi(x, y, z, previous(t, 3)));
    result(x, y, z, t) = sum;
  }

  [[nodiscard]] KOKKOS_FUNCTION Index next(Index i, int mu) const {
    return i + 1 == psi.extent_int(mu) ? 0 : i + 1;
  }
  [[nodiscard]] KOKKOS_FUNCTION Index previous(Index i, int mu) const {
    return (i == 0 ? psi.extent_int(mu) : i) - 1;
  }
};

template <class Gauge, class In, class Out>
DslashBody<Gauge, In, Out> dslash_body(const Gauge& u, const In& psi, const Out& result) {
  return {u, psi, result};
}

}  // namespace millrace::qcd
