// Where a grid solver ran, and how much device memory and traffic it needed over all ranks.
#pragma once

#include <millrace/runtime/statistics.hpp>
#include <string>

#include "common/mpi/mpi_session.hpp"

namespace millrace::apps {

struct DeviceUsage {
  int ranks = 1;
  /// Whether any rank streamed its rows through the device.
  bool streamed = false;
  /// The largest peak of any rank.
  std::size_t peak_bytes = 0;
  /// Totals over the ranks.
  std::size_t bytes_to_device = 0;
  std::size_t bytes_from_device = 0;

  /// Combines the figures that each rank passes. This call is collective.
  static DeviceUsage gather(MpiSession& mpi, bool streamed, const Statistics& statistics);

  /// Returns a text such as "3 ranks of Cuda".
  [[nodiscard]] std::string space_description() const;
  /// Returns the report's line on device memory.
  [[nodiscard]] std::string memory_line() const;
};

}  // namespace millrace::apps
