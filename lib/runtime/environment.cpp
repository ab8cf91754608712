// Parses the MILLRACE_ environment variables.
#include "runtime/environment.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <charconv>
#include <filesystem>
#include <millrace/core/error.hpp>
#include <millrace/runtime/detail/parse_size.hpp>

namespace millrace::detail {
namespace {

std::optional<int> parse_buffers(const std::string& text) {
  int count = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), count);
  if (error != std::errc{} || *end != '\0' || count < 1) return std::nullopt;
  return count;
}

std::optional<Staging> parse_staging(const std::string& text) {
  if (text == "always") return Staging::always;
  if (text == "as_needed") return Staging::as_needed;
  if (text == "automatic") return Staging::automatic;
  return std::nullopt;
}

/// Replaces %p by the process id, and adds the MPI rank, as ids may repeat on different nodes.
std::string trace_file_of(const std::function<std::string(const char*)>& value_of) {
  std::string name = value_of("MILLRACE_TRACE");
  if (name.empty()) return name;
  for (auto at = name.find("%p"); at != std::string::npos; at = name.find("%p")) {
    name.replace(at, 2, std::to_string(getpid()));
  }
  for (const char* variable :
       {"OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK", "PALS_RANKID", "SLURM_PROCID"}) {
    const std::string rank = value_of(variable);
    if (rank.empty()) continue;
    const std::string extension = std::filesystem::path(name).extension();
    return name.insert(name.size() - extension.size(), "." + rank);
  }
  return name;
}

}  // namespace

Options Environment::apply_defaults(Options options) const {
  if (options.memory_limit == 0) options.memory_limit = memory_limit;
  if (options.buffers == 0) options.buffers = buffers;
  if (options.staging == Staging::automatic) options.staging = staging;
  return options;
}

Environment parse_environment(const std::function<std::string(const char*)>& value_of) {
  const auto read = [&](auto& value, const char* name, const auto& parse, const char* wanted) {
    const std::string text = value_of(name);
    if (text.empty()) return;
    const auto parsed = parse(text);
    if (!parsed) {
      throw ArgumentError(
          fmt::format("the environment variable {} is \"{}\"; give {}", name, text, wanted));
    }
    value = *parsed;
  };
  Environment found{.trace_file = trace_file_of(value_of)};
  read(found.memory_limit, "MILLRACE_MEMORY_LIMIT", parse_size, "a size such as 64MiB");
  read(found.device_budget, "MILLRACE_DEVICE_BUDGET", parse_size, "a size such as 8GiB");
  read(found.buffers, "MILLRACE_BUFFERS", parse_buffers, "a whole number of at least 1");
  read(found.staging, "MILLRACE_STAGING", parse_staging, "always, as_needed or automatic");
  return found;
}

}  // namespace millrace::detail
