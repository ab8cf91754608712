#pragma once

/// \file
/// A chain as the engine sees it.

#include <memory>
#include <millrace/pipeline/detail/loop.hpp>
#include <millrace/runtime/token.hpp>
#include <stop_token>
#include <vector>

namespace millrace::detail {

/// One stage of a chain, with all that it refers to.
class LoopMaker {
 public:
  virtual ~LoopMaker() = default;
  /// A count becomes a policy only when its executor is known. The maker must outlive the loop.
  [[nodiscard]] virtual std::unique_ptr<const Loop> loop(const Context& executor) const = 0;
};

/// The stages of a chain. Null is a barrier.
using Links = std::vector<std::shared_ptr<const LoopMaker>>;

void run(const Context& executor, const Links& links, const std::stop_token& stop);

/// Hands the chain to the executor's own thread, which runs its chains in order.
[[nodiscard]] Token start(const Context& executor, const Links& links, std::stop_token stop);

[[nodiscard]] std::vector<Plan> plan(const Context& executor, const Links& links);

}  // namespace millrace::detail
