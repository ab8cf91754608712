#pragma once

/// \file
/// The settings of an executor, and those of a single loop.

#include <cstddef>
#include <cstdint>
#include <functional>
#include <millrace/core/index.hpp>
#include <string_view>

namespace millrace {

/// When data is copied into separate buffers.
enum class Staging : std::uint8_t {
  automatic,  ///< As MILLRACE_STAGING says, or as needed if that is not set.
  always,     ///< On the host too, so that a machine without a GPU finds a wrong window.
  as_needed,  ///< Only when the data is not in the execution space's own memory.
};

/// How far a loop has come, in iterations.
struct Progress {
  std::string_view label;
  Index done = 0;
  Index total = 0;
};

/// The settings of an executor. Zero leaves a number to the environment, and then to the planner.
struct Options {
  /// The most bytes of device memory that a loop may use.
  std::size_t memory_limit = 0;
  /// The iterations in a chunk, along the loop index that is split.
  Index chunk = 0;
  /// How many chunks of an array the device holds at once.
  int buffers = 0;
  Staging staging = Staging::automatic;
  /// Whether to record a timeline for `Executor::write_trace`.
  bool trace = false;
  /// Called by the thread that runs the loop, as chunks complete. It may throw to end the loop.
  std::function<void(const Progress&)> progress = nullptr;
};

/// The settings that one loop may override. Zero keeps the executor's setting.
struct LoopOptions {
  std::size_t memory_limit = 0;
  Index chunk = 0;
  int buffers = 0;
};

}  // namespace millrace
