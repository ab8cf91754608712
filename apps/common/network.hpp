#pragma once

#include <cstddef>
#include <memory>
#include <millrace/solvers/ranks.hpp>
#include <optional>
#include <span>

namespace millrace::apps {

/// What a `World` of several ranks needs from MPI. All but `ranks` and `abort` is collective.
class Network {
 public:
  Network() = default;
  Network(const Network&) = delete;
  Network& operator=(const Network&) = delete;
  virtual ~Network() = default;

  [[nodiscard]] virtual Ranks ranks() const = 0;
  /// Nothing if the others have not joined in after so many seconds. Only `abort` may follow that.
  virtual std::optional<int> least(int value, double seconds) = 0;
  virtual double sum_on_node(double value) = 0;
  virtual void broadcast(std::span<std::byte> bytes, int from) = 0;
  /// Gives each rank the bytes of all, which are equally many.
  virtual void gather(std::span<const std::byte> own, std::byte* all) = 0;
  /// Gives rank 0 the bytes of all, which have these `counts`.
  virtual void concatenate(std::span<const std::byte> own, std::span<const int> counts,
                           std::byte* all) = 0;
  virtual void abort(int code) = 0;
};

/// MPI runs for as long as the result lives. It is defined only in a build with MPI.
std::unique_ptr<Network> start_mpi();

}  // namespace millrace::apps
