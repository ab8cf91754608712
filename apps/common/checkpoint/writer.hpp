// Writes the checkpoints of a run, at intervals and when a signal asks the run to stop.
#pragma once

#include <chrono>

#include "common/checkpoint/format.hpp"
#include "common/cli/checkpoint_flags.hpp"
#include "common/cli/signals.hpp"
#include "common/mpi/mpi_session.hpp"

namespace millrace::apps {

/// While a writer exists, SIGINT and SIGTERM do not end the process, but make a checkpoint due. All
/// member functions except `stop` are collective.
class CheckpointWriter {
 public:
  /// `first_checksum` is the checksum of the run's initial field.
  CheckpointWriter(MpiSession& mpi, CheckpointFlags flags, std::string app,
                   std::uint32_t first_checksum);

  /// Returns a token that is triggered when this rank receives a signal.
  [[nodiscard]] std::stop_token stop() const { return signals_.token(); }

  /// Returns whether the interval has passed since the last `save`, or a signal has arrived.
  [[nodiscard]] bool is_due();
  void save(const Field2D& field, std::vector<Index> state);
  /// Throws `Interrupted` if any rank has received a signal. `saved` is a text such as "step 5".
  void end_if_interrupted(const std::string& saved);

 private:
  MpiSession* mpi_;
  CheckpointFlags flags_;
  CheckpointHeader header_;
  std::chrono::steady_clock::time_point saved_at_ = std::chrono::steady_clock::now();
  SignalGuard signals_;
};

}  // namespace millrace::apps
