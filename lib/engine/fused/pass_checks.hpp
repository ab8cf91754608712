// Finds out whether the loops of a pass have kept to what its schedule has assumed of them.
#pragma once

#include <span>

#include "engine/fused/plan/pass_planner.hpp"
#include "engine/fused/recorded_loop.hpp"
#include "runtime/device.hpp"

namespace millrace::detail {

/// Each View of each loop has a record on the device, in which kernels note an offset that is not
/// expected. The records are copied to the host after each step. Tables are compared with a copy
/// after each launch that holds them.
class PassChecks {
 public:
  /// The records of so many steps can be on their way to the host.
  static constexpr Index most_unchecked_steps = 8;

  /// \throws AllocationError
  PassChecks(const PassPlan& plan, std::span<const RecordedLoop> loops,
             std::span<ViewMemory* const> arrays, Device& device);

  void begin(Queue& compute);
  /// The bindings of a launch's Views, without their shifts.
  [[nodiscard]] std::vector<ViewBinding> bindings(const PassLaunch& launch) const;
  void after_launch(Queue& compute, int loop) const;
  void after_step(Queue& compute, Index step) const;

  /// Takes in the records of a step that is complete. A loop that has touched discarded values
  /// removes them from `dead`, which has a set for each array.
  /// \throws AccessError if a loop has left its footprint.
  void check_step(Index step, std::span<IntervalSet> dead);
  /// \throws AccessError if the order of the loops may have mattered for a table, or for an array
  /// that one of them had never touched before.
  void check_pass() const;

  /// Device memory for the values of a reduction.
  [[nodiscard]] std::byte* reduction_storage() const { return block_.get(); }
  /// Whether a loop has touched a View for the first time, so that its footprint is out of date.
  [[nodiscard]] bool has_surprised(int loop) const;

 private:
  struct Record {
    Redirect table;
    AccessTally touches = {};
    /// An offset that is not expected sets this to 0.
    std::uint64_t is_in_bounds = 1;
  };
  static_assert(sizeof(Record) % 8 == 0);

  [[nodiscard]] Record* device_records() const;
  [[nodiscard]] Record* host_records(Index step) const;
  [[nodiscard]] std::byte* changed_flags(int loop) const;
  [[nodiscard]] Index records_bytes() const { return first_use_.back() * Index{sizeof(Record)}; }
  /// Whether the launches of `loop` may have changed the array of its use `u`.
  [[nodiscard]] bool may_have_changed(int loop, std::size_t u) const;
  [[noreturn]] void refuse(int loop, std::size_t u, std::string_view deed) const;

  const PassPlan* plan_;
  std::span<const RecordedLoop> loops_;
  std::span<ViewMemory* const> arrays_;
  /// For each loop, the index of its first use among all, and then their number.
  std::vector<Index> first_use_;
  /// For each use, whether it has touched its View though it had never been seen to, and whether it
  /// has left its footprint.
  std::vector<bool> is_surprise_;
  std::vector<bool> has_strayed_;
  Index records_offset_ = 0;
  /// For each array, the copy from it to its place in the block if it is watched.
  std::vector<Copy> watched_;
  DeviceMemory::Block block_;
  PinnedPool::Allocation pinned_;
};

}  // namespace millrace::detail
