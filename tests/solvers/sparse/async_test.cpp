// Tests that the sparse solver's asynchronous schedules reach a true residual.
#include "solvers/sparse/support/checks.hpp"

namespace millrace::sparse::test {
namespace {

SolveReport solve_with(const Crs& a, const Relaxation& relaxation, const SetUp& set_up,
                       Index chunk = 0) {
  const Values b = random_values(a.rows());
  Values x = zeros(a);
  SolveReport report =
      AnySolver(a, relaxation, set_up)
          .solve(b, x, {.schedule = set_up.schedule, .chunk = chunk, .max_sweeps = 50'000});
  BOOST_TEST(has_solved(report, a, b, x));
  return report;
}

}  // namespace

BOOST_AUTO_TEST_SUITE(sparse_async)

BOOST_AUTO_TEST_CASE(a_dominant_matrix_of_any_pattern_is_solved_without_falling_back) {
  Random random(1);
  for_each_of(all_patterns, [&](Pattern pattern) {
    const Crs a = scrambled(dominant(pattern, is_fast_build ? 1500 : 150), random);
    for_methods_under(async_schedules, [&](const Relaxation& relaxation, Schedule schedule) {
      const SetUp set_up{schedule, random.pick<Index>({0, 1, 10, 64}), random.between(0, 5)};
      BOOST_TEST_CONTEXT(describe(set_up)) {
        BOOST_TEST(!solve_with(a, relaxation, set_up).fell_back);
      }
    });
  });
}

BOOST_AUTO_TEST_CASE(rows_of_thousands_of_entries_are_solved) {
  for_each_of(std::array{Pattern::arrow, Pattern::power_law}, [](Pattern pattern) {
    const Crs a = dominant(pattern, is_fast_build ? 30'000 : 2100);
    for_each_of(async_schedules, [&](Schedule schedule) {
      BOOST_TEST(!solve_with(a, gauss_seidel, {.schedule = schedule}).fell_back);
    });
  });
}

BOOST_AUTO_TEST_CASE(a_renumbered_mesh_beyond_the_cache_is_solved,
                     *boost::unit_test::enable_if<is_fast_build>()) {
  const Crs a = renumbered(mesh(370, 370, 4));
  for_each_of(async_schedules, [&](Schedule schedule) {
    BOOST_TEST(!solve_with(a, gauss_seidel, {.schedule = schedule}).fell_back);
  });
}

BOOST_AUTO_TEST_CASE(tiles_have_about_the_rows_and_the_sweeps_that_are_asked_for) {
  const Crs a = renumbered(mesh(40, 40, 1));
  const Summary summary = AnySolver(a, gauss_seidel, {Schedule::async_tiled, 100, 3}).summary();
  BOOST_TEST(summary.tiles >= 8);
  BOOST_TEST(summary.tiles <= 32);
  BOOST_TEST(summary.sweeps_per_pass == 3);
}

BOOST_AUTO_TEST_CASE(a_randomly_renumbered_mesh_needs_about_the_sweeps_of_a_well_numbered_one) {
  constexpr Index side = is_fast_build ? 48 : 24;
  const Crs a = mesh(side, side, 0.25);
  // Tiles of random rows would gain little more than one sweep from each pass of 8.
  constexpr SetUp set_up{Schedule::async_tiled, side * side / 9, 8};
  for_each_of({jacobi, gauss_seidel}, [&](const Relaxation& relaxation) {
    BOOST_TEST(solve_with(renumbered(a), relaxation, set_up, 8).sweeps <=
               2 * solve_with(a, relaxation, set_up, 8).sweeps);
  });
}

BOOST_AUTO_TEST_CASE(l1_makes_tiles_converge_on_a_definite_matrix) {
  const Crs a = renumbered(cliques(is_fast_build ? 100 : 15));
  for_each_of({{.method = Method::jacobi, .l1 = true},
               {.l1 = true},
               {.sweep = Sweep::symmetric, .l1 = true}},
              [&](const Relaxation& relaxation) {
                for (const Index tile_rows : {1, 3, 25}) {
                  BOOST_TEST_CONTEXT("tile_rows " << tile_rows) {
                    const SetUp set_up{Schedule::async_tiled, tile_rows, 3};
                    BOOST_TEST(!solve_with(a, relaxation, set_up).fell_back);
                  }
                }
              });
}

BOOST_AUTO_TEST_CASE(tiles_that_diverge_fall_back_to_exact_sweeps) {
  // Many sweeps on frozen neighbours undo the damping, without which this matrix diverges.
  const Relaxation damped{.method = Method::jacobi, .omega = 0.05};
  BOOST_TEST(solve_with(skew_graph(200), damped, {Schedule::async_tiled, 8, 32}).fell_back);
}

BOOST_AUTO_TEST_CASE(sor_with_an_estimated_omega_converges_with_or_without_falling_back) {
  constexpr Index side = is_fast_build ? 32 : 12;
  for_each_of(async_schedules, [](Schedule schedule) {
    for (const Index sweeps_per_pass : {0, 1, 8}) {
      solve_with(mesh(side, side), {.method = Method::sor}, {schedule, 32, sweeps_per_pass});
    }
  });
}

BOOST_AUTO_TEST_CASE(one_solver_goes_from_schedule_to_schedule) {
  const Crs a = dominant(Pattern::renumbered_mesh, 200);
  Random random(1);
  AnySolver solver(a, gauss_seidel, {.tile_rows = 20});
  for (int call = 0; call < 15; ++call) {
    const Schedule schedule = all_schedules.at(random.between(0, 4));
    const Values b = random_values(a.rows(), call);
    Values x = zeros(a);
    const SolveReport report = solver.solve(b, x, {.schedule = schedule});
    BOOST_TEST(has_solved(report, a, b, x));
    if (!is_exact(schedule)) continue;
    BOOST_TEST(same_bits(x, AnySolver(a, gauss_seidel).advanced(b, zeros(a), report.sweeps)));
  }
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace millrace::sparse::test
