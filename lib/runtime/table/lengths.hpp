#pragma once

#include <span>
#include <vector>

#include "runtime/table/attach.hpp"

namespace millrace::detail {

/// The words of a reshaped struct that its mapper takes lengths from, among those where
/// `on_device`, the device's bytes of it, differ from the host's.
///
/// A length may be any expression, so it tries each such word on a copy of the struct.
std::vector<Interval> stale_lengths(const Reshaped& reshaped, std::span<const std::byte> on_device);

}  // namespace millrace::detail
