// The entry points for a chain of loops: run it now, start it asynchronously, or plan it.
#include <millrace/loops/detail/launch/stage_list.hpp>

#include "loops/access_sets.hpp"
#include "loops/loop_sequence.hpp"
#include "profiling/kokkos_tools.hpp"
#include "runtime/executor_state.hpp"

namespace millrace::detail {
namespace {

/// The loops of a chain, made for one executor. It keeps alive everything that they refer to.
class BoundChain {
 public:
  BoundChain(const ExecutorContext& context, StageList factories)
      : context_(context), factories_(std::move(factories)) {
    run_recorded_loops("a chain");
    for (const auto& factory : factories_) {
      loops_.push_back(factory ? owned_.emplace_back(factory->loop(context)).get() : nullptr);
    }
  }

  [[nodiscard]] std::span<const Loop* const> loops() const { return loops_; }

  void run(const std::stop_token& stop) const {
    if (owned_.empty()) return;
    const ProfilingRegion region("chain", owned_.front()->label());
    LoopSequence(context_, loops_, RunMode::execute).run(stop);
    owned_.front()->instance().fence();
  }

  /// A host execution space without a back end cannot take launches from another thread.
  [[nodiscard]] bool needs_this_thread() const {
    if (owned_.empty()) return false;
    const AnyExecutionSpace instance = owned_.front()->instance();
    return instance.on_host && instance.backend == BackendKind::none;
  }

  [[nodiscard]] std::vector<Plan> plans() const {
    return owned_.empty() ? std::vector<Plan>()
                          : LoopSequence(context_, loops_, RunMode::dry_run).plans();
  }

 private:
  ExecutorContext context_;
  StageList factories_;
  std::vector<std::unique_ptr<const Loop>> owned_;
  std::vector<const Loop*> loops_;
};

}  // namespace

void run(const ExecutorContext& executor, const StageList& factories, const std::stop_token& stop) {
  const BoundChain chain(executor, factories);
  if (any_chain_pending()) wait_for_dependencies(&executor, chain.loops());
  executor.state->throw_deferred_error();
  chain.run(stop);
}

Token start(const ExecutorContext& executor, const StageList& factories, std::stop_token stop) {
  executor.state->throw_deferred_error();
  std::promise<void> at_once;
  try {
    // The token owns the chain, so that no View or executor is destroyed on the worker thread.
    auto chain = std::make_shared<const BoundChain>(executor, factories);
    // Inside a callback the chain runs at once: queued behind the caller's own, it would deadlock.
    if (!profiling_enabled() && !WorkScope::is_within(*executor.state) &&
        !chain->needs_this_thread()) {
      const auto work = [running = chain.get(), stop = std::move(stop)] { running->run(stop); };
      auto done = runtime().pending_chains.start(executor.state->async_worker(),
                                                 access_set_of(chain->loops()), work);
      return Token(std::move(done), std::move(chain), executor.state);
    }
    if (any_chain_pending()) wait_for_dependencies(&executor, chain->loops());
    chain->run(stop);
    at_once.set_value();
  } catch (...) {
    at_once.set_exception(std::current_exception());
  }
  return Token(at_once.get_future(), nullptr, executor.state);
}

std::vector<Plan> plan(const ExecutorContext& executor, const StageList& factories) {
  return BoundChain(executor, factories).plans();
}

}  // namespace millrace::detail
