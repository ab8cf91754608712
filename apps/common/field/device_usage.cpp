// Combines the ranks' executor statistics, and describes them for a report.
#include "common/field/device_usage.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "common/cli/kokkos_scope.hpp"

namespace millrace::apps {

DeviceUsage DeviceUsage::gather(MpiSession& mpi, bool streamed, const Statistics& statistics) {
  DeviceUsage usage{.ranks = mpi.size(), .streamed = mpi.any(streamed)};
  for (const Statistics& each : mpi.gather(statistics)) {
    usage.peak_bytes = std::max(usage.peak_bytes, each.peak_bytes);
    usage.bytes_to_device += each.bytes_to_device;
    usage.bytes_from_device += each.bytes_from_device;
  }
  return usage;
}

std::string DeviceUsage::space_description() const {
  return ranks == 1 ? space_name() : fmt::format("{} ranks of {}", ranks, space_name());
}

std::string DeviceUsage::memory_line() const {
  if (peak_bytes == 0) return "in place, with no device memory\n";
  return fmt::format("{}, with a peak of {} bytes of device memory{}\n",
                     streamed ? "streamed" : "resident", peak_bytes, ranks > 1 ? " a rank" : "");
}

}  // namespace millrace::apps
