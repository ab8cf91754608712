#pragma once

#include <chrono>

#include "common/checkpoint_flags.hpp"
#include "common/checkpoint_format.hpp"
#include "common/signals.hpp"
#include "common/world.hpp"

namespace millrace::apps {

/// Saves a run. While it exists, SIGINT and SIGTERM wait for that. All but `stop` is collective.
class CheckpointWriter {
 public:
  /// `first_checksum` is that of the field with which the run began.
  CheckpointWriter(World& world, CheckpointFlags flags, std::string app,
                   std::uint32_t first_checksum);

  /// A signal to this rank requests it.
  [[nodiscard]] std::stop_token stop() const { return interrupt_.token(); }

  /// Whether the interval has passed since the last `save`, or a signal has come.
  [[nodiscard]] bool is_due();
  void save(const Plane& field, std::vector<Index> state);
  /// Throws `Interrupted` if any rank has had a signal. `saved` is such as "step 5".
  void end_if_interrupted(const std::string& saved);

 private:
  World* world_;
  CheckpointFlags flags_;
  CheckpointHeader header_;
  std::chrono::steady_clock::time_point saved_at_ = std::chrono::steady_clock::now();
  Interrupt interrupt_;
};

}  // namespace millrace::apps
