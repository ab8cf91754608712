// Decides how many recorded loops run as one pass, and in how many steps.
#pragma once

#include <map>
#include <memory>

#include "engine/fused/plan/page_ring.hpp"

namespace millrace::detail {

struct PassLimits {
  /// The most that the ring may take.
  Index ring_bytes = 0;
  Index budget = 0;
  Index page_bytes = 0;
  /// The back end's smallest page, which is the unit of the planner's estimates.
  Index granularity = 0;
};

struct PassPlan {
  /// The loops that the pass runs, which are the first of those recorded.
  PassShape shape;
  std::vector<ArrayRole> roles;
  std::vector<std::vector<PassLaunch>> launches;
  PageRing ring;
  /// The estimated time beyond that of the kernels and transfers, as bytes on the link.
  Index overhead = 0;
  /// The steps in which the front crosses the arrays.
  Index front_steps = 1;
};

/// Keeps its plans, so that a steady time step is planned once.
class PassPlanner {
 public:
  /// Plans the longest pass that fits. Returns null if that is the first loop alone.
  std::shared_ptr<const PassPlan> plan(const PassShape& shape, const PassLimits& limits);

 private:
  std::map<std::vector<Index>, std::shared_ptr<const PassPlan>> plans_;
};

}  // namespace millrace::detail
