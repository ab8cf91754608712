// Finds this process's control groups through /proc, and reads their limits and their use.
#include "backend/host/cgroup.hpp"

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <optional>
#include <sstream>
#include <string>
#include <vector>

namespace millrace::detail {
namespace {

using Path = std::filesystem::path;

constexpr double no_cgroup_limit = std::numeric_limits<double>::infinity();

/// A line of /proc/self/mountinfo.
struct Mount {
  /// The group that appears at `point`. In a container it need not be the topmost one.
  Path group;
  Path point;
  std::string type;
  std::string options;
};

/// The kernel writes a space, a tab, a new line or a backslash as three octal digits.
std::string without_octal_escapes(std::string text) {
  for (auto at = text.find('\\'); at != std::string::npos; at = text.find('\\', at + 1)) {
    int code = 0;
    std::istringstream(text.substr(at + 1, 3)) >> std::oct >> code;
    text.replace(at, 4, 1, static_cast<char>(code));
  }
  return text;
}

Mount mount_in(const std::string& line) {
  std::istringstream words(line);
  std::string skipped;
  std::string group;
  std::string point;
  words >> skipped >> skipped >> skipped >> group >> point;
  while (words && skipped != "-") words >> skipped;
  std::string type;
  std::string options;
  words >> type >> skipped >> options;
  return {without_octal_escapes(group), without_octal_escapes(point), type, options};
}

bool is_among_commas(const std::string& name, const std::string& list) {
  return ("," + list + ",").find("," + name + ",") != std::string::npos;
}

/// This process's group for a controller of version 1. The empty name stands for version 2.
std::optional<Path> own_cgroup(const Path& root, const std::string& controller) {
  std::ifstream file(root / "proc/self/cgroup");
  std::string number;
  std::string controllers;
  std::string group;
  while (std::getline(file, number, ':') && std::getline(file, controllers, ':') &&
         std::getline(file, group)) {
    if (is_among_commas(controller, controllers)) return group;
  }
  return std::nullopt;
}

/// The folders of this process's group for `controller`, and of its visible ancestors.
std::vector<Path> cgroup_folders(const Path& root, const std::string& controller) {
  std::vector<Path> folders;
  const std::optional<Path> own = own_cgroup(root, controller);
  if (!own) return folders;
  std::ifstream mounts(root / "proc/self/mountinfo");
  for (std::string line; std::getline(mounts, line);) {
    const Mount mount = mount_in(line);
    const bool has_controller =
        controller.empty() ? mount.type == "cgroup2"
                           : mount.type == "cgroup" && is_among_commas(controller, mount.options);
    const Path below = own->lexically_relative(mount.group);
    if (!has_controller || below.empty() || *below.begin() == "..") continue;
    folders.push_back(root / mount.point.relative_path());
    for (const Path& name : below) folders.push_back(folders.back() / name);
  }
  return folders;
}

/// Reads a limit. The kernel writes "max" or -1 where there is none.
double next_limit(std::istream&& file) {  // NOLINT(*-rvalue-reference-param-not-moved)
  double value = 0;
  return file >> value && value >= 0 ? value : no_cgroup_limit;
}

/// The sum of the numbers that follow `keys` at the starts of lines, unless a key is missing.
std::optional<double> sum_of_entries(const Path& path, std::initializer_list<std::string> keys) {
  std::ifstream file(path);
  double sum = 0;
  std::size_t missing = keys.size();
  for (std::string key, rest; missing > 0 && file >> key && std::getline(file, rest);) {
    if (std::ranges::find(keys, key) == keys.end()) continue;
    sum += std::strtod(rest.c_str(), nullptr);
    --missing;
  }
  return missing == 0 ? std::optional(sum) : std::nullopt;
}

/// What the group and its descendants use, without the file cache. Shared memory cannot be dropped,
/// and the kernel does not count it in these entries.
double unreclaimable_bytes(const MemoryCgroup& group) {
  const bool is_old = group.version == 1;
  double used = 0;
  std::ifstream(group.folder / (is_old ? "memory.usage_in_bytes" : "memory.current")) >> used;
  const std::string prefix = is_old ? "total_" : "";
  const auto cache = sum_of_entries(group.folder / "memory.stat",
                                    {prefix + "active_file", prefix + "inactive_file"});
  return std::max(0.0, used - cache.value_or(0));
}

/// `quota` and `period` may be one file, in which they follow each other.
double cores_of_quota(std::istream& quota, std::istream& period) {
  double allowed = 0;
  double each = 0;
  return quota >> allowed && period >> each && allowed > 0 && each > 0 ? allowed / each
                                                                       : no_cgroup_limit;
}

}  // namespace

CgroupLimits read_cgroup_limits(const Path& root) {
  CgroupLimits limits;
  const auto lower = [](double& limit, double value) { limit = std::min(limit, value); };
  const auto add_group = [&](const Path& folder, double limit, int version) {
    // Version 1 writes about 2^63 for no limit. A group with its parent's limit has no less left.
    auto& groups = limits.memory_groups;
    if (limit >= 0x1p62 || (!groups.empty() && groups.back().limit_bytes == limit)) return;
    groups.push_back({folder, limit, version});
    lower(limits.memory_bytes, limit);
  };
  for (const Path& folder : cgroup_folders(root, "")) {
    add_group(folder, next_limit(std::ifstream(folder / "memory.max")), 2);
    std::ifstream both(folder / "cpu.max");
    lower(limits.cores, cores_of_quota(both, both));
  }
  for (const Path& folder : cgroup_folders(root, "memory")) {
    // This limit also covers the ancestors that a container cannot see.
    const auto inherited = sum_of_entries(folder / "memory.stat", {"hierarchical_memory_limit"});
    const double own = next_limit(std::ifstream(folder / "memory.limit_in_bytes"));
    add_group(folder, std::min(own, inherited.value_or(own)), 1);
  }
  for (const Path& folder : cgroup_folders(root, "cpu")) {
    std::ifstream quota(folder / "cpu.cfs_quota_us");
    std::ifstream period(folder / "cpu.cfs_period_us");
    lower(limits.cores, cores_of_quota(quota, period));
  }
  return limits;
}

double read_available_bytes(const Path& root, const CgroupLimits& limits) {
  double least = no_cgroup_limit;
  const auto lower = [&](double left, double size) {
    least = std::min(least, left - std::min(size / 32, 0x1p31));
  };
  const Path system = root / "proc/meminfo";
  if (const auto kib = sum_of_entries(system, {"MemAvailable:"}))
    lower(*kib * 1024, sum_of_entries(system, {"MemTotal:"}).value_or(0) * 1024);
  for (const MemoryCgroup& group : limits.memory_groups)
    lower(group.limit_bytes - unreclaimable_bytes(group), group.limit_bytes);
  return std::max(0.0, least);
}

const CgroupLimits& cgroup_limits() {
  static const CgroupLimits limits = read_cgroup_limits("/");
  return limits;
}

}  // namespace millrace::detail
