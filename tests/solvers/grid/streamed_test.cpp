// Tests when a grid solver streams its field, how many bytes that moves, and how such solves end.
#include <cmath>
#include <millrace/core/error.hpp>

#include "solvers/grid/support/memory_limits.hpp"
#include "solvers/grid/support/stencils.hpp"
#include "solvers/support/schedules.hpp"
#include "support/messages.hpp"
#include "support/tool_recorder.hpp"

namespace millrace::test::solvers {
namespace {

constexpr std::array streaming_methods{Method::jacobi_2d, Method::red_black_2d,
                                       Method::red_black_variable_3d, Method::jacobi_float_3d};

Trial tall_trial(const Stencil& stencil, Index sweeps) {
  Trial trial = simple_trial(stencil.kind, {is_fast_build ? 1000 : 400, 40});
  trial.options.max_sweeps = sweeps;
  return trial;
}

std::size_t field_bytes(const Trial& trial) { return trial.field.size() * sizeof(double); }

double in_fields(std::size_t bytes, const Trial& trial) {
  return static_cast<double>(bytes) / static_cast<double>(field_bytes(trial));
}

}  // namespace

BOOST_AUTO_TEST_SUITE(streamed_grids)

BOOST_AUTO_TEST_CASE(a_field_streams_as_soon_as_it_does_not_fit_whole) {
  const Stencil stencil = plane_star();
  Trial trial = tall_trial(stencil, 3);
  const MemoryLimits limits = limits_of(stencil, trial);
  BOOST_TEST(limits.whole >= 2 * field_bytes(trial));
  for (const std::size_t limit : {limits.whole, limits.whole - 1}) {
    trial.placement = staged_under(limit);
    const Outcome outcome = perform(stencil, trial);
    BOOST_TEST(plan_mismatch(trial, limits.must_stream(trial.placement), outcome) == "");
    BOOST_TEST(mismatch(trial, outcome, plain_loop(trial, 3)) == "");
  }
}

BOOST_AUTO_TEST_CASE(a_field_in_the_memory_of_the_space_is_used_where_it_is) {
  const Stencil stencil = plane_star();
  Trial trial = tall_trial(stencil, 3);
  trial.placement.memory_limit = field_bytes(trial) / 4;
  const Outcome outcome = perform(stencil, trial);
  BOOST_TEST(!outcome.plan.streams);
  BOOST_TEST(outcome.plan.depth == 0);
  BOOST_TEST(outcome.statistics.bytes_to_device == 0U);
  BOOST_TEST(mismatch(trial, outcome, plain_loop(trial, 3)) == "");
}

BOOST_AUTO_TEST_CASE(one_byte_below_the_minimum_is_refused_by_the_call_and_by_its_plan) {
  const Stencil stencil = plane_star_with_windows();
  Trial trial = tall_trial(stencil, 3);
  const std::size_t least = limits_of(stencil, trial).least;
  trial.placement = staged_under(least - 1);
  std::vector<double> memory = laid_out(trial, trial.field);
  stencil.with_solver(trial, memory, [&](AnySolver& solver) {
    BOOST_TEST(minimum_of([&] { solver.advance(3); }) == least);
    BOOST_TEST(minimum_of([&] { (void)solver.plan({}); }) == least);
  });
  BOOST_TEST(difference(memory, laid_out(trial, trial.field)) == "");
}

BOOST_AUTO_TEST_CASE(windows_stream_with_the_field_unless_their_halo_exceeds_the_radius) {
  const Stencil stencil = plane_star_with_windows();
  Trial trial = tall_trial(stencil, 3);
  BOOST_TEST(in_fields(limits_of(stencil, trial).least, trial) < 1);
  trial.extra_halo = 1;
  const double with_both_whole = in_fields(limits_of(stencil, trial).least, trial);
  BOOST_TEST(with_both_whole > 2);
  BOOST_TEST(with_both_whole < 3);
}

BOOST_AUTO_TEST_CASE(windows_stay_with_the_field_where_a_period_cuts_a_slab_short) {
  const Stencil stencil = plane_star_with_windows();
  for (const Index side : {600, 606}) {
    Trial trial = simple_trial(stencil.kind, {side, side}, Border::periodic);
    trial.options.max_sweeps = trial.grid.depth = 8;
    trial.grid.sweeps_per_pass = 4;
    trial.grid.check_reads = false;
    trial.placement = staged_under(field_bytes(trial) * 3 / 2);
    BOOST_TEST(mismatch(trial, perform(stencil, trial), plain_loop(trial, 8)) == "");
  }
}

BOOST_AUTO_TEST_CASE(a_field_in_natural_order_is_not_streamed) {
  const Stencil stencil = natural_plane();
  Trial trial = tall_trial(stencil, 3);
  trial.placement = staged_under(field_bytes(trial) / 2);
  const Outcome outcome = perform(stencil, trial);
  BOOST_TEST(!outcome.plan.streams);
  BOOST_TEST(mismatch(trial, outcome, plain_loop(trial, 3)) == "");
}

BOOST_AUTO_TEST_CASE(a_user_measure_sees_the_whole_field) {
  const System system = streamed(oblong(Method::red_black_2d, 200), Schedule::tiled);
  const auto error = [&](const std::vector<double>& u) {
    return largest_distance(system.solution, u);
  };
  std::vector<double> u = system.start;
  const SolveReport report = relax(system, u, {.tolerance = 1e-3}, {}, error);
  BOOST_TEST(report.converged());
  BOOST_TEST(report.measure == error(u));
}

BOOST_AUTO_TEST_CASE(a_streamed_pass_moves_the_field_once_each_way_for_depth_sweeps) {
  const Stencil stencil = plane_star();
  for (const int depth : {1, 5, 12}) {
    BOOST_TEST_CONTEXT("depth " << depth) {
      Trial trial = tall_trial(stencil, (3 * depth) + 1);
      trial.grid.depth = depth;
      trial.grid.check_input = false;
      // In less room, the planner may trade a sweep for thicker slabs.
      trial.placement = staged_under(field_bytes(trial) * 3 / 2);
      const Outcome outcome = perform(stencil, trial);
      BOOST_TEST(outcome.plan.depth == depth);
      for (const std::size_t bytes :
           {outcome.statistics.bytes_to_device, outcome.statistics.bytes_from_device}) {
        BOOST_TEST(std::round(in_fields(bytes, trial)) == 4);
      }
    }
  }
}

BOOST_AUTO_TEST_CASE(a_check_takes_no_streamed_pass_of_its_own) {
  const Stencil stencil = plane_star();
  constexpr int chunks = 10;
  Trial trial = tall_trial(stencil, 0);
  trial.grid.depth = 8;
  trial.grid.check_input = false;
  trial.placement = staged_under(field_bytes(trial));
  trial.solves = true;
  for (const Measure measure : all_measures) {
    for (const Schedule schedule : {Schedule::tiled, Schedule::tiled_norec}) {
      BOOST_TEST_CONTEXT(name_of(measure) << ", " << name_of(schedule)) {
        trial.options = {.tolerance = 0,
                         .measure = measure,
                         .schedule = schedule,
                         .chunk = 3,
                         .max_sweeps = 3 * chunks};
        const Statistics moved = perform(stencil, trial).statistics;
        // The first residual and its unit come before any sweep.
        BOOST_TEST(std::round(in_fields(moved.bytes_to_device, trial)) <= chunks + 2);
        BOOST_TEST(std::round(in_fields(moved.bytes_from_device, trial)) == chunks);
      }
    }
  }
}

BOOST_AUTO_TEST_CASE(one_solver_streams_call_after_call) {
  const Stencil stencil = plane_star_with_windows();
  Trial trial = simple_trial(stencil.kind, {400, 20}, {Border::periodic, Border::reflecting});
  trial.placement = staged_under(field_bytes(trial));
  std::vector<double> memory = laid_out(trial, trial.field);
  stencil.with_solver(trial, memory, [](AnySolver& solver) {
    for (const Schedule schedule : all_schedules) {
      BOOST_TEST(solver.plan(schedule).streams);
      BOOST_TEST(solver.solve({.schedule = schedule, .chunk = 2, .max_sweeps = 3}).sweeps == 3);
      solver.advance(1);
    }
  });
  BOOST_TEST(difference(memory, laid_out(trial, plain_loop(trial, 20))) == "");
}

BOOST_AUTO_TEST_CASE(built_in_methods_stop_where_resident_ones_do_with_their_bits) {
  for (const Method method : streaming_methods) {
    for (const Schedule schedule : exact_schedules) {
      for (const Border ends : {Border::reflecting, Border::periodic}) {
        BOOST_TEST_CONTEXT(method << ", " << name_of(schedule) << ", " << static_cast<int>(ends)) {
          const System system = oblong(method, 151, ends);
          const SolveOptions options{.tolerance = is_fast_build ? 1e-4 : 0.1,
                                     .schedule = schedule,
                                     .chunk = is_fast_build ? 7 : 3};
          std::vector<double> expected = system.start;
          const SolveReport resident = relax(system, expected, options);
          std::vector<double> u = system.start;
          const SolveReport report = relax(streamed(system, schedule), u, options);
          BOOST_TEST(report.converged());
          BOOST_TEST(report.sweeps == resident.sweeps);
          BOOST_TEST(report.measure == resident.measure, boost::test_tools::tolerance(1e-10));
          BOOST_TEST(difference(u, expected) == "");
        }
      }
    }
  }
}

BOOST_AUTO_TEST_CASE(an_input_error_has_the_message_of_a_resident_field_and_changes_nothing) {
  for (const Method method : streaming_methods) {
    const System good = oblong(method, 150, Border::periodic);
    const Placement placement = streamed(good, Schedule::tiled).placement;
    const std::vector<Index> unknowns = good.unknowns();
    std::vector arrays{&System::start, &System::f};
    if (method == Method::red_black_variable_3d) arrays.push_back(&System::a);
    for (int seed = 0; seed < seeds(6); ++seed) {
      BOOST_TEST_CONTEXT(method << ", seed " << seed) {
        Random random(seed);
        System system = good;
        for (Index bad_values = random.between(1, 2); bad_values > 0; --bad_values) {
          const Index cell =
              seed == 0 ? unknowns.back() : unknowns[random.between(0, std::ssize(unknowns) - 1)];
          (system.*arrays[seed % arrays.size()])[cell] = std::nan("");
        }
        std::vector<double> u = system.start;
        const std::string resident = message_of<ArgumentError>([&] { relax(system, u); });
        BOOST_TEST(mentions(resident, "not finite"));
        system.placement = placement;
        BOOST_TEST(message_of<ArgumentError>([&] { relax(system, u); }) == resident);
        BOOST_TEST(difference(u, system.start) == "");
      }
    }
  }
}

BOOST_AUTO_TEST_CASE(a_solve_that_diverges_returns_the_field_of_its_last_good_check) {
  const System system = manufacture(Method::red_black_2d, {.unknowns = {200, 5}, .shift = -3});
  std::vector<double> u = system.start;
  const SolveReport report = relax(streamed(system, Schedule::tiled), u, {.chunk = 2});
  BOOST_TEST(to_string(report.status) == "diverged");
  BOOST_TEST(report.discarded_sweeps > 0);
  BOOST_TEST(difference(u, swept(system, report.sweeps)) == "");
}

BOOST_AUTO_TEST_CASE(an_observer_that_throws_leaves_the_field_of_its_check) {
  struct Enough {};
  const System system = oblong(Method::jacobi_2d, 200, Border::periodic);
  for (const Schedule schedule : exact_schedules) {
    for (const Index last : {6, 9}) {
      BOOST_TEST_CONTEXT(name_of(schedule) << ", sweep " << last) {
        const auto observer = [&](const Check& check) {
          if (check.sweeps == last) throw Enough{};
        };
        std::vector<double> u = system.start;
        BOOST_CHECK_THROW(relax(streamed(system, schedule), u,
                                {.schedule = schedule, .chunk = 3, .observer = observer}),
                          Enough);
        BOOST_TEST(difference(u, swept(system, last)) == "");
      }
    }
  }
}

BOOST_AUTO_TEST_CASE(tools_see_a_solve_as_a_region_of_labelled_kernels_without_a_global_fence) {
  const System resident = oblong(Method::red_black_2d, 150);
  const SolveOptions options{.tolerance = 0, .chunk = 4, .max_sweeps = 8};
  for (const System& system : {resident, streamed(resident, Schedule::tiled)}) {
    std::vector<double> u = system.start;
    with_solver(system, u, 1.5, [&](AnySolver& solver) {
      // Kokkos fences when a View is freed, so a first solve grows the solver's buffers.
      solver.solve(options);
      const ToolRecorder tool;
      solver.solve(options);
      BOOST_TEST((!tool.regions.empty() && !tool.kernels.empty() && tool.open.empty()));
      for (const std::string& region : tool.regions)
        BOOST_TEST(region.starts_with("millrace::solve"));
      for (const std::string& kernel : tool.kernels) BOOST_TEST(mentions(kernel, "millrace::"));
      for (const std::string& fence : tool.global_fences) BOOST_ERROR(fence);
      for (const std::string& offence : tool.violations) BOOST_ERROR(offence);
    });
  }
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace millrace::test::solvers
