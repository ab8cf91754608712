#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/box_set.hpp"
#include "pipeline/pattern.hpp"
#include "pipeline/stage.hpp"

namespace millrace::detail {

/// One use of an array by one stage.
struct Member {
  int stage = 0;
  int use = 0;
  Direction direction = Direction::to;
  Pattern pattern;
  /// All iterations of the stage.
  Box range;
  bool trusted = false;
  bool trails = false;
  bool write_only = false;
  bool no_init = false;
  /// For scratch, a part of its array where the host's elements all have one value.
  Box uniform = Box::none();
};

/// A window over structs that have a mapper.
struct NestedUse {
  /// Its place among the uses of the job's one stage.
  int number;
  Use use;
  Pattern pattern;
};

/// The parts of an array's frame that cross the link.
struct Traffic {
  /// What the device needs from the host, and what the host gets back.
  BoxSet fetched;
  BoxSet returned;
  /// Nothing reads the array, so marks tell what was written, and nothing is fetched.
  bool marked = false;
  /// The part of `fetched` that the write-only member `promiser` meets first. It is fetched
  /// only if that leaves some of it unwritten.
  BoxSet promised;
  int promiser = -1;
  /// What the device sets to the one value that the host has in the `uniform` of member `filler`.
  BoxSet filled;
  int filler = -1;
};

/// Host storage with one sliding buffer, shared by the windows that could see each other's writes.
///
/// Windows of one shape share that shape as their frame. Where shapes differ, the frame is *flat*:
/// the range of addresses that they span, which the buffer mirrors, gaps and all. Where a member
/// wraps, boxes go on past the ends of the frame.
struct JobArray {
  StridedArray frame;
  bool flat = false;
  /// Already where the kernels run. It only takes part in ordering stages.
  bool resident = false;
  Index alignment = 1;
  std::string label;
  /// In the order of their stages.
  std::vector<Member> members;
  /// What the whole job touches, and what it may write, in the frame.
  Box total = Box::none();
  Box written = Box::none();
  /// It is written, and the job meets some elements twice, a period apart. Those must have gone
  /// back to the host before they come again.
  bool periodic = false;
  /// Empty until it is settled.
  Traffic traffic;

  [[nodiscard]] bool is_written() const { return !written.empty(); }
  [[nodiscard]] bool has_marks() const { return traffic.marked || traffic.promiser >= 0; }
  [[nodiscard]] bool uploads() const { return !traffic.fetched.empty(); }
  [[nodiscard]] bool downloads() const { return !traffic.returned.empty(); }
  [[nodiscard]] bool travels() const { return uploads() || downloads(); }
  [[nodiscard]] bool has(Direction direction) const;
  [[nodiscard]] bool spans_stages() const { return members.front().stage != members.back().stage; }
  /// The members of each stage that has any.
  [[nodiscard]] std::vector<std::span<const Member>> by_stage() const;
  /// Host memory that includes all that the job touches.
  [[nodiscard]] StridedArray touched() const;

  /// Takes whole each wrapping dimension that cannot slide along the stages' `cuts`, or with
  /// `never_periodic` would be written twice. Then works out the traffic.
  void settle(std::span<const int> cuts, bool never_periodic);

  /// What `member` touches in the iterations of `range`, in the frame.
  [[nodiscard]] Box footprint(const Member& member, const Box& range) const;

  /// A rule that bounds `member` in dimension `d` of the frame, if that moves with index `cut`.
  [[nodiscard]] std::optional<Rule> slide(const Member& member, int d, int cut) const;
};

/// Whether a window's data is already where the kernels run.
using IsResident = std::function<bool(const Use&)>;

/// What becomes of windows that overlap but only read. Sharing saves uploads, and costs memory if
/// they read far apart.
enum class Readers : std::uint8_t { share, share_if_alike, apart };

/// An array for each window of each stage. Windows that touch nothing get none, nor do those over
/// structs with mappers, which travel as a `Load`.
std::vector<JobArray> arrays_of(std::span<const Stage> stages, const IsResident& is_resident,
                                Index blocks);

/// Merges the arrays that must or shall share a buffer.
std::vector<JobArray> gather(std::span<const JobArray> separate, Readers readers);

}  // namespace millrace::detail
