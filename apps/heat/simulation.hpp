#pragma once

#include <functional>
#include <millrace/runtime/options.hpp>

#include "common/plane.hpp"
#include "common/usage.hpp"

namespace millrace::heat {

/// Forward Euler steps on a plate whose border is fixed, for files that do not see Kokkos.
struct Stepper {
  /// The steps that share one trip over the link, or one exchange of halos; else 0.
  Index depth = 0;
  /// It is collective, and returns its seconds.
  std::function<double(Index steps)> advance;
  /// Brings the plate in the host's memory up to date.
  std::function<void()> fetch;
};

/// Calls `use` with a stepper for `plate`. Kokkos must be running.
apps::Usage with_stepper(apps::World& world, apps::Plane& plate, const Options& options,
                         const std::function<void(const Stepper&)>& use);

}  // namespace millrace::heat
