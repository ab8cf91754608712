// Merges the windows of a job that overlap in memory into groups that share a buffer.
#pragma once

#include <cstdint>
#include <functional>
#include <numeric>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/box_set.hpp"
#include "engine/access/access_pattern.hpp"
#include "engine/access/stage.hpp"

namespace millrace::detail {

/// One window of one stage (a loop of the job), as a member of an alias group.
struct StageAccess {
  int stage = 0;
  int use = 0;
  Direction direction = Direction::to;
  AccessPattern pattern;
  /// All iterations of the stage.
  Box range;
  bool declared_read_only = false;
  bool writes_behind_reads = false;
  bool write_only = false;
  bool no_init = false;
  /// For scratch, a part of its array in which all host elements have the same value.
  Box uniform = Box::none();
};

/// A window over structs that have a mapper.
struct NestedUse {
  /// Its index among the windows of the job's only stage.
  int number;
  WindowUse use;
  AccessPattern pattern;
};

/// The parts of an alias group's frame that are copied between host and device.
struct TransferSets {
  BoxSet upload;
  BoxSet download;
  /// Nothing reads the array, so nothing is uploaded, and a write mask selects what to download.
  bool masked = false;
  /// The part of `upload` that the write-only member `first_writer` touches first. It is uploaded
  /// only if that member leaves some of it unassigned.
  BoxSet deferred_upload;
  int first_writer = -1;
  /// Scratch that the device fills with the `uniform` value of member `fill_source`.
  BoxSet fill;
  int fill_source = -1;
};

/// Windows that could see each other's writes, and so share one sliding buffer on the device.
///
/// The *frame* is the host array in whose indices the group's boxes are given. Windows of one shape
/// have that shape as their frame. Otherwise the frame is *flat*: the 1D range of addresses that
/// they span, gaps included. If a member is periodic, boxes may extend past the frame's ends.
struct AliasGroup {
  StridedArray frame;
  bool flat = false;
  /// The data is already where the kernels run. The group then only orders the stages.
  bool resident = false;
  /// As in `WindowUse`.
  Index page_bytes = 0;
  Index alignment = 1;
  std::string label;
  /// In the order of their stages.
  std::vector<StageAccess> members;
  /// What the whole job touches, and what it may write, in the frame.
  Box total = Box::none();
  Box written = Box::none();
  /// The job writes the group and meets some elements twice, a period apart. Those must be
  /// downloaded before they are uploaded again.
  bool periodic = false;
  /// Empty until `plan_transfers` is called.
  TransferSets transfers;

  [[nodiscard]] bool is_paged() const { return page_bytes != 0; }
  /// The fewest elements whose size is a multiple of `bytes`.
  [[nodiscard]] Index elements_to_align(Index bytes) const {
    return bytes / std::gcd(bytes, frame.element_bytes);
  }
  [[nodiscard]] bool is_written() const { return !written.empty(); }
  [[nodiscard]] bool has_write_mask() const {
    return transfers.masked || transfers.first_writer >= 0;
  }
  [[nodiscard]] bool uploads() const { return !transfers.upload.empty(); }
  [[nodiscard]] bool downloads() const { return !transfers.download.empty(); }
  [[nodiscard]] bool is_transferred() const { return uploads() || downloads(); }
  [[nodiscard]] bool has(Direction direction) const;
  [[nodiscard]] bool spans_stages() const { return members.front().stage != members.back().stage; }
  /// The members of each stage that has any.
  [[nodiscard]] std::vector<std::span<const StageAccess>> by_stage() const;
  /// Host memory that includes all that the job touches.
  [[nodiscard]] StridedArray touched() const;

  /// Computes `transfers`. First it widens to its full extent each periodic dimension that cannot
  /// slide along the stages' split indices, or with `never_periodic` would be written twice.
  void plan_transfers(std::span<const int> splits, bool never_periodic);

  /// What `member` touches in the iterations of `range`, in the frame.
  [[nodiscard]] Box footprint(const StageAccess& member, const Box& range) const;
  /// What `member` touches in the whole job.
  [[nodiscard]] Box footprint(const StageAccess& member) const {
    return footprint(member, member.range);
  }

  /// A bound on how `member` moves through dimension `d` of the frame with loop index `split`.
  [[nodiscard]] std::optional<DimAccess> motion(const StageAccess& member, int d, int split) const;
};

/// Whether a window's data is already where the kernels run.
using IsResident = std::function<bool(const WindowUse&)>;

/// Whether windows that overlap but only read share a buffer. Sharing saves uploads, but costs
/// memory if they read far apart. `share_if_alike` requires the same frame.
enum class ReaderSharing : std::uint8_t { share, share_if_alike, apart };

/// One group for each window of each stage, except for windows that touch nothing, and those over
/// structs with mappers, which a `NestedChunk` copies. `blocks` is passed to `AccessPattern`.
std::vector<AliasGroup> group_per_window(std::span<const Stage> stages,
                                         const IsResident& is_resident, Index blocks);

/// Merges the groups that must share a buffer, and those that `readers` says should.
std::vector<AliasGroup> merge_aliases(std::span<const AliasGroup> separate, ReaderSharing readers);

/// What must be copied between host and device if `group` is streamed.
TransferSets transfer_sets_of(const AliasGroup& group);

}  // namespace millrace::detail
