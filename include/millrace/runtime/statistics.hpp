#pragma once

/// \file
/// The counters that an executor keeps.

#include <cstddef>

namespace millrace {

/// What an executor's streamed loops, regions and updates have done. Loops in place add nothing.
struct Statistics {
  /// Bytes of data sent to the device.
  std::size_t bytes_to_device = 0;
  /// Bytes of data sent back to the host.
  std::size_t bytes_from_device = 0;
  /// The most device memory that one loop used. Mapped data is counted apart, by `report`.
  std::size_t peak_bytes = 0;
  /// The bytes, of both directions, that host threads copied through the pinned ring.
  std::size_t bytes_staged = 0;
  /// The number of copies between host and device.
  std::size_t transfers = 0;
  std::size_t chunks = 0;
  std::size_t loops = 0;
};

}  // namespace millrace
