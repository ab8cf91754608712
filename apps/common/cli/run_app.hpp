// The entry point of an app, from the command line to the exit code.
#pragma once

#include <functional>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

#include "common/cli/flags.hpp"

namespace millrace::apps {

/// Ends a run that has printed its result, but did not reach its tolerance.
class NotConverged : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Ends a run that has saved a checkpoint because it received a signal.
class Interrupted : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Parses the command line, and calls `run` with the program's name and the `--kokkos-` flags.
void parse_and_run(CLI::App& app, std::span<char* const> arguments,
                   const std::function<void(std::vector<std::string>)>& run);

/// Prints `error` after `prefix`, and returns the exit code: 0 for `--help`, 2 for a wrong command
/// line, 3 for `NotConverged`, 4 for `Interrupted`, and otherwise 1.
int print_error(const CLI::App& app, const std::exception& error, std::string_view prefix = {});

/// Calls `parse_and_run`, and `print_error` if that throws. Returns the exit code.
int run_app(CLI::App& app, std::span<char* const> arguments,
            const std::function<void(std::vector<std::string>)>& run);

}  // namespace millrace::apps
