// The entry points for a chain of loops: run it now, start it asynchronously, or plan it.
#include <millrace/pipeline/detail/chain.hpp>

#include "pipeline/claims.hpp"
#include "pipeline/itinerary.hpp"
#include "runtime/executor_state.hpp"
#include "runtime/tools.hpp"

namespace millrace::detail {
namespace {

/// The loops of a chain, made for one executor. It keeps alive everything that they refer to.
class BoundChain {
 public:
  BoundChain(const Context& context, Links factories)
      : context_(context), factories_(std::move(factories)) {
    for (const auto& factory : factories_) {
      loops_.push_back(factory ? owned_.emplace_back(factory->loop(context)).get() : nullptr);
    }
  }

  [[nodiscard]] std::span<const Loop* const> loops() const { return loops_; }

  void run(const std::stop_token& stop) const {
    if (owned_.empty()) return;
    const ToolRegion region("chain", owned_.front()->label());
    Itinerary(context_, loops_, Purpose::run).run(stop);
    owned_.front()->instance().fence();
  }

  /// A host execution space without a back end cannot take launches from another thread.
  [[nodiscard]] bool needs_this_thread() const {
    if (owned_.empty()) return false;
    const Instance instance = owned_.front()->instance();
    return instance.on_host && instance.backend == BackendKind::none;
  }

  [[nodiscard]] std::vector<Plan> plans() const {
    return owned_.empty() ? std::vector<Plan>()
                          : Itinerary(context_, loops_, Purpose::plan).plans();
  }

 private:
  Context context_;
  Links factories_;
  std::vector<std::unique_ptr<const Loop>> owned_;
  std::vector<const Loop*> loops_;
};

}  // namespace

void run(const Context& executor, const Links& factories, const std::stop_token& stop) {
  const BoundChain chain(executor, factories);
  if (anything_started()) wait_for_turn(&executor, chain.loops());
  executor.state->throw_kept_error();
  chain.run(stop);
}

Token start(const Context& executor, const Links& factories, std::stop_token stop) {
  executor.state->throw_kept_error();
  std::promise<void> at_once;
  try {
    // The token owns the chain, so that no View or executor is destroyed on the worker thread.
    auto chain = std::make_shared<const BoundChain>(executor, factories);
    // Inside a callback the chain runs at once: queued behind the caller's own, it would deadlock.
    if (!tool_listens() && !WorkScope::is_within(*executor.state) && !chain->needs_this_thread()) {
      const auto work = [running = chain.get(), stop = std::move(stop)] { running->run(stop); };
      auto done =
          runtime().pending_chains.start(executor.state->driver(), claims_of(chain->loops()), work);
      return Token(std::move(done), std::move(chain), executor.state);
    }
    if (anything_started()) wait_for_turn(&executor, chain->loops());
    chain->run(stop);
    at_once.set_value();
  } catch (...) {
    at_once.set_exception(std::current_exception());
  }
  return Token(at_once.get_future(), nullptr, executor.state);
}

std::vector<Plan> plan(const Context& executor, const Links& factories) {
  return BoundChain(executor, factories).plans();
}

}  // namespace millrace::detail
