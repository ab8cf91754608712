// The memory and CPU limits that a container or batch system sets through Linux control groups.
#pragma once

#include <filesystem>
#include <limits>

namespace millrace::detail {

/// Infinity stands for no limit.
struct CgroupLimits {
  double memory_bytes = std::numeric_limits<double>::infinity();
  /// The CPU seconds allowed in each second, which need not be a whole number.
  double cores = std::numeric_limits<double>::infinity();
};

/// The tightest limits of this process's control groups and their ancestors, in versions 1 and 2.
/// `root` is the folder that has `proc` and the mounts. What cannot be read sets no limit.
CgroupLimits read_cgroup_limits(const std::filesystem::path& root);

/// The limits of the running system, as they were at the first call.
const CgroupLimits& cgroup_limits();

}  // namespace millrace::detail
