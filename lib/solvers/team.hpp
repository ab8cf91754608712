#pragma once

#include <exception>
#include <functional>
#include <string_view>
#include <vector>

#include <millrace/comm/detail/communicator.hpp>

namespace millrace::detail {

/// Keeps the ranks of a solver in step, also when one fails. Alone, it adds nothing to the work.
///
/// All ranks make the same calls, but for `attempt`.
class Team {
 public:
  explicit Team(Ranks ranks) : ranks_(std::move(ranks)) {}

  [[nodiscard]] bool is_alone() const { return ranks_.size() == 1; }
  [[nodiscard]] const Ranks& ranks() const { return ranks_; }

  /// If `work` throws on any rank, this throws on all: that exception there, and else a RankError.
  void together(const std::function<void()>& work);
  /// Work between messages that the others wait for. If it throws, this rank skips such work until
  /// the next `join`, which throws on all.
  void attempt(const std::function<void()>& work) { run_and_catch(work, FailureLevel::high); }
  /// Whether `error`, the latest, came from an `attempt` or from the device, so that no rank's
  /// values can be trusted.
  [[nodiscard]] bool is_spoiled(const std::exception_ptr& error) const;

  /// Throws on all ranks if an `attempt` has failed on any.
  void meet() { join({}); }
  /// `vote.least` is not negative.
  Vote join(Vote value);
  [[nodiscard]] double largest(double number) { return join({.largest = number}).largest; }
  [[nodiscard]] bool any(bool holds) { return largest(holds ? 1 : 0) > 0; }

  /// Each rank's `own`, in their order.
  template <class T>
  [[nodiscard]] std::vector<T> gather(const T& own) const {
    std::vector<T> all(ranks_.size(), own);
    if (!is_alone()) {
      ranks_.peers()->gather(std::as_bytes(std::span(&own, 1)),
                             std::as_writable_bytes(std::span(all)));
    }
    return all;
  }

  /// A number that all ranks must have alike.
  struct Term {
    template <class Number>
    Term(std::string_view what, Number number) : name(what), value(static_cast<double>(number)) {}
    std::string_view name;
    double value;
  };
  /// \throws ArgumentError on all ranks, which names the first that differs.
  void require_same(const std::vector<Term>& terms) const;

 private:
  void run_and_catch(const std::function<void()>& work, FailureLevel level);
  [[noreturn]] void throw_on_all_ranks(int failed_rank);

  Ranks ranks_;
  std::exception_ptr failure_;
  FailureLevel level_ = FailureLevel::none;
  bool state_is_lost_ = false;
};

}  // namespace millrace::detail
