// Forward Euler steps of the heat equation, behind an interface that does not include Kokkos.
#pragma once

#include <functional>
#include <millrace/runtime/options.hpp>

#include "common/field/device_usage.hpp"
#include "common/field/field2d.hpp"

namespace millrace::heat {

struct Stepper {
  /// The number of steps in one streamed pass over the field or between two halo exchanges, or 0.
  Index depth = 0;
  /// Takes the steps and returns their time in seconds. This call is collective.
  std::function<double(Index steps)> advance;
  /// Brings the temperatures in host memory up to date.
  std::function<void()> update_host;
};

/// Calls `use` with a stepper for `plate`. Kokkos must be initialised.
apps::DeviceUsage with_stepper(apps::MpiSession& mpi, apps::Field2D& plate, const Options& options,
                               const std::function<void(const Stepper&)>& use);

}  // namespace millrace::heat
