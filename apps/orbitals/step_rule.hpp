// Chooses how far an orbital y moves along a new direction d and along its last move m.
#pragma once

#include "orbitals/arrays.hpp"

namespace millrace::orbitals {

/// The step from y to y + direction d + move m.
struct StepLengths {
  double direction = 0;
  double move = 0;
};

/// The real parts of an operator's matrix elements between y, d and m.
struct Gram {
  double yy = 0, yd = 0, ym = 0, dd = 0, dm = 0, mm = 0;

  /// Return what a step adds to `yy` in first order, and in second order.
  [[nodiscard]] KOKKOS_FUNCTION double linear(StepLengths s) const {
    return 2 * ((s.direction * yd) + (s.move * ym));
  }
  [[nodiscard]] KOKKOS_FUNCTION double quadratic(StepLengths s) const {
    return (s.direction * s.direction * dd) + (2 * s.direction * s.move * dm) +
           (s.move * s.move * mm);
  }

  KOKKOS_FUNCTION Gram& operator+=(const Gram& other) {
    yy += other.yy;
    yd += other.yd;
    ym += other.ym;
    dd += other.dd;
    dm += other.dm;
    mm += other.mm;
    return *this;
  }
};

/// One plane wave's coefficients in y, d and m.
struct Triple {
  Complex y, d, m;
};

/// Returns one plane wave's contribution to a Gram matrix.
KOKKOS_INLINE_FUNCTION Gram products(const Triple& a, const Triple& b, double weight = 1) {
  return {weight * real_product(a.y, b.y), weight * real_product(a.d, b.y),
          weight * real_product(a.m, b.y), weight * real_product(a.d, b.d),
          weight * real_product(a.d, b.m), weight * real_product(a.m, b.m)};
}

/// The Gram matrices of three operators, where ε is the energy of y and K is the preconditioner.
struct StepForms {
  Gram overlap;   ///< Of 1.
  Gram energy;    ///< Of H - ε.
  Gram residual;  ///< Of (H - ε) K (H - ε).

  /// This leaves out `energy.yy`, which is zero except for rounding that would swamp a small
  /// change.
  [[nodiscard]] KOKKOS_FUNCTION double energy_change(StepLengths s) const {
    return (energy.linear(s) + energy.quadratic(s)) /
           (overlap.yy + overlap.linear(s) + overlap.quadratic(s));
  }

  KOKKOS_FUNCTION StepForms& operator+=(const StepForms& other) {
    overlap += other.overlap;
    energy += other.energy;
    residual += other.residual;
    return *this;
  }
};

/// Returns the step along d that minimises the energy, among steps no longer than y.
KOKKOS_INLINE_FUNCTION StepLengths least_energy(const StepForms& f) {
  // The energy's slope at y + t d has the sign of a t² + b t + c.
  const double a = (f.energy.dd * f.overlap.yd) - (f.energy.yd * f.overlap.dd);
  const double b = f.energy.dd * f.overlap.yy;
  const double c = f.energy.yd * f.overlap.yy;
  const double divisor = b + Kokkos::sqrt(Kokkos::fmax((b * b) - (4 * a * c), 0.0));
  const double farthest = Kokkos::sqrt(f.overlap.yy / f.overlap.dd);
  if (2 * Kokkos::abs(c) < farthest * divisor) return {-2 * c / divisor, 0};
  return {Kokkos::copysign(farthest, -c), 0};
}

/// Returns the step that minimises the preconditioned residual, which is the DIIS combination.
KOKKOS_INLINE_FUNCTION StepLengths least_residual(const Gram& r) {
  const double determinant = (r.dd * r.mm) - (r.dm * r.dm);
  if (determinant <= 1e-10 * r.dd * r.mm) return {-r.yd / r.dd, 0};
  return {((r.ym * r.dm) - (r.yd * r.mm)) / determinant,
          ((r.yd * r.dm) - (r.ym * r.dd)) / determinant};
}

/// Minimising the residual leads to the nearest eigenvector, however high its energy. So the DIIS
/// step is taken only if it gains at least half of the energy that plain descent would.
KOKKOS_INLINE_FUNCTION StepLengths choose_step_lengths(const StepForms& f) {
  constexpr double negligible = 1e-60;
  if (f.overlap.dd < negligible || f.residual.dd < negligible) return {};
  const StepLengths descent = least_energy(f);
  const StepLengths diis = least_residual(f.residual);
  const bool safe = f.overlap.quadratic(diis) <= f.overlap.yy &&
                    f.energy_change(diis) <= f.energy_change(descent) / 2;
  return safe ? diis : descent;
}

}  // namespace millrace::orbitals

template <>
struct Kokkos::reduction_identity<millrace::orbitals::StepForms> {
  KOKKOS_FUNCTION static millrace::orbitals::StepForms sum() { return {}; }
};
