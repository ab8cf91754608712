#include "common/launch.hpp"

#include <fmt/format.h>

#include <cstdlib>
#include <millrace/core/error.hpp>

namespace millrace::apps {
namespace {

struct Launch {
  long rank = 0;
  long size = 1;
};

/// What Open MPI's launcher, MPICH's or Slurm's says of this process.
Launch launch_in_environment() {
  for (const auto& [rank_name, size_name] :
       {std::pair{"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"},
        std::pair{"PMI_RANK", "PMI_SIZE"}, std::pair{"PMIX_RANK", "SLURM_STEP_NUM_TASKS"}}) {
    const char* rank = std::getenv(rank_name);  // NOLINT(concurrency-mt-unsafe)
    const char* size = std::getenv(size_name);  // NOLINT(concurrency-mt-unsafe)
    if (rank != nullptr && size != nullptr) {
      return {std::strtol(rank, nullptr, 10), std::strtol(size, nullptr, 10)};
    }
  }
  return {};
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
  World world(launch.size > 1);
  if (world.size() < launch.size) {
    // If the others failed too, the launcher might end the first before it has said why.
    if (launch.rank != 0) return 0;
    fmt::print(stderr, "{}: cannot run as {} ranks, as it was built without this launcher's MPI\n",
               app.get_name(), launch.size);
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
