// The physics of one cell or one face: an ideal gas, limited slopes, and the HLLC flux.
#pragma once

#include <Kokkos_Core.hpp>

#include "hydro/solver.hpp"

namespace millrace::hydro {

// Vectors are given by their components normal and tangential to the faces of a sweep.

struct Primitive {
  double density;
  double u;
  double v;
  double w;
  double pressure;
};

/// Amounts in a unit of volume, or their fluxes.
struct Conserved {
  double mass;
  double normal;
  double tangent;
  double binormal;
  double energy;
};

/// Returns `a + factor * b`.
template <class State>
KOKKOS_FORCEINLINE_FUNCTION State add_scaled(const State& a, double factor, const State& b) {
  const auto& [a0, a1, a2, a3, a4] = a;
  const auto& [b0, b1, b2, b3, b4] = b;
  return {a0 + (factor * b0), a1 + (factor * b1), a2 + (factor * b2), a3 + (factor * b3),
          a4 + (factor * b4)};
}

KOKKOS_FORCEINLINE_FUNCTION Primitive primitive_of(const Conserved& q) {
  const double volume = 1 / q.mass;
  const double u = q.normal * volume;
  const double v = q.tangent * volume;
  const double w = q.binormal * volume;
  const double kinetic = 0.5 * ((q.normal * u) + (q.tangent * v) + (q.binormal * w));
  return {q.mass, u, v, w, (adiabatic_index - 1) * (q.energy - kinetic)};
}

KOKKOS_FORCEINLINE_FUNCTION Conserved conserved_of(const Primitive& g) {
  const double kinetic = 0.5 * g.density * ((g.u * g.u) + (g.v * g.v) + (g.w * g.w));
  return {g.density, g.density * g.u, g.density * g.v, g.density * g.w,
          (g.pressure * (1 / (adiabatic_index - 1))) + kinetic};
}

KOKKOS_FORCEINLINE_FUNCTION bool is_physical(const Primitive& g) {
  return g.density > 0 && g.pressure > 0;
}

KOKKOS_FORCEINLINE_FUNCTION double sound_speed(const Primitive& g) {
  return Kokkos::sqrt(adiabatic_index * g.pressure / g.density);
}

// Unlike fmin and fmax, these are one instruction on a CPU.
KOKKOS_FORCEINLINE_FUNCTION double lesser(double a, double b) { return a < b ? a : b; }
KOKKOS_FORCEINLINE_FUNCTION double greater(double a, double b) { return a > b ? a : b; }

/// Returns the change across the middle one of three cells, under the monotonised central limiter.
KOKKOS_FORCEINLINE_FUNCTION double limited_slope(double before, double here, double after) {
  const double back = 2 * (here - before);
  const double ahead = 2 * (after - here);
  const double central = 0.5 * (after - before);
  return greater(0, lesser(central, lesser(back, ahead))) +
         lesser(0, greater(central, greater(back, ahead)));
}

struct FaceStates {
  Primitive lower;
  Primitive upper;
};

/// Returns the gas at a cell's two faces after half a time step (MUSCL-Hancock). `ratio` is the
/// time step over the cell's width.
KOKKOS_FORCEINLINE_FUNCTION FaceStates face_states(const Primitive& before, const Primitive& g,
                                                   const Primitive& after, double ratio) {
  const Primitive slope{limited_slope(before.density, g.density, after.density),
                        limited_slope(before.u, g.u, after.u),
                        limited_slope(before.v, g.v, after.v),
                        limited_slope(before.w, g.w, after.w),
                        limited_slope(before.pressure, g.pressure, after.pressure)};
  const Primitive loss{(g.u * slope.density) + (g.density * slope.u),
                       (g.u * slope.u) + (slope.pressure / g.density), g.u * slope.v, g.u * slope.w,
                       (g.u * slope.pressure) + (adiabatic_index * g.pressure * slope.u)};
  const Primitive centre = add_scaled(g, -0.5 * ratio, loss);
  const FaceStates faces{add_scaled(centre, -0.5, slope), add_scaled(centre, 0.5, slope)};
  // Near a vacuum, the cell falls back to first order.
  if (!is_physical(faces.lower) || !is_physical(faces.upper)) return {g, g};
  return faces;
}

/// Returns the HLLC flux through a face, with Davis's estimates of the fastest waves.
KOKKOS_FORCEINLINE_FUNCTION Conserved hllc_flux(const Primitive& left, const Primitive& right) {
  const double left_sound = sound_speed(left);
  const double right_sound = sound_speed(right);
  const double left_wave = lesser(left.u - left_sound, right.u - right_sound);
  const double right_wave = greater(left.u + left_sound, right.u + right_sound);
  // The mass that each wave sweeps up in a unit of time gives the speed of the contact.
  const double left_swept = left.density * (left_wave - left.u);
  const double right_swept = right.density * (right_wave - right.u);
  const double contact =
      ((right.pressure - left.pressure) + ((left_swept * left.u) - (right_swept * right.u))) /
      (left_swept - right_swept);

  // Only the gas upwind of the contact matters.
  const bool from_left = contact >= 0;
  const Primitive g = from_left ? Primitive{left} : Primitive{right};
  const double wave = from_left ? left_wave : right_wave;
  const Conserved q = conserved_of(g);
  const Conserved flux{q.normal, (q.normal * g.u) + g.pressure, q.tangent * g.u, q.binormal * g.u,
                       (q.energy + g.pressure) * g.u};
  if (from_left ? wave >= 0 : wave <= 0) return flux;

  // The face lies between the wave and the contact, so add the jump across the wave.
  const double swept = from_left ? left_swept : right_swept;
  const double compression = (contact - g.u) / (wave - contact);
  const Conserved jump{q.mass, q.mass * wave, q.tangent, q.binormal,
                       q.energy + g.pressure + (swept * contact)};
  return add_scaled(flux, wave * compression, jump);
}

}  // namespace millrace::hydro
