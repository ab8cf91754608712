// Times the streamed and the plain Dslash, and then runs the checks.
#include "qcd/experiment.hpp"

#include <algorithm>
#include <cstring>
#include <limits>
#include <sstream>

#include "qcd/checks.hpp"
#include "qcd/dslash.hpp"
#include "qcd/random.hpp"

namespace millrace::qcd {
namespace {

void load_inputs(const Experiment& experiment, const Operands& operands) {
  const auto load = [](void* field, std::span<const std::byte> bytes) {
    if (!bytes.empty()) std::memcpy(field, bytes.data(), bytes.size());
    return !bytes.empty();
  };
  if (!load(operands.links.data(), experiment.links)) randomise(operands.links, experiment.seed);
  if (!load(operands.source.data(), experiment.source)) {
    randomise(operands.source, experiment.seed, RandomStream::source);
  }
}

void save_copies(const Experiment& experiment, const Operands& operands) {
  const auto save = [](const void* field, std::span<std::byte> bytes) {
    if (!bytes.empty()) std::memcpy(bytes.data(), field, bytes.size());
  };
  save(operands.links.data(), experiment.links_copy);
  save(operands.source.data(), experiment.source_copy);
  save(operands.result.data(), experiment.result_copy);
}

PlainDslash allocate_plain(const Operands& operands, Staging staging) {
  try {
    return PlainDslash(operands, staging);
  } catch (const std::exception& error) {
    throw std::runtime_error(
        std::string("the fields of the plain version do not fit; --no-plain skips it. ") +
        error.what());
  }
}

}  // namespace

std::size_t host_bytes_per_site(const Experiment& experiment) {
  const bool plain_copies_on_host =
      experiment.with_plain && experiment.options.staging == Staging::always &&
      std::is_same_v<Kokkos::DefaultExecutionSpace::memory_space, Kokkos::HostSpace>;
  return links_bytes + (4 * spinor_bytes) +
         (plain_copies_on_host ? links_bytes + (2 * spinor_bytes) : 0);
}

Outcome run_experiment(const Experiment& experiment, const std::function<void(double)>& progress) {
  const double steps = ((experiment.with_plain ? 2.0 : 1.0) * experiment.repeats) + 3;
  double done = 0;
  const auto shortest_time = [&](const std::function<void()>& apply) {
    double shortest = std::numeric_limits<double>::infinity();
    for (int repeat = 0; repeat < experiment.repeats; ++repeat) {
      const Kokkos::Timer timer;
      apply();
      shortest = std::min(shortest, timer.seconds());
      progress(++done / steps);
    }
    return shortest;
  };

  progress(0);
  const Executor exec(experiment.options);
  const Operands operands = make_operands(experiment.lattice, experiment.pinned);
  Outcome outcome;
  outcome.plan = plan_dslash(exec, operands);
  load_inputs(experiment, operands);

  outcome.streamed.seconds = shortest_time([&] {
    exec.reset_statistics();
    stream_dslash(exec, operands);
  });
  outcome.streamed.statistics = exec.statistics();
  if (experiment.options.trace) {
    std::ostringstream trace;
    exec.write_trace(trace);
    outcome.trace = trace.str();
  }
  save_copies(experiment, operands);

  const Operands spare{operands.links,
                       make_field<Spinor>("spare source", experiment.lattice, experiment.pinned),
                       make_field<Spinor>("spare result", experiment.lattice, experiment.pinned)};
  const Checks checks(exec, operands, spare, experiment.seed);
  if (experiment.with_plain) {
    const PlainDslash plain =
        allocate_plain({operands.links, operands.source, spare.result}, experiment.options.staging);
    outcome.plain = {shortest_time([&] { plain.apply(); }), plain.statistics()};
    outcome.checks.push_back({"plain", "same as plain Kokkos", checks.difference()});
  }
  // The last two checks overwrite the links, so the order matters.
  const auto record = [&](const char* key, const char* name, double error) {
    outcome.checks.push_back({key, name, error});
    progress(++done / steps);
  };
  record("gamma5_hermiticity", "gamma-5 hermiticity", checks.gamma5_hermiticity());
  record("gauge_covariance", "gauge covariance", checks.gauge_covariance());
  record("free_field", "free field", checks.free_field());
  return outcome;
}

}  // namespace millrace::qcd
