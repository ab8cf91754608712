// Finds which members of a struct are the lengths of its arrays.
#pragma once

#include <span>
#include <vector>

#include "runtime/table/attach.hpp"

namespace millrace::detail {

/// Returns the 4-byte words of a struct that its mapper computes lengths from, and in which the
/// struct's device bytes, `on_device`, differ from the host's. A length may be any expression, so
/// each differing word is tried on a copy of the struct.
std::vector<Interval> stale_lengths(const Reshaped& reshaped, std::span<const std::byte> on_device);

}  // namespace millrace::detail
