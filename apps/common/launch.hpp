#pragma once

#include "common/run_app.hpp"
#include "common/world.hpp"

namespace millrace::apps {

/// `run_app` for a program that a launcher may start as several ranks. One of them prints a
/// failure, and all return its exit code.
int run_on_ranks(CLI::App& app, std::span<char* const> arguments,
                 const std::function<void(World&, std::vector<std::string>)>& run);

}  // namespace millrace::apps
