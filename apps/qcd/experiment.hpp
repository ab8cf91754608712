// A whole run of millrace-qcd, behind an interface that does not include Kokkos.
#pragma once

#include <cstdint>
#include <functional>
#include <millrace/loops/plan.hpp>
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
  /// The input fields. If a span is empty, its field is drawn at random from the seed.
  std::span<const std::byte> links, source;
  /// The run copies the fields into those of these spans that are not empty.
  std::span<std::byte> links_copy, source_copy, result_copy;
};

/// The shortest time among the repeats, and the transfers of one repeat.
struct Measurement {
  double seconds = 0;
  Statistics statistics;
};

struct Check {
  /// Rounding alone gives errors of about 1e-15.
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
  /// The timeline of the timed runs, which is empty unless the options ask for it.
  std::string trace;
};

/// Returns the host memory that the run needs for each site.
std::size_t host_bytes_per_site(const Experiment& experiment);

/// Times the Dslash and checks it. `progress` gets the fraction done. Kokkos must be initialised.
Outcome run_experiment(const Experiment& experiment, const std::function<void(double)>& progress);

}  // namespace millrace::qcd
