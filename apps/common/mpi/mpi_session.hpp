// The processes of a run (the ranks of an MPI job, or this process alone) and their collectives.
#pragma once

#include <cstdint>
#include <functional>
#include <millrace/comm/detail/communicator.hpp>
#include <string>
#include <tuple>
#include <type_traits>
#include <vector>

namespace millrace::apps {

/// Keeps MPI initialised while it exists.
///
/// Any rank may throw at any time. That rank then calls `report_failure`, and the other ranks learn
/// of it in their next `check_errors`. Each collective here starts with `check_errors`, and an app
/// must call it before each collective call of the library.
class MpiSession {
 public:
  /// Initialises MPI if `use_mpi` is set and the build has MPI.
  explicit MpiSession(bool use_mpi);
  MpiSession(const MpiSession&) = delete;
  MpiSession& operator=(const MpiSession&) = delete;
  ~MpiSession();

  /// Returns the ranks to pass to a solver.
  [[nodiscard]] const Ranks& ranks() const { return solver_ranks_; }
  [[nodiscard]] int rank() const { return app_ranks_.rank(); }
  [[nodiscard]] int size() const { return app_ranks_.size(); }
  [[nodiscard]] bool is_root() const { return rank() == 0; }

  /// Waits for all ranks, and throws if one of them has failed.
  void check_errors() { std::ignore = any(false); }
  /// Returns whether `own` is true on any rank.
  bool any(bool own);

  /// Returns the values of all ranks, in the order of the ranks.
  template <class T>
    requires std::is_trivially_copyable_v<T>
  std::vector<T> gather(const T& own) {
    std::vector<T> all(size(), own);
    check_errors();
    if (comm_ == nullptr) return all;
    comm_->gather(std::as_bytes(std::span(&own, 1)), std::as_writable_bytes(std::span(all)));
    return all;
  }

  /// Returns the value that rank `root` passes.
  template <class T>
    requires std::is_trivially_copyable_v<T>
  T broadcast(T value, int root = 0) {
    check_errors();
    if (comm_ != nullptr) comm_->broadcast(root, std::as_writable_bytes(std::span(&value, 1)));
    return value;
  }

  /// Returns the text that rank 0 passes.
  std::string broadcast(std::string text);
  /// Sums `own` over the ranks that share this rank's host memory.
  double sum_on_node(double own);
  /// Returns the bytes of all ranks (at most 2³¹ - 1) on rank 0, and nothing on the other ranks.
  std::vector<std::uint8_t> concatenate(std::vector<std::uint8_t> own);

  /// Ends the run after an exception. One rank calls `print_error`, and all return its exit code.
  /// `is_secondary` says that this rank's exception only repeats that of another rank.
  int report_failure(bool is_secondary, const std::function<int()>& print_error);

 private:
  /// The app has its own communicator, so that its collectives never match those of a solver.
  Ranks solver_ranks_;
  Ranks app_ranks_;
  /// The communicator of `app_ranks_`, or null without MPI.
  detail::Communicator* comm_ = nullptr;
  std::optional<detail::RankFailure> failure_;
};

}  // namespace millrace::apps
