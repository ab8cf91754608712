// The entry point of an app that an MPI launcher may start as several ranks.
#pragma once

#include "common/cli/run_app.hpp"
#include "common/mpi/mpi_session.hpp"

namespace millrace::apps {

/// Like `run_app`, but one rank prints an error, and all ranks return its exit code.
int run_on_ranks(CLI::App& app, std::span<char* const> arguments,
                 const std::function<void(MpiSession&, std::vector<std::string>)>& run);

}  // namespace millrace::apps
