// Where a chain enters the engine.

#include <millrace/pipeline/detail/chain.hpp>

#include "pipeline/claims.hpp"
#include "pipeline/itinerary.hpp"
#include "runtime/executor_state.hpp"
#include "runtime/tools.hpp"

namespace millrace::detail {
namespace {

/// The loops of a chain on one executor, with all that they need.
class Bound {
 public:
  Bound(const Context& context, Links links) : context_(context), links_(std::move(links)) {
    for (const auto& link : links_) {
      loops_.push_back(link ? owned_.emplace_back(link->loop(context)).get() : nullptr);
    }
  }

  [[nodiscard]] std::span<const Loop* const> loops() const { return loops_; }

  void run(const std::stop_token& stop) const {
    if (owned_.empty()) return;
    const ToolRegion region("chain", owned_.front()->label());
    Itinerary(context_, loops_, Purpose::run).run(stop);
    owned_.front()->instance().fence();
  }

  /// Of the host's spaces, only those with a back end take launches from another thread.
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
  Links links_;
  std::vector<std::unique_ptr<const Loop>> owned_;
  std::vector<const Loop*> loops_;
};

}  // namespace

void run(const Context& executor, const Links& links, const std::stop_token& stop) {
  const Bound chain(executor, links);
  if (anything_started()) wait_for_turn(&executor, chain.loops());
  executor.state->throw_kept_error();
  chain.run(stop);
}

Token start(const Context& executor, const Links& links, std::stop_token stop) {
  executor.state->throw_kept_error();
  std::promise<void> at_once;
  try {
    // The token owns it, so that no View and no executor ends on the driver's thread.
    auto chain = std::make_shared<const Bound>(executor, links);
    // A callback that waited for a chain behind its own would never return.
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

std::vector<Plan> plan(const Context& executor, const Links& links) {
  return Bound(executor, links).plans();
}

}  // namespace millrace::detail
