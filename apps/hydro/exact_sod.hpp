// The exact solution of Sod's shock tube, and how far a computed one is from it.
#pragma once

#include <optional>

#include "hydro/solver.hpp"

namespace millrace::hydro {

/// The pressure and the velocity between the rarefaction and the shock.
struct StarState {
  double pressure = 0;
  double velocity = 0;
};

struct SodCheck {
  /// The mean distance of the cells' densities from the exact ones at their centres.
  double l1_error = 0;
  /// The state of the cell halfway between the contact and the shock.
  StarState computed;
  StarState exact;
};

/// Returns nothing once the shock has reached the wall, where the exact solution ends.
std::optional<SodCheck> check_sod(const Profile& profile, double time);

}  // namespace millrace::hydro
