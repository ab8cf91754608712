// Keeps a loop correct when its body reaches the host's copy of a mapped array.
#pragma once

#include <vector>

#include "engine/access/stage.hpp"
#include "mapping/map_operation.hpp"

namespace millrace::detail {

/// The host memory that is mapped to the loop's device, and that the body may reach without a
/// window. `executor` is null for the default options. On a GPU, the search follows pointers only
/// if one leads to host memory, or with `always_follows`.
std::vector<Interval> reached_mapped_ranges(const ExecutorContext* executor, const Loop& loop,
                                            bool always_follows = false);

/// Surrounds the run of one stage, whose windows have been pointed at their mapped data.
///
/// While it runs, the host's copy of a mapped array that the body may reach has the device's values
/// where those are known to be newer, and what the body changes there goes to the device too. If it
/// may also have a window on such an array, the host's copies have all the device's values, and its
/// windows use those. Neither changes the result of a body that only seems to reach an array.
class MappedAliases {
 public:
  /// `reached` is the result of `reached_mapped_ranges`, or null if the caller does not have it.
  /// \throws ArgumentError if such a window's array lies in a mapped struct, or holds a result.
  MappedAliases(const ExecutorContext& executor, Stage& stage,
                const std::vector<Interval>* reached);
  MappedAliases(const MappedAliases&) = delete;
  MappedAliases& operator=(const MappedAliases&) = delete;
  /// Gives the host its own values back.
  ~MappedAliases();

  /// Waits for the loop, and uploads the arrays that it has changed.
  /// \throws ArgumentError if the device had other values than those that the loop overwrote.
  void finish();

 private:
  using Values = std::vector<std::byte>;

  struct Array {
    StridedArray host;
    StridedArray on_device;
    bool is_under_window = false;
    /// What the body finds in `host`.
    Values before = {};  // NOLINT(readability-redundant-member-init): g++ wants it.
    /// The host's own values, if they differ from those.
    Values saved = {};  // NOLINT(readability-redundant-member-init)
  };

  /// Returns false, and adds nothing, if the block is not just an array that the body alone writes.
  bool add(const MappedBlock& block, bool is_under_window);
  void move_windows_to_host(Stage& stage, BlockMap& blocks);
  [[nodiscard]] bool holds_device_copy(const MappedBlock& block) const;
  void fetch_device_values(MapOperation& op);
  void restore_host_values();

  const Stage* stage_;
  ExecutorContext context_;
  /// The addresses that the body itself holds.
  Addresses held_;
  std::vector<Array> arrays_;
};

}  // namespace millrace::detail
