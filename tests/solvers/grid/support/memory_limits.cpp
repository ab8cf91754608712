// Finds the memory limits under which a grid streams, and checks that a solve kept to its limit.
#include "solvers/grid/support/memory_limits.hpp"

#include <boost/test/unit_test.hpp>
#include <millrace/core/error.hpp>
#include <numeric>
#include <sstream>

namespace millrace::test::solvers {

std::size_t MemoryLimits::pick(Random& random) const {
  const Index share = random.pick({0, 1, 1, 3, 8});
  if (share == 0 || !can_stream()) return least;
  return least + random.between(0, static_cast<Index>(whole - least - 1) / share);
}

std::size_t minimum_of(const std::function<void()>& action) {
  try {
    action();
  } catch (const MemoryLimitError& error) {
    return error.minimum();
  }
  return 0;
}

MemoryLimits limits_of(const Stencil& stencil, Trial trial) {
  const std::vector<double> start = laid_out(trial, trial.field);
  std::vector<double> memory = start;
  MemoryLimits limits;
  trial.placement = staged_under(1);
  limits.least = minimum_of(
      [&] { stencil.with_solver(trial, memory, [&](AnySolver& solver) { call(solver, trial); }); });
  BOOST_TEST(limits.least > 1U);
  BOOST_TEST(difference(memory, start) == "");

  trial.placement = staged_whole;
  stencil.with_solver(trial, memory, [&](AnySolver& solver) {
    limits.whole = solver.plan(planned_schedule(trial)).device_bytes;
  });
  return limits;
}

MemoryLimits limits_of(System system, Schedule schedule) {
  const auto bytes_under = [&](const Placement& placement) {
    std::vector<double> u = system.start;
    std::size_t bytes = 0;
    system.placement = placement;
    with_solver(system, u, {},
                [&](AnySolver& solver) { bytes = solver.plan(schedule).device_bytes; });
    return bytes;
  };
  return {minimum_of([&] { bytes_under(staged_under(1)); }), bytes_under(staged_whole)};
}

System streamed(System system, Schedule schedule) {
  const MemoryLimits limits = limits_of(system, schedule);
  BOOST_TEST(limits.can_stream());
  system.placement = staged_under(std::midpoint(limits.least, limits.whole));
  return system;
}

std::string plan_mismatch(const Trial& trial, bool must_stream, const Outcome& outcome) {
  const GridPlan& plan = outcome.plan;
  const std::size_t limit = trial.placement.memory_limit;
  const std::size_t peak = outcome.statistics.peak_bytes;
  const bool is_deep = trial.grid.depth > 0 && plan.depth > trial.grid.depth;
  const bool is_empty = plan.streams && (plan.slab < 1 || plan.depth < 1);
  if (plan.streams == must_stream && plan.device_bytes <= limit && peak <= limit && !is_deep &&
      !is_empty) {
    return "";
  }
  std::ostringstream text;
  text << "it planned " << plan.device_bytes << " and took " << peak
       << (plan.streams ? ", streamed" : ", whole") << ", with slab " << plan.slab << " and depth "
       << plan.depth;
  return text.str();
}

void shorten(Trial& trial) {
  const bool is_plain = trial.solves && trial.options.schedule == Schedule::plain;
  const Index most = is_plain ? 3 : 3 + (2 * (trial.grid.depth > 0 ? trial.grid.depth : 6));
  trial.options.max_sweeps %= most + 1;
}

int random_depth(Random& random) {
  return random.one_in(4) ? 0 : static_cast<int>(random.between(1, random.pick({3, 8, 30})));
}

}  // namespace millrace::test::solvers
