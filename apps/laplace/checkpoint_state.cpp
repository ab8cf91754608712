// Converts the checkpoint state of millrace-laplace to and from 64-bit words.
#include "laplace/checkpoint_state.hpp"

#include <limits>

namespace millrace::laplace {
namespace {

constexpr Index largest_count = Index{1} << 50U;
constexpr double largest_real = std::numeric_limits<double>::max();

static_assert(static_cast<int>(Schedule::plain) == 0 && static_cast<int>(Schedule::tiled) == 1 &&
              static_cast<int>(Schedule::tiled_norec) == 2 &&
              static_cast<int>(Schedule::async) == 3 &&
              static_cast<int>(Schedule::async_tiled) == 4);

Check read_check(apps::StateReader& words, Index least_sweeps) {
  return {words.integer("check", least_sweeps, largest_count), words.real("check", 0, largest_real),
          words.real("check", 0, largest_real)};
}

}  // namespace

std::vector<Index> CheckpointState::words() const {
  using apps::word_of;
  std::vector<Index> all{static_cast<Index>(method),
                         word_of(omega),
                         word_of(spacing),
                         rhs_checksum,
                         static_cast<Index>(solve.schedule),
                         solve.chunk,
                         word_of(solve.tolerance),
                         solve.max_sweeps,
                         bookmark.discarded_sweeps,
                         bookmark.fell_back ? 1 : 0,
                         bookmark.overshoots};
  const auto append = [&](const Check& check) {
    all.insert(all.end(), {check.sweeps, word_of(check.measure), word_of(check.seconds)});
  };
  append(bookmark.beyond.value_or(Check{}));
  for (const Check& check : bookmark.history) append(check);
  return all;
}

CheckpointState CheckpointState::read(apps::StateReader words) {
  CheckpointState state;
  state.method = static_cast<MethodName>(words.integer("method", 0, 2));
  state.omega = words.real("omega", 0, 2);
  state.spacing = words.real("spacing", 1e-100, 1e100);
  state.rhs_checksum = words.integer("checksum of f", no_rhs, 0xFFFF'FFFF);
  state.solve.schedule = static_cast<Schedule>(words.integer("schedule", 0, 4));
  state.solve.chunk = words.integer("chunk", 0, largest_count);
  state.solve.tolerance = words.real("tolerance", 0, largest_real);
  state.solve.max_sweeps = words.integer("sweep limit", 0, largest_count);

  Bookmark& bookmark = state.bookmark;
  bookmark.discarded_sweeps = words.integer("count of discarded sweeps", 0, largest_count);
  bookmark.fell_back = words.integer("mark of falling back", 0, 1) == 1;
  bookmark.overshoots = static_cast<int>(words.integer("count of overshoots", 0, 1U << 30U));
  const Check beyond = read_check(words, 0);
  while (!words.at_end()) bookmark.history.push_back(read_check(words, state.sweeps() + 1));
  words.require(beyond.sweeps == 0 || beyond.sweeps > state.sweeps(), "overshoot");
  if (beyond.sweeps > 0) bookmark.beyond = beyond;
  return state;
}

}  // namespace millrace::laplace
