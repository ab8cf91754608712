// Finds this process's control groups through /proc, and reads their limits.
#include "backend/host/cgroup.hpp"

#include <algorithm>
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

/// This limit of version 1 also covers the ancestors that a container cannot see.
double hierarchical_memory_limit(const Path& folder) {
  std::ifstream file(folder / "memory.stat");
  std::string word;
  while (file && word != "hierarchical_memory_limit") file >> word;
  return next_limit(std::move(file));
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
  for (const Path& folder : cgroup_folders(root, "")) {
    lower(limits.memory_bytes, next_limit(std::ifstream(folder / "memory.max")));
    std::ifstream both(folder / "cpu.max");
    lower(limits.cores, cores_of_quota(both, both));
  }
  for (const Path& folder : cgroup_folders(root, "memory")) {
    lower(limits.memory_bytes, next_limit(std::ifstream(folder / "memory.limit_in_bytes")));
    lower(limits.memory_bytes, hierarchical_memory_limit(folder));
  }
  for (const Path& folder : cgroup_folders(root, "cpu")) {
    std::ifstream quota(folder / "cpu.cfs_quota_us");
    std::ifstream period(folder / "cpu.cfs_period_us");
    lower(limits.cores, cores_of_quota(quota, period));
  }
  return limits;
}

const CgroupLimits& cgroup_limits() {
  static const CgroupLimits limits = read_cgroup_limits("/");
  return limits;
}

}  // namespace millrace::detail
