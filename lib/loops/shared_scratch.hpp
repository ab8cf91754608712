// Keeps the scratch arrays that several passes of a chain share alive between those passes.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "engine/access/alias_group.hpp"
#include "loops/scoped_mapping.hpp"

namespace millrace::detail {

/// Scratch that several passes use either stays whole on the device, or returns to the host.
class SharedScratch {
 public:
  /// `is_resident` is empty if nothing streams.
  SharedScratch(std::span<const Stage> stages, const IsResident& is_resident);

  /// The indices of the arrays that more than one of `passes` uses, the smallest array first.
  [[nodiscard]] std::vector<int> shared_by(std::span<const Interval> passes) const;

  /// Keeps exactly these arrays on the device, and returns their total size in bytes.
  Index keep_on_device(std::span<const int> groups);
  [[nodiscard]] std::vector<AliasGroup> kept_groups() const;

  /// Adjusts the scratch windows of a pass, whose `stages` start at index `first` of the chain.
  void adapt(std::span<Stage> stages, Index first) const;

 private:
  struct Entry {
    AliasGroup group;
    /// From its first stage to its last.
    Interval stages;
    bool kept = false;
  };

  bool streams_;
  std::vector<Entry> entries_;
  /// For each stage, its windows on scratch, as pairs of a window's index and an entry's index.
  std::vector<std::vector<std::pair<int, int>>> uses_;
};

/// Gives the device copies of `groups` with the host's values, and points their windows at them.
std::unique_ptr<ScopedMapping> map_shared_scratch(const ExecutorContext& executor,
                                                  const AnyExecutionSpace& instance,
                                                  std::span<Stage> stages,
                                                  std::span<const AliasGroup> groups, RunMode mode);

}  // namespace millrace::detail
