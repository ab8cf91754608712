// The flags that millrace-laplace and millrace-solve share.
#pragma once

#include <algorithm>
#include <array>
#include <millrace/solvers/options.hpp>
#include <optional>

#include "common/cli/flags.hpp"

namespace millrace::apps {

inline constexpr Index most_sweeps = Index{1} << 50U;

/// The names of the schedules, in the order of the enumerators of `Schedule`.
inline constexpr std::array schedule_names{"plain", "tiled", "tiled-norec", "async", "async-tiled"};

/// Returns the name of `choice`. `names` must be in the order of the enumerators.
template <class Enum, std::size_t Count>
const char* name_in(const std::array<const char*, Count>& names, Enum choice) {
  return names.at(static_cast<std::size_t>(choice));
}

inline const char* name_of(Schedule schedule) { return name_in(schedule_names, schedule); }

/// Adds a flag that takes one of `names`, and sets `choice` to the matching enumerator.
template <class Enum, std::size_t Count>
void add_choice(CLI::App& app, const std::string& flag, Enum& choice,
                const std::array<const char*, Count>& names, const std::string& help) {
  const std::vector<std::string> list(names.begin(), names.end());
  app.add_option_function<std::string>(
         flag,
         [&choice, list](const std::string& name) {
           choice = static_cast<Enum>(std::ranges::find(list, name) - list.begin());
         },
         help)
      ->option_text("NAME")
      ->check(CLI::IsMember(list));
}

void add_omega_flag(CLI::App& app, std::optional<double>& omega);

/// Adds `--max-sweeps` and `--schedule`.
void add_sweep_flags(CLI::App& app, SolveOptions& options);

}  // namespace millrace::apps
