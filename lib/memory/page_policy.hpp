// Decides how much of each address range stays on the device.
#pragma once

#include <millrace/core/index.hpp>
#include <span>
#include <vector>

namespace millrace::detail {

struct PageClaim {
  Index bytes = 0;
  Index resident_bytes = 0;
  /// The link traffic that each spilled byte of the range has recently cost, or would have.
  double cost = 0;
};

/// Shares `room` bytes among the ranges, and returns the resident bytes of each.
///
/// A time step sweeps all arrays in turn, so evicting the least recently used page would miss every
/// time. Instead the costliest ranges stay, and a resident page gives way only to one that is
/// clearly costlier. Among equals, the earlier range stays.
std::vector<Index> share_device(std::span<const PageClaim> claims, Index room);

}  // namespace millrace::detail
