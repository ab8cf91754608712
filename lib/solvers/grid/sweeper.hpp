#pragma once

#include <millrace/solvers/options.hpp>
#include <vector>

#include "solvers/grid/rig.hpp"

namespace millrace::detail::grid {

/// What a call will ask of its sweeper.
struct Needs {
  Schedule schedule = Schedule::tiled;
  bool saves = false;
  // NOLINTBEGIN(readability-redundant-member-init): g++ wants them.
  /// The probes of each check, and those that only the first takes. A streamed field takes them
  /// in one trip.
  std::vector<Probe> each_check = {};
  std::vector<Probe> first_check = {};
  // NOLINTEND(readability-redundant-member-init)
  /// A user's measure will want the field in one piece.
  bool framed = false;

  /// The arrays that a field in the space's memory moves between.
  [[nodiscard]] int buffers(const Setting& setting) const {
    return (setting.in_order ? 1 : 2) + (saves ? 1 : 0);
  }
};

inline bool is_tiled(Schedule schedule) {
  return schedule != Schedule::plain && schedule != Schedule::async;
}

/// Holds a field and sweeps over it, for one call. Making one gets its memory, and neither changes
/// the field nor waits for another rank. All else is called by all ranks alike.
class Sweeper {
 public:
  /// These are the same on all ranks.
  struct Pace {
    /// Whole multiples of so many sweeps run fastest.
    Index sweeps_per_pass = 1;
    /// The time of a check, in sweeps.
    double check_cost = 1;
  };

  virtual ~Sweeper() = default;

  virtual void open() {}
  [[nodiscard]] virtual Pace pace(Schedule schedule) const = 0;
  /// It need not even start the sweeps.
  virtual void advance(Index sweeps, Schedule schedule) = 0;
  virtual void wait() = 0;
  /// That of this rank's unknowns. Terms are times `scale`.
  [[nodiscard]] virtual Tally measure(Probe probe, double scale) = 0;
  virtual void save() = 0;
  virtual void restore() = 0;
  /// This rank's values in the space's memory, with their borders filled.
  [[nodiscard]] virtual StridedArray framed() = 0;
  /// Brings them to the field.
  virtual void close() = 0;
};

/// Which of up to three buffers is current, and which is a checkpoint. That is a buffer that is
/// left alone, so saving and restoring move nothing.
class Rotation {
 public:
  [[nodiscard]] int current() const { return current_; }
  [[nodiscard]] bool is_saved() const { return current_ == saved_; }
  /// One that is neither.
  [[nodiscard]] int spare() const {
    int number = 0;
    while (number == current_ || number == saved_) ++number;
    return number;
  }
  /// Makes that one current.
  void turn() { current_ = spare(); }
  void save() { saved_ = current_; }
  void restore() { current_ = saved_; }

 private:
  int current_ = 0;
  int saved_ = -1;
};

/// For a whole grid in the space's memory.
std::unique_ptr<Sweeper> whole_sweeper(Rig& rig, const Needs& needs);
/// The memory that it takes beside the arrays.
Index whole_bytes(const Rig& rig, const Needs& needs);

/// For a rank's part in the space's memory, with `depth` sweeps between exchanges.
std::unique_ptr<Sweeper> part_sweeper(Rig& rig, const Needs& needs, int depth);
Index part_bytes(Rig& rig, const Needs& needs, int depth);

struct StreamShape;
/// For a field that stays on the host.
std::unique_ptr<Sweeper> stream_sweeper(Rig& rig, const Needs& needs, const StreamShape& shape);

}  // namespace millrace::detail::grid
