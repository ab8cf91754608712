// Keeps a loop correct when its body reaches the host's copy of a mapped array.
#pragma once

#include <memory>
#include <vector>

#include "engine/access/stage.hpp"
#include "mapping/table/present_table.hpp"

namespace millrace::detail {

/// Whether the body may reach, without a window, an array that is mapped to the loop's device.
/// `executor` is null for the default options.
bool may_reach_mapped_data(const ExecutorContext* executor, const Loop& loop);

/// Surrounds the run of one stage, whose windows have been pointed at their mapped data.
///
/// What the body writes to the host's copy of a mapped array goes to the device too. If it may also
/// have a window on such an array, the host's copies hold the device's values while it runs, and
/// its windows use those. Neither changes the result of a body that only seems to reach an array.
class MappedAliases {
 public:
  /// \throws ArgumentError if such a window's array lies in a mapped struct, or holds a result.
  MappedAliases(const ExecutorContext& executor, Stage& stage);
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
    Label label;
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
  void copy(const StridedArray& to, const StridedArray& from) const;
  [[nodiscard]] Values download(const Array& array) const;

  const Stage* stage_;
  std::shared_ptr<Device> device_;
  std::vector<Array> arrays_;
};

}  // namespace millrace::detail
