#pragma once

/// \file
/// Which stages of a chain run together.

#include <span>
#include <vector>

#include "pipeline/job.hpp"

namespace millrace::detail {

/// Stages that run as one job.
struct Pass {
  enum class Mode : std::uint8_t {
    /// One stage, as one Kokkos call.
    direct,
    /// Several, in chunks that stay in a CPU's cache.
    sweep,
    stream,
  };

  Mode mode;
  Interval stages;
};

struct Passes {
  std::vector<Pass> list;
  /// The scratch that several passes share, which stays on the device as a whole.
  Index held_bytes = 0;
};

/// Makes each pass as long as fits the memory limit. None goes on into a stage that `begins` one.
/// It marks the uses of shared scratch as `held`.
/// \throws MemoryLimitError
Passes divide(const Context& context, const Instance& instance, std::span<Stage> stages,
              const std::vector<bool>& begins);

/// `options` with the limit that `held_bytes` leave to each pass.
Options beside(Index held_bytes, Options options);

/// Whether the stage has iterations, and a window that must be streamed.
bool streams(const Context& context, const Stage& stage);

}  // namespace millrace::detail
