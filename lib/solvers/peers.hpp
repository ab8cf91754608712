#pragma once

/// \file
/// What the solvers need of MPI, so that only `millrace::mpi` depends on it.

#include <cstddef>
#include <cstdint>
#include <memory>
#include <millrace/solvers/ranks.hpp>
#include <span>

namespace millrace::detail {

/// What one reduction gathers from all ranks. They all get the same bits.
struct Vote {
  double largest = 0;
  double sum = 0;
  Index least = 0;
};

/// An operation under way. Its destructor waits for it.
class Request {
 public:
  virtual ~Request() = default;
  [[nodiscard]] virtual bool is_done() = 0;
};
using Pending = std::unique_ptr<Request>;

/// Messages are whole multiples of so many bytes, so that an int can count a long one.
inline constexpr Index message_unit = 256;

/// The ranks of a communicator. A failure of the transport ends the job.
class Peers {
 public:
  Peers(int own, int count, bool direct) : rank(own), size(count), takes_device_memory(direct) {}
  virtual ~Peers() = default;

  /// It is done only once the receiver has asked for it, so no rank can flood another.
  [[nodiscard]] virtual Pending send(int to, int tag, std::span<const std::byte> message) = 0;
  [[nodiscard]] virtual Pending receive(int from, int tag, std::span<std::byte> message) = 0;

  // All ranks call these, in the same order.

  [[nodiscard]] virtual Pending reduce(Vote& vote) = 0;
  virtual void gather(std::span<const std::byte> own, std::span<std::byte> all) = 0;
  virtual void broadcast(int root, std::span<std::byte> bytes) = 0;

  int rank;
  int size;
  bool takes_device_memory;
  Ranks::Traffic traffic;
};

}  // namespace millrace::detail
