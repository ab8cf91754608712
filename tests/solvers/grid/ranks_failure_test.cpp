// Tests that a failure on one MPI rank is an error on all, and that all work again afterwards.
#include <cmath>
#include <millrace/core/error.hpp>

#include "solvers/grid/support/local_layers.hpp"
#include "solvers/grid/support/memory_limits.hpp"
#include "solvers/grid/support/mpi_world.hpp"
#include "solvers/grid/support/stencils.hpp"
#include "solvers/support/schedules.hpp"
#include "support/messages.hpp"

namespace millrace::test::solvers {

struct FailingWorld : MpiWorld {
  SharedSystem system{oblong(Method::red_black_2d, 20), ranks};
  std::vector<double> u = system.own.start;

  void teardown() const { BOOST_TEST(difference(swept(system.own, 5), system.after(5)) == ""); }

  /// `action` must throw an `Own` on `culprit`, and on the others an error that repeats it.
  template <class Own>
  void check_failure(int culprit, const std::string& part,
                     const std::function<void()>& action) const {
    const std::string message =
        rank == culprit ? message_of<Own>(action) : message_of<RankError>(action);
    BOOST_TEST(mentions(message, part));
    if (rank != culprit) BOOST_TEST(mentions(message, "rank " + std::to_string(culprit)));
  }

  [[nodiscard]] bool is_unchanged() const { return difference(u, system.own.start).empty(); }
};

BOOST_FIXTURE_TEST_SUITE(ranks_failures, FailingWorld, *boost::unit_test::disabled())

BOOST_AUTO_TEST_CASE(a_bad_argument_on_one_rank_is_repeated_by_the_others) {
  for (int culprit = 0; culprit < size; ++culprit) {
    const int bad = rank == culprit ? -1 : 1;
    System own = system.own;
    own.grid.sweeps_per_pass = bad;
    check_failure<ArgumentError>(culprit, "sweeps_per_pass", [&] { relax(own, u); });
    check_failure<ArgumentError>(culprit, "omega must", [&] { relax(system.own, u, {}, bad); });
    check_failure<ArgumentError>(culprit, "tolerance must",
                                 [&] { relax(system.own, u, {.tolerance = 1e-3 * bad}); });
    BOOST_TEST(is_unchanged());
  }
}

BOOST_AUTO_TEST_CASE(a_limit_that_is_too_small_on_one_rank_is_repeated_by_the_others) {
  System own = system.own;
  if (is_last()) own.placement = staged_under(1);
  check_failure<MemoryLimitError>(size - 1, "limit", [&] { relax(own, u); });
  check_failure<MemoryLimitError>(size - 1, "limit", [&] {
    with_solver(own, u, {}, [](AnySolver& solver) { (void)solver.plan({}); });
  });
  BOOST_TEST(is_unchanged());
}

BOOST_AUTO_TEST_CASE(an_observer_that_throws_on_one_rank_ends_the_solve_on_all) {
  for (const Schedule schedule : all_schedules) {
    // At the first check, at one on the way, and at the last.
    for (const Index last : {0, 3, 9}) {
      BOOST_TEST_CONTEXT(name_of(schedule) << ", sweep " << last) {
        SolveOptions options{.tolerance = 0, .schedule = schedule, .chunk = 3, .max_sweeps = 9};
        if (is_last()) {
          options.observer = [&](const Check& check) {
            if (check.sweeps >= last) throw std::domain_error("enough");
          };
        }
        u = system.own.start;
        check_failure<std::domain_error>(size - 1, "enough",
                                         [&] { relax(system.own, u, options); });
      }
    }
  }
}

BOOST_AUTO_TEST_CASE(a_user_measure_that_throws_on_one_rank_ends_the_solve_on_all) {
  int calls = 0;
  const auto measure = [&](const std::vector<double>& /*u*/) {
    if (rank == 0 && ++calls == 3) throw std::domain_error("no measure");
    return 1.0;
  };
  check_failure<std::domain_error>(0, "no measure", [&] { relax(system.own, u, {}, {}, measure); });
}

BOOST_AUTO_TEST_CASE(a_device_that_fails_on_one_rank_ends_the_solve_on_all) {
  const SharedSystem tall(oblong(Method::red_black_2d, 500), ranks);
  for (const Placement& placement : {staged_whole, streamed(tall.own, Schedule::tiled).placement}) {
    int failures = 0;
    for (Index step = 0; step < 150; step += 1 + (step / 3)) {
      BOOST_TEST_CONTEXT("limit " << placement.memory_limit << ", step " << step) {
        System own = tall.own;
        own.placement = placement;
        if (is_last()) own.placement.failing_call = step;
        u = own.start;
        bool has_failed = false;
        try {
          relax(own, u, {.tolerance = 0, .chunk = 2, .max_sweeps = 4});
          BOOST_TEST(difference(u, tall.after(4)) == "");
        } catch (const Error& error) {
          has_failed = true;
          BOOST_TEST((dynamic_cast<const RankError*>(&error) == nullptr) == is_last(),
                     error.what());
        }
        BOOST_TEST(on_any_rank(has_failed) == has_failed);
        failures += has_failed ? 1 : 0;
      }
    }
    BOOST_TEST(failures > 0);
  }
}

BOOST_AUTO_TEST_CASE(an_input_error_is_named_on_all_ranks_as_one_process_names_it) {
  for (const Method method : all_methods) {
    const System good = oblong(method, 400, Border::periodic);
    const std::vector<Index> unknowns = good.unknowns();
    for (int seed = 0; seed < seeds(4); ++seed) {
      BOOST_TEST_CONTEXT(method << ", seed " << seed) {
        Random random(seed);
        System whole = good;
        for (Index bad_values = random.between(1, 2); bad_values > 0; --bad_values) {
          (seed % 2 == 0 ? whole.start
                         : whole.f)[unknowns[random.between(0, std::ssize(unknowns) - 1)]] =
              std::nan("");
        }
        std::vector<double> field = whole.start;
        const std::string alone = message_of<ArgumentError>([&] { relax(whole, field); });
        BOOST_TEST(mentions(alone, "not finite"));

        System own = SharedSystem(whole, ranks).own;
        if (seed % 4 > 1 && method != Method::natural_variable_2d)
          own = streamed(own, Schedule::tiled);
        field = own.start;
        BOOST_TEST(message_of<ArgumentError>([&] { relax(own, field); }) == alone);
        BOOST_TEST(difference(field, own.start) == "");
      }
    }
  }
}

BOOST_AUTO_TEST_CASE(options_that_differ_between_ranks_are_refused_on_all,
                     *boost::unit_test::precondition(has_several_ranks)) {
  const std::array<SolveOptions, 6> others{{{.tolerance = 1e-3},
                                            {.measure = Measure::residual},
                                            {.schedule = Schedule::plain},
                                            {.chunk = 5},
                                            {.first_chunk = 5},
                                            {.max_sweeps = 5}}};
  for (const SolveOptions& other : others) {
    BOOST_CHECK_THROW(relax(system.own, u, is_last() ? other : SolveOptions{}), ArgumentError);
  }
  BOOST_CHECK_THROW(swept(system.own, is_last() ? 3 : 4), ArgumentError);
  for (const int d : {0, 1}) {
    System own = system.own;
    if (is_last()) own.grid.borders.dimensions.at(d) = Border::reflecting;
    BOOST_CHECK_THROW(relax(own, u), ArgumentError);
  }
  BOOST_TEST(is_unchanged());
}

BOOST_AUTO_TEST_CASE(parts_of_different_widths_are_refused_on_all,
                     *boost::unit_test::precondition(has_several_ranks)) {
  const Stencil stencil = plane_star();
  Trial trial = simple_trial(stencil.kind, {8, is_last() ? 5 : 6});
  trial.grid.ranks = ranks;
  BOOST_CHECK_THROW(perform(stencil, trial), ArgumentError);
}

BOOST_AUTO_TEST_CASE(a_part_that_is_too_thin_is_refused_on_all,
                     *boost::unit_test::precondition(has_several_ranks)) {
  for (const Stencil& stencil : {line_of_radius_2(), red_black_volume()}) {
    Trial trial = simple_trial(stencil.kind, {is_last() ? 1 : 8, 4, 4});
    trial.grid.ranks = ranks;
    trial.options.max_sweeps = 1;
    BOOST_CHECK_THROW(perform(stencil, trial), ArgumentError);
  }
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace millrace::test::solvers
