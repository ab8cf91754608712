// Says which layers each recorded loop runs in each step of a pass.
#pragma once

#include "engine/fused/plan/pass_shape.hpp"

namespace millrace::detail {

struct PassLaunch {
  int loop = 0;
  Interval layers;
};

/// Returns the launches of each step.
///
/// A *front* crosses all regions in `steps` equal steps. In each step, every loop in turn runs up
/// to the front, but stops short of what an earlier loop has yet to touch. So the loops lag behind
/// each other as a chain's stages do. Their lags are not constants, because observed speeds are not
/// exact and need not match.
///
/// A periodic loop, or one that sets both walls, needs both ends of an array at once. Until those
/// have run, every second step moves another front down from the top.
std::vector<std::vector<PassLaunch>> schedule_pass(const PassShape& shape, Index steps);

}  // namespace millrace::detail
