#pragma once

#include <functional>
#include <optional>

#include "support/aftermath.hpp"
#include "support/shaky_device.hpp"

namespace millrace::test {

/// Makes each allocation and each operation of a queue fail in turn, all on one executor.
class Injection {
 public:
  /// The first executor gets a shaky device, and is then given in place of all later ones.
  const detail::Context& executor_for(const detail::Context& made);

  /// Counts a call that does not go through the device.
  bool next_fails() { return shaky_ && (*shaky_)->next_fails(); }

  /// Each failure must leave old or right values, no work in flight, no memory taken, and an
  /// executor on which the next `attempt` succeeds. It uses `executor_for`, and new data each time.
  void fail_at_each_point(Failing how, const std::function<Aftermath()>& attempt);

 private:
  detail::Context executor_{};
  std::optional<ShakyDevice> shaky_;
};

}  // namespace millrace::test
