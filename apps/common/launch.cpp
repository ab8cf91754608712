#include "common/launch.hpp"

#include <fmt/format.h>

#include <cstdlib>
#include <millrace/core/error.hpp>
#include <optional>
#include <string>
#include <string_view>

namespace millrace::apps {
namespace {

struct Launch {
  long rank = 0;
  /// Some launchers tell it only to MPI.
  std::optional<long> size = 1;
};

std::string_view variable(const char* name) {
  const char* value = std::getenv(name);  // NOLINT(concurrency-mt-unsafe)
  return value == nullptr ? "" : value;
}

std::optional<long> number_in(const char* name) {
  const std::string value(variable(name));
  if (value.empty()) return std::nullopt;
  return std::strtol(value.c_str(), nullptr, 10);
}

/// The number of ranks, if Slurm has started them. Where it has started the daemons of a PMIx
/// launcher, the ranks inherit a count of those.
std::optional<long> size_from_slurm() {
  const std::string_view job = variable("PMIX_NAMESPACE");
  if (!job.empty() && !job.starts_with("slurm.")) return std::nullopt;
  return number_in("SLURM_STEP_NUM_TASKS");
}

/// What a launcher says of this process: Open MPI's, one with PMI or PMIx, PALS, or Slurm.
Launch launch_in_environment() {
  if (const auto rank = number_in("OMPI_COMM_WORLD_RANK")) {
    return {*rank, number_in("OMPI_COMM_WORLD_SIZE")};
  }
  for (const char* name : {"PMI_RANK", "PMIX_RANK", "PALS_RANKID"}) {
    if (const auto rank = number_in(name)) {
      const auto size = number_in("PMI_SIZE");
      return {*rank, size ? size : size_from_slurm()};
    }
  }
  // A batch script has this variable too, but is no step with tasks.
  const auto size = size_from_slurm();
  return size ? Launch{number_in("SLURM_PROCID").value_or(0), size} : Launch{};
}

/// Ranks with other flags would wait for each other in different places.
void require_same_flags(World& world, const CLI::App& app) {
  for (const CLI::Option* flag : app.get_options()) {
    const std::string name = flag->get_name();
    const std::string own = fmt::format("{}:{}", flag->count(), fmt::join(flag->results(), " "));
    if (name != "--memory-limit" && world.broadcast(own) != own) {
      throw std::runtime_error(name + " differs from that of rank 0; only --memory-limit may");
    }
  }
}

}  // namespace

int run_on_ranks(CLI::App& app, std::span<char* const> arguments,
                 const std::function<void(World&, std::vector<std::string>)>& run) {
  const Launch launch = launch_in_environment();
  World world(launch.size != 1);
  if (world.size() < launch.size.value_or(launch.rank + 1)) {
    // The first rank that knows says why. If the others failed too, the launcher might end it
    // before.
    if (launch.rank != (launch.size ? 0 : world.size())) return 0;
    fmt::print(stderr,
               "{}: cannot run as {} ranks, as it was built without this launcher's MPI; build it "
               "with that MPI, or start a single process\n",
               app.get_name(), launch.size ? std::to_string(*launch.size) : "several");
    return 1;
  }
  try {
    parse_and_run(app, arguments, [&](std::vector<std::string> kokkos_arguments) {
      require_same_flags(world, app);
      run(world, std::move(kokkos_arguments));
    });
    world.agree();
    return 0;
  } catch (const std::exception& error) {
    return world.fail(dynamic_cast<const RankError*>(&error) != nullptr, [&] {
      return explain(app, error, world.leads() ? "" : fmt::format("rank {}: ", world.rank()));
    });
  }
}

}  // namespace millrace::apps
