// Detects an MPI launcher from the environment, and runs an app on the ranks that it started.
#include "common/mpi/mpi_main.hpp"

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
  /// Empty if the launcher tells the number of ranks only to MPI.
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

/// Returns the number of ranks if Slurm has started them. If Slurm has only started the daemons of
/// a PMIx launcher, the ranks inherit the number of daemons, which is ignored.
std::optional<long> size_from_slurm() {
  const std::string_view job = variable("PMIX_NAMESPACE");
  if (!job.empty() && !job.starts_with("slurm.")) return std::nullopt;
  return number_in("SLURM_STEP_NUM_TASKS");
}

/// Reads this process's rank from the variables of Open MPI, PMI, PMIx, PALS or Slurm.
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
  // A batch script has SLURM_PROCID too, but no SLURM_STEP_NUM_TASKS.
  const auto size = size_from_slurm();
  return size ? Launch{number_in("SLURM_PROCID").value_or(0), size} : Launch{};
}

/// Ranks with different flags would make different collective calls, and deadlock.
void require_same_flags(MpiSession& mpi, const CLI::App& app) {
  for (const CLI::Option* flag : app.get_options()) {
    const std::string name = flag->get_name();
    const std::string own = fmt::format("{}:{}", flag->count(), fmt::join(flag->results(), " "));
    if (name != "--memory-limit" && mpi.broadcast(own) != own) {
      throw std::runtime_error(name + " differs from that of rank 0; only --memory-limit may");
    }
  }
}

}  // namespace

int run_on_ranks(CLI::App& app, std::span<char* const> arguments,
                 const std::function<void(MpiSession&, std::vector<std::string>)>& run) {
  const Launch launch = launch_in_environment();
  MpiSession mpi(launch.size != 1);
  if (mpi.size() < launch.size.value_or(launch.rank + 1)) {
    // Only the first rank that can detect the mismatch reports it. The others exit with 0, or else
    // the launcher might kill that rank before it has printed.
    if (launch.rank != (launch.size ? 0 : mpi.size())) return 0;
    fmt::print(stderr,
               "{}: cannot run as {} ranks, as it was built without this launcher's MPI; build it "
               "with that MPI, or start a single process\n",
               app.get_name(), launch.size ? std::to_string(*launch.size) : "several");
    return 1;
  }
  try {
    parse_and_run(app, arguments, [&](std::vector<std::string> kokkos_arguments) {
      require_same_flags(mpi, app);
      run(mpi, std::move(kokkos_arguments));
    });
    mpi.check_errors();
    return 0;
  } catch (const std::exception& error) {
    return mpi.report_failure(dynamic_cast<const RankError*>(&error) != nullptr, [&] {
      return print_error(app, error, mpi.is_root() ? "" : fmt::format("rank {}: ", mpi.rank()));
    });
  }
}

}  // namespace millrace::apps
