#pragma once

#include "common/command_line.hpp"
#include "common/team.hpp"

namespace millrace::apps {

/// `run_app` for a program that a launcher may start as several ranks. One of them prints a
/// failure, and all return its exit code.
int run_team_app(CLI::App& app, std::span<char* const> arguments,
                 const std::function<void(Team&, std::vector<std::string>)>& run);

}  // namespace millrace::apps
