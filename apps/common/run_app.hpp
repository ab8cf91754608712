#pragma once

/// \file
/// From the command line to the exit code.

#include <functional>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

#include "common/flags.hpp"

namespace millrace::apps {

/// Ends a run that has printed its result, but did not reach its tolerance.
class NotConverged : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Ends a run that a signal has stopped, and that has saved a checkpoint.
class Interrupted : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Parses the command line, and calls `run` with the program's name and the `--kokkos-` flags.
void parse_and_run(CLI::App& app, std::span<char* const> arguments,
                   const std::function<void(std::vector<std::string>)>& run);

/// Prints what that threw, after `prefix`. Returns the exit code: 0 for `--help`, 2 for a wrong
/// command line, 3 for `NotConverged`, 4 for `Interrupted`, and otherwise 1.
int explain(const CLI::App& app, const std::exception& error, std::string_view prefix = {});

/// Both of these. Returns the exit code.
int run_app(CLI::App& app, std::span<char* const> arguments,
            const std::function<void(std::vector<std::string>)>& run);

}  // namespace millrace::apps
