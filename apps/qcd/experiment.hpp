#pragma once

/// \file
/// A whole run, behind an interface without Kokkos.

#include <cstdint>
#include <functional>
#include <millrace/pipeline/plan.hpp>
#include <millrace/runtime/options.hpp>
#include <millrace/runtime/statistics.hpp>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "qcd/lattice.hpp"

namespace millrace::qcd {

struct Experiment {
  Lattice lattice;
  std::uint64_t seed = 1;
  int repeats = 1;
  bool pinned = false;
  bool with_plain = true;
  Options options;
  /// The inputs. One that is empty is drawn from the seed.
  std::span<const std::byte> links, source;
  /// Where to leave copies of the fields, for those that are not empty.
  std::span<std::byte> links_copy, source_copy, result_copy;
};

/// The shortest time of the repeats, and the traffic of one.
struct Measurement {
  double seconds = 0;
  Statistics statistics;
};

struct Check {
  /// Rounding gives about 1e-15.
  static constexpr double tolerance = 1e-12;

  std::string key;
  std::string name;
  double error = 0;

  [[nodiscard]] bool passed() const { return error <= tolerance; }
};

struct Outcome {
  Plan plan;
  Measurement streamed;
  std::optional<Measurement> plain;
  std::vector<Check> checks;
  /// Of the timed runs. Empty unless the options ask for it.
  std::string trace;
};

/// The host memory that each site takes.
std::size_t host_bytes_per_site(const Experiment& experiment);

/// Times the Dslash and checks it. `progress` gets the fraction done. Kokkos must be running.
Outcome conduct(const Experiment& experiment, const std::function<void(double)>& progress);

}  // namespace millrace::qcd
