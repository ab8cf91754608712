// Solves the Riemann problem of Sod's tube: a rarefaction to the left, and a shock to the right.
#include "hydro/exact_sod.hpp"

#include <cmath>

namespace millrace::hydro {
namespace {

constexpr double mu = (adiabatic_index - 1) / (adiabatic_index + 1);

double left_sound_speed() {
  return std::sqrt(adiabatic_index * sod_left_pressure / sod_left_density);
}

/// The density of the left gas once it has expanded to the velocity `u`, by its Riemann invariant.
double expanded_density(double u) {
  const double exponent = 2 / (adiabatic_index - 1);
  return sod_left_density * std::pow(1 - (u / (exponent * left_sound_speed())), exponent);
}

/// The density of the right gas behind a shock to the pressure `p`, by Rankine and Hugoniot.
double shocked_density(double p) {
  return sod_right_density * (p + (mu * sod_right_pressure)) / ((mu * p) + sod_right_pressure);
}

/// Finds by bisection the velocity that the expanded and the shocked gas have at one pressure.
StarState star_state() {
  StarState star;
  double low = 0;
  double high = left_sound_speed();
  for (int round = 0; round < 60; ++round) {
    star.velocity = (low + high) / 2;
    star.pressure = sod_left_pressure *
                    std::pow(expanded_density(star.velocity) / sod_left_density, adiabatic_index);
    const double shocked_velocity =
        std::sqrt((star.pressure - sod_right_pressure) *
                  ((1 / sod_right_density) - (1 / shocked_density(star.pressure))));
    (shocked_velocity > star.velocity ? low : high) = star.velocity;
  }
  return star;
}

double shock_speed(const StarState& star) {
  return star.velocity / (1 - (sod_right_density / shocked_density(star.pressure)));
}

/// Returns the density at the distance `x` from the middle of the tube.
double exact_density(const StarState& star, double x, double time) {
  if (x <= -left_sound_speed() * time) return sod_left_density;
  if (x >= shock_speed(star) * time) return sod_right_density;
  if (x >= star.velocity * time) return shocked_density(star.pressure);
  const double in_rarefaction = (1 - mu) * (left_sound_speed() + (x / time));
  return expanded_density(std::fmin(in_rarefaction, star.velocity));
}

}  // namespace

std::optional<SodCheck> check_sod(const Profile& profile, double time) {
  SodCheck check;
  check.exact = star_state();
  if (shock_speed(check.exact) * time >= 0.5) return {};

  const auto cells = static_cast<double>(profile.density.size());
  for (std::size_t i = 0; i < profile.density.size(); ++i) {
    const double x = ((static_cast<double>(i) + 0.5) / cells) - 0.5;
    check.l1_error += std::abs(profile.density[i] - exact_density(check.exact, x, time)) / cells;
  }

  const double place = 0.5 + (time * (check.exact.velocity + shock_speed(check.exact)) / 2);
  const auto i = static_cast<std::size_t>(place * cells);
  const double u = profile.momentum[i] / profile.density[i];
  check.computed = {(adiabatic_index - 1) * (profile.energy[i] - (profile.momentum[i] * u / 2)), u};
  return check;
}

}  // namespace millrace::hydro
