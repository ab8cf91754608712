// Remembers the results of planning, so that a chain that runs again is not planned again.
#pragma once

#include <any>
#include <functional>
#include <span>
#include <typeindex>
#include <vector>

#include "engine/plan/planner.hpp"

namespace millrace::detail {

/// A copy of all that a planner reads, addresses included. Equal keys therefore give equal plans.
class PlanKey {
 public:
  /// `is_resident` may be empty.
  PlanKey(std::span<const Stage> stages, const IsResident& is_resident, const Options& options,
          const DeviceSize& device);

  /// Appends numbers, flags or enumerators.
  template <class... Values>
  void add(Values... values) {
    (words_.push_back(static_cast<Index>(values)), ...);
  }

  /// Empty if a plan also depends on a range function or on structs, which no key can hold.
  [[nodiscard]] std::vector<Index> words() && {
    return is_complete_ ? std::move(words_) : std::vector<Index>();
  }

 private:
  void add_stage(const Stage& stage, const IsResident& is_resident);
  void add_window(const WindowUse& use);
  void add_access(const Access& access);

  std::vector<Index> words_;
  bool is_complete_ = true;
};

/// The implementation of `cached`.
std::any find_or_plan(std::type_index type, PlanKey key, const std::function<std::any()>& plan);

/// What `plan` returns, or what it returned for an equal key. Any thread may call it. There must be
/// only one planner for each `Result`, and a result must not refer to a stage or a window's spec.
template <class Result, class Planner>
Result cached(PlanKey key, const Planner& plan) {
  return std::any_cast<Result>(find_or_plan(typeid(Result), std::move(key), plan));
}

struct PlanCacheCounts {
  /// How often `cached` has had to plan.
  Index misses = 0;
  /// The total length of the stored keys. A plan takes about five times its key's memory.
  Index words = 0;

  static constexpr Index most_words = Index{1} << 19U;
};

PlanCacheCounts plan_cache_counts();
void clear_plan_cache();

}  // namespace millrace::detail
