// The collectives of a distributed solver, which turn one rank's error into an exception on all.
#pragma once

#include <exception>
#include <functional>
#include <millrace/comm/detail/communicator.hpp>
#include <string_view>
#include <vector>

namespace millrace::detail {

/// The ranks that run one solver. With a single rank, nothing is communicated and exceptions pass
/// straight through. All ranks must make the same calls, except for `run_deferring_errors`.
class RankGroup {
 public:
  explicit RankGroup(Ranks ranks) : ranks_(std::move(ranks)) {}

  [[nodiscard]] bool is_single_rank() const { return ranks_.size() == 1; }
  [[nodiscard]] const Ranks& ranks() const { return ranks_; }

  /// Calls `work` on every rank. If it throws on any rank, all ranks throw: a rank that failed
  /// rethrows its exception, and the others throw a RankError.
  void run_collective(const std::function<void()>& work);
  /// Calls `work` at a point where other ranks still wait for this rank's messages. If `work`
  /// throws, the exception is stored and later work is skipped, until the next `allreduce` throws
  /// on all ranks.
  void run_deferring_errors(const std::function<void()>& work) {
    run_and_catch(work, FailureLevel::high);
  }
  /// Returns whether `error`, the latest exception, came from `run_deferring_errors` or from the
  /// device. No rank's values can be trusted then.
  [[nodiscard]] bool is_state_lost(const std::exception_ptr& error) const;

  /// Throws on all ranks if any rank has a stored exception.
  void check_errors() { allreduce({}); }
  /// Reduces `value` over the ranks, or throws as `check_errors` does. `value.least` must not be
  /// negative.
  AllreduceValue allreduce(AllreduceValue value);
  [[nodiscard]] double largest(double number) { return allreduce({.largest = number}).largest; }
  [[nodiscard]] bool any(bool holds) { return largest(holds ? 1 : 0) > 0; }

  /// Returns the values of all ranks, in the order of the ranks.
  template <class T>
  [[nodiscard]] std::vector<T> gather(const T& own) const {
    std::vector<T> all(ranks_.size(), own);
    if (!is_single_rank()) {
      ranks_.communicator()->gather(std::as_bytes(std::span(&own, 1)),
                                    std::as_writable_bytes(std::span(all)));
    }
    return all;
  }

  /// A number that must be equal on all ranks, with its name for the error message.
  struct NamedValue {
    template <class Number>
    NamedValue(std::string_view what, Number number)
        : name(what), value(static_cast<double>(number)) {}
    std::string_view name;
    double value;
  };
  /// \throws ArgumentError on all ranks, with the name of the first value that differs.
  void require_same(const std::vector<NamedValue>& values) const;

 private:
  void run_and_catch(const std::function<void()>& work, FailureLevel level);
  [[noreturn]] void throw_on_all_ranks(int failed_rank);

  Ranks ranks_;
  std::exception_ptr failure_;
  FailureLevel level_ = FailureLevel::none;
  bool state_is_lost_ = false;
};

}  // namespace millrace::detail
