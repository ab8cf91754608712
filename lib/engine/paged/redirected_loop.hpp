// Launches parts of a loop with a table of redirects for each of its Views.
#pragma once

#include <span>
#include <vector>

#include "engine/access/stage.hpp"
#include "engine/paged/footprint.hpp"
#include "runtime/device.hpp"

namespace millrace::detail {

/// The Views in a loop's body that share one allocation.
struct PagedArray {
  ViewMemory* memory = nullptr;
  /// The addresses that the Views span.
  Interval span;
  Index element_bytes = 1;
  /// As in `ViewUse`.
  bool is_real = false;
  bool writable = false;
  /// Whether all the loop's accesses to it go through those Views, and all others can be kept away.
  bool may_stream = false;

  /// The addresses whose values were discarded, and that the loop cannot have written yet.
  IntervalSet discarded = {};
  /// Empty unless the accesses move steadily. They count elements from the allocation's start.
  std::vector<Footprint> footprints = {};  // NOLINT(readability-redundant-member-init)
  /// Whether the footprints are narrow and dense enough to gain from slots.
  bool sweeps = false;
  /// Whether the last job has both changed its slots and strayed from them.
  bool has_strayed_beside_changes = false;
  /// What the whole loop would move over the link if the array were spilled, as far as it is known.
  Index link_bytes = 0;

  [[nodiscard]] Interval addresses_of(const Interval& elements) const {
    const Index begin = memory->addresses().begin;
    return {begin + (elements.begin * element_bytes), begin + (elements.end * element_bytes)};
  }
};

/// How one launch treats the accesses to one array.
struct AccessRules {
  enum class Tally : std::uint8_t { none, flag, footprint };
  struct Entry {
    Interval addresses;
    /// Where the first of them lies during the launch.
    Index place = 0;
    bool is_expected = true;
  };

  /// The first entry that has an address applies. Any other address stays as it is, unexpected.
  std::vector<Entry> entries;
  /// What is recorded of unexpected accesses.
  Tally tally = Tally::none;
  /// If this is not 0, the addresses that no entry has all lead here instead.
  Index dummy = 0;
};

/// Launches a chunk with a binding for each of `stage.views`.
void launch_bound(Queue& compute, const Stage& stage, const ChunkLaunch& chunk,
                  std::vector<ViewBinding> bindings);

/// The parts run one after another, as chunks of one loop, so a reduction or a scan carries on. The
/// caller holds the page lock alone.
class RedirectedLoop {
 public:
  /// No array may get more entries than this.
  static constexpr Index most_entries = 256;

  /// \throws AllocationError
  RedirectedLoop(const Stage& stage, std::span<const PagedArray> arrays, Device& device);

  /// The iterations that have not been launched.
  [[nodiscard]] const Box& rest() const { return rest_; }

  /// Launches the rest's first layers along loop index `index`, up to `end`. The launch before it
  /// must be complete. `rules` has an element for each array.
  void launch(Queue& compute, int index, Index end, std::span<const AccessRules> rules);
  /// Launches the same layers once more, with other rules and another storage for the reduction.
  void repeat(Queue& compute, std::span<const AccessRules> rules, std::byte* storage);
  [[nodiscard]] Interval reduction_storage() const;

  /// Takes the last layers along an index out of the rest, until they are released.
  void hold_back(int index, Index layers);
  void release_held_layers() { rest_ = std::exchange(held_, Box::none()); }

  /// What launches verify, beside what their rules record.
  struct Checks {
    /// Launches along this index are divided into parts of so many layers, so that each expects a
    /// narrow range.
    int index = 0;
    Index layers = 1;
    /// The offsets that a View of the stage is expected to have in some layers.
    std::function<ExpectedOffsets(std::size_t view, const Interval& layers)> expected = nullptr;
    /// For each array, whether to find out if it is touched at all.
    std::vector<bool> wants_touches = {};  // NOLINT(readability-redundant-member-init)
  };
  struct Findings {
    /// For each View, and for each array.
    std::vector<bool> has_strayed;
    std::vector<bool> has_touched;
  };
  void begin_checks(Checks checks, Queue& compute);
  /// The last launch must be complete.
  Findings end_checks(Queue& compute);

  /// What the last launch, which must be complete, has recorded for an array.
  [[nodiscard]] std::span<const AccessTally> tallies(std::size_t array) const {
    return tallies_[array];
  }
  [[nodiscard]] bool has_unexpected_access(std::size_t array) const {
    return !tallies_[array].empty() && tallies_[array].front().count > 0;
  }
  /// \throws AccessError if the last launch, which had a flag for the array, took a plain pointer
  /// to it.
  void refuse_escape(std::size_t array) const;
  void deliver_results() const { stage_->loop->deliver(on_device_); }

 private:
  /// Writes the tables for `rules`, and returns that of each View. Kernels may use them afterwards.
  std::vector<ViewBinding> write_tables(Queue& compute, std::span<const AccessRules> rules,
                                        bool is_checked);
  void read_tallies(Queue& compute) const;
  void note_touches();

  const Stage* stage_;
  std::span<const PagedArray> arrays_;
  Box rest_;
  Box held_ = Box::none();
  ChunkLaunch last_launch_;
  Checks checks_;
  std::vector<bool> has_touched_;

  /// Both buffers hold the reduction's storage, a flag for each View that is checked, the tallies
  /// and the tables, in this order. On a CPU, kernels use the pinned one.
  Index flags_offset_;
  Index tallies_offset_;
  Index tallies_end_ = 0;
  Index tallies_per_footprint_;
  PinnedPool::Allocation pinned_;
  DeviceMemory::Block block_;
  std::byte* on_device_;
  std::vector<std::span<const AccessTally>> tallies_;
};

}  // namespace millrace::detail
