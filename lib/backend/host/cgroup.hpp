// The memory and CPU limits that a container or batch system sets through Linux control groups.
#pragma once

#include <filesystem>
#include <limits>
#include <vector>

namespace millrace::detail {

/// A control group that limits memory.
struct MemoryCgroup {
  std::filesystem::path folder;
  double limit_bytes = 0;
  int version = 2;
};

/// Infinity stands for no limit.
struct CgroupLimits {
  double memory_bytes = std::numeric_limits<double>::infinity();
  /// The CPU seconds allowed in each second, which need not be a whole number.
  double cores = std::numeric_limits<double>::infinity();
  std::vector<MemoryCgroup> memory_groups;
};

/// The tightest limits of this process's control groups and their ancestors, in versions 1 and 2.
/// `root` is the folder that has `proc` and the mounts. What cannot be read sets no limit.
CgroupLimits read_cgroup_limits(const std::filesystem::path& root);

/// The least memory that is now left in the system and in any of the groups. File cache counts as
/// left, since Linux drops it before it kills a process. Each keeps 1/32 of its size in reserve,
/// but at most 2 GiB. Returns infinity if neither the system nor a group sets a limit.
double read_available_bytes(const std::filesystem::path& root, const CgroupLimits& limits);

/// The limits of the running system, as they were at the first call.
const CgroupLimits& cgroup_limits();

}  // namespace millrace::detail
