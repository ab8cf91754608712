#pragma once

#include <cstdint>
#include <functional>
#include <millrace/pipeline/detail/job.hpp>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "pipeline/pattern.hpp"

namespace millrace::detail {

/// One use of an array by one stage.
struct Member {
  int stage = 0;
  int use = 0;
  Direction direction = Direction::to;
  Pattern pattern;
  /// All iterations of the stage.
  Box range;
};

/// A window over structs that have a mapper.
struct NestedUse {
  /// Its place among the uses of the job's one stage.
  int number;
  Use use;
  Pattern pattern;
};

/// Host storage with one sliding buffer, shared by the windows that could see each other's writes.
///
/// Windows of one shape share that shape as their frame. Where shapes differ, the frame is *flat*:
/// the range of addresses that they span, which the buffer mirrors, gaps and all.
struct JobArray {
  StridedArray frame;
  bool flat = false;
  /// Already where the kernels run. It only takes part in ordering stages.
  bool resident = false;
  Index alignment = 1;
  std::string label;
  std::vector<Member> members;
  /// What the whole job touches, and what it may write, in the frame.
  Box total = Box::none();
  Box written = Box::none();

  [[nodiscard]] bool is_written() const { return !written.empty(); }
  /// Whether marks stand in for an upload: nothing reads the array.
  [[nodiscard]] bool tracks_writes() const;
  [[nodiscard]] bool uploads() const { return !resident && !tracks_writes(); }
  [[nodiscard]] bool downloads() const { return !resident && is_written(); }

  /// What `member` touches in the iterations of `range`, in the frame.
  [[nodiscard]] Box footprint(const Member& member, const Box& range) const;

  /// A rule that bounds `member` in dimension `d` of the frame, if that moves with index `cut`.
  [[nodiscard]] std::optional<Rule> slide(const Member& member, int d, int cut) const;
};

/// Whether a window's data is already where the kernels run.
using IsResident = std::function<bool(const Storage&)>;

/// What becomes of windows that overlap but only read. Sharing saves uploads, and costs memory if
/// they read far apart.
enum class Readers : std::uint8_t { share, share_if_alike, apart };

/// Gathers the windows of all stages into arrays. Windows that touch nothing get none, nor do
/// those over structs with mappers, which travel as a `Load`.
std::vector<JobArray> gather_arrays(std::span<const Stage> stages, const IsResident& is_resident,
                                    Readers readers);

}  // namespace millrace::detail
