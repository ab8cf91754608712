#pragma once

/// \file
/// The interface through which the solvers and the apps use MPI, so that only `millrace::mpi`
/// depends on it, and the protocol by which the ranks agree that one of them has failed.

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <millrace/comm/ranks.hpp>
#include <optional>
#include <span>

namespace millrace::detail {

/// The operand of one allreduce, which takes a maximum, a sum and a minimum at once. All ranks get
/// the same bits.
struct AllreduceValue {
  double largest = 0;
  double sum = 0;
  Index least = 0;
};

/// A non-blocking operation. The destructor waits for it to complete.
class Request {
 public:
  virtual ~Request() = default;
  [[nodiscard]] virtual bool is_done() = 0;
};
using RequestHandle = std::unique_ptr<Request>;

/// The size of a point-to-point message is a multiple of this many bytes, so that MPI's `int` count
/// can describe a message of more than 2 GiB.
inline constexpr Index message_unit = 256;

/// Whether a rank has failed. The level decides which failure is reported if several ranks fail.
enum class FailureLevel : std::uint8_t { none, low, high };

struct RankFailure {
  int rank;
  FailureLevel level;
};

/// An MPI communicator. An error in MPI itself ends the job, so no call returns a status.
class Communicator {
 public:
  Communicator(int own, int count, bool direct)
      : rank(own), size(count), takes_device_memory(direct) {}
  virtual ~Communicator() = default;

  /// A send completes only when its receive has started, so no rank can flood another.
  [[nodiscard]] virtual RequestHandle send(int to, int tag, std::span<const std::byte> message) = 0;
  [[nodiscard]] virtual RequestHandle receive(int from, int tag, std::span<std::byte> message) = 0;
  /// Ends all processes of the job.
  virtual void abort(int exit_code) = 0;

  // The remaining functions are collective: all ranks must call them, in the same order.

  [[nodiscard]] virtual RequestHandle start_allreduce(AllreduceValue& value) = 0;
  /// Gives every rank the bytes of all ranks, which must be equally many on each.
  virtual void gather(std::span<const std::byte> own, std::span<std::byte> all) = 0;
  /// Gives rank 0 the bytes of all ranks, where rank r has `counts[r]` bytes.
  virtual void concatenate(std::span<const std::byte> own, std::span<const int> counts,
                           std::span<std::byte> all) = 0;
  virtual void broadcast(int root, std::span<std::byte> bytes) = 0;
  /// Sums `own` over the ranks that share this rank's host memory.
  [[nodiscard]] virtual double sum_on_node(double own) = 0;

  /// Reduces `value`, and learns from the same allreduce whether any rank has failed. All ranks get
  /// the same answer: the lowest rank among those with the highest level. `value.least` must not be
  /// negative, since negative values encode failures. If `poll` is set, it is called repeatedly
  /// until all ranks have arrived.
  [[nodiscard]] std::optional<RankFailure> find_failure(FailureLevel own, AllreduceValue& value,
                                                        const std::function<void()>& poll = {});

  int rank;
  int size;
  /// Whether messages may lie in device memory (CUDA-aware MPI).
  bool takes_device_memory;
  Ranks::Traffic traffic;
};

}  // namespace millrace::detail
