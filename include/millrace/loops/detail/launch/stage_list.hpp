#pragma once

/// \file
/// The type-erased form of a chain, and the engine's functions that run, start and plan one.

#include <memory>
#include <millrace/loops/detail/launch/loop.hpp>
#include <millrace/runtime/token.hpp>
#include <stop_token>
#include <vector>

namespace millrace::detail {

/// Owns the range, the body and the results of one stage of a chain.
class LoopFactory {
 public:
  virtual ~LoopFactory() = default;
  /// Makes the stage's loop, which this factory must outlive. It needs the executor because a plain
  /// count runs on the executor's instance.
  [[nodiscard]] virtual std::unique_ptr<const Loop> loop(const ExecutorContext& executor) const = 0;
};

/// The stages of a chain. A null entry is a barrier.
using StageList = std::vector<std::shared_ptr<const LoopFactory>>;

/// Runs the chain on the calling thread, and returns when its work is done.
void run(const ExecutorContext& executor, const StageList& factories, const std::stop_token& stop);

/// Enqueues the chain on the executor's worker thread, which runs its chains in order.
[[nodiscard]] Token start(const ExecutorContext& executor, const StageList& factories,
                          std::stop_token stop);

/// Returns one plan for each group of fused stages.
[[nodiscard]] std::vector<Plan> plan(const ExecutorContext& executor, const StageList& factories);

}  // namespace millrace::detail
