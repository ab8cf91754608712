// What a checkpoint of millrace-heat holds besides the temperatures.
#pragma once

#include <limits>

#include "common/checkpoint/format.hpp"
#include "common/io/png.hpp"

namespace millrace::heat {

inline constexpr Index most_steps = Index{1} << 50U;

struct CheckpointState {
  /// The number of steps taken so far, and the number in the whole simulation.
  Index step = 0;
  Index steps = 0;
  double initial_mean = 0;
  /// The range of the initial temperatures. A stable step only averages, so all later ones lie in
  /// it.
  apps::ColourScale scale;

  [[nodiscard]] std::vector<Index> words() const {
    using apps::word_of;
    return {step, steps, word_of(initial_mean), word_of(scale.low), word_of(scale.high)};
  }

  /// Throws unless a run could have written the words.
  static CheckpointState read(apps::StateReader words) {
    constexpr double most = std::numeric_limits<double>::max();
    CheckpointState state;
    state.step = words.integer("step", 0, most_steps);
    state.steps = words.integer("number of steps", state.step, most_steps);
    state.initial_mean = words.real("mean", -most, most);
    state.scale.low = words.real("colour scale", -most, most);
    state.scale.high = words.real("colour scale", state.scale.low, most);
    words.require(words.at_end(), "length");
    return state;
  }
};

}  // namespace millrace::heat
