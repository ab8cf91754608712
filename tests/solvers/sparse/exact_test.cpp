// Tests that exact sparse sweeps give a serial loop's values, with the same bits for any tiling.
#include "solvers/sparse/support/checks.hpp"

namespace millrace::sparse::test {
namespace {

/// Too few sweeps to converge, since convergence would hide a wrong order.
constexpr Index few_sweeps = 3;

SetUp random_set_up(Random& random) {
  return {.schedule = random.pick({Schedule::plain, Schedule::tiled, Schedule::tiled_norec}),
          .tile_rows = random.pick<Index>({0, 1, 5, 16, 50, 100'000}),
          .sweeps_per_pass = random.pick<Index>({0, 1, 2, 3, 4, 9})};
}

struct RandomProblem {
  Crs a;
  Relaxation relaxation;
  Form form;
  Values b;
  Values start;
};

void for_random_problems(int count,
                         const std::function<void(const RandomProblem&, Random&)>& test) {
  for (int seed = 0; seed < seeds(is_fast_build ? count : count / 4); ++seed) {
    Random random(seed);
    const Pattern pattern = all_patterns.at(seed % all_patterns.size());
    const Relaxation relaxation = random_relaxation(random);
    // In natural order, threads may meet once for every row.
    const bool is_natural =
        relaxation.method != Method::jacobi && relaxation.order != Order::multicolour;
    const Index rows = random.between(1, is_natural || random.one_in(5) ? 30 : 200);
    const Crs sorted = dominant(pattern, rows, seed);
    Form form = random.one_in(4) ? all_on_host : Form();
    form.types = all_types.at(random.between(0, 4));
    const RandomProblem problem{.a = random.one_in(2) ? scrambled(sorted, random) : sorted,
                                .relaxation = relaxation,
                                .form = form,
                                .b = random_values(rows, seed),
                                .start = random_values(rows, seed + 1)};
    BOOST_TEST_CONTEXT("seed " << seed << ": " << pattern << ", " << rows << " rows, "
                               << describe(problem.relaxation) << ", " << describe(problem.form)) {
      test(problem, random);
    }
  }
}

}  // namespace

BOOST_AUTO_TEST_SUITE(sparse_exact)

BOOST_AUTO_TEST_CASE(each_relaxation_gives_the_serial_values_on_each_pattern) {
  for_each_of(all_patterns, [](Pattern pattern) {
    const Crs a = dominant(pattern, is_fast_build ? 150 : 40);
    const Values b = random_values(a.rows());
    const Values start = random_values(a.rows(), 2);
    for_each_of(all_relaxations(), [&](const Relaxation& relaxation) {
      AnySolver solver(a, relaxation);
      BOOST_TEST(near(solver.advanced(b, start, few_sweeps),
                      oracle_of(solver, a, relaxation).advance(b, start, few_sweeps)));
    });
  });
}

BOOST_AUTO_TEST_CASE(rows_of_thousands_of_entries_give_the_serial_values) {
  for_each_of(std::array{Pattern::arrow, Pattern::power_law}, [](Pattern pattern) {
    const Crs a = dominant(pattern, is_fast_build ? 9001 : 2100);
    const Values b = random_values(a.rows());
    for_each_of({jacobi, gauss_seidel}, [&](const Relaxation& relaxation) {
      AnySolver solver(a, relaxation);
      Values x = zeros(a);
      const SolveReport report = solver.solve(b, x, {.max_sweeps = few_sweeps});
      BOOST_TEST(near(x, oracle_of(solver, a, relaxation).advance(b, zeros(a), few_sweeps)));
      BOOST_TEST(is_true(report, a, b, x));
    });
  });
}

BOOST_AUTO_TEST_CASE(a_mesh_beyond_the_cache_gives_the_serial_values_however_it_is_numbered,
                     *boost::unit_test::enable_if<is_fast_build>()) {
  const Crs banded = mesh(2700, 100, 4);
  const Values b = random_values(banded.rows());
  for (const Crs& a : {banded, renumbered(banded)}) {
    for_each_of({jacobi, gauss_seidel}, [&](const Relaxation& relaxation) {
      AnySolver solver(a, relaxation);
      BOOST_TEST(near(solver.advanced(b, b, few_sweeps),
                      oracle_of(solver, a, relaxation).advance(b, b, few_sweeps)));
    });
  }
}

BOOST_AUTO_TEST_CASE(random_problems_give_the_serial_values) {
  for_random_problems(240, [](const RandomProblem& problem, Random& random) {
    const auto& [a, relaxation, form, b, start] = problem;
    const SetUp set_up = random_set_up(random);
    const Index sweeps = random.between(0, 7);
    AnySolver solver(a, relaxation, set_up, form);
    BOOST_TEST_INFO(describe(set_up) << ", " << sweeps << " sweeps");
    BOOST_TEST(near(solver.advanced(b, start, sweeps),
                    oracle_of(solver, a, relaxation).advance(b, start, sweeps), rounding_of(form)));
  });
}

BOOST_AUTO_TEST_CASE(tiles_chunks_and_calls_never_change_a_bit) {
  for_random_problems(72, [](const RandomProblem& problem, Random& random) {
    const auto& [a, relaxation, form, b, start] = problem;
    const Index sweeps = random.between(1, 7);
    AnySolver plain(a, relaxation, {.schedule = Schedule::plain}, form);
    const Values expected = plain.advanced(b, start, sweeps);

    const SetUp set_up = random_set_up(random);
    BOOST_TEST_CONTEXT(describe(set_up) << ", " << sweeps << " sweeps") {
      AnySolver solver(a, relaxation, set_up, form);
      BOOST_TEST(same_bits(solver.advanced(b, start, sweeps), expected));
      const Index first = random.between(0, sweeps);
      BOOST_TEST(same_bits(solver.advanced(b, solver.advanced(b, start, first), sweeps - first),
                           expected));
      for_each_of(exact_schedules, [&](Schedule schedule) {
        Values x = problem.start;
        const SolveReport report = solver.solve(problem.b, x,
                                                {.tolerance = 0,
                                                 .measure = all_measures.at(random.between(0, 3)),
                                                 .schedule = schedule,
                                                 .chunk = random.between(0, 5),
                                                 .max_sweeps = sweeps});
        // A measure of exactly 0 ends it early.
        BOOST_TEST((report.sweeps == sweeps || report.measure == 0));
        BOOST_TEST(same_bits(x, plain.advanced(problem.b, problem.start, report.sweeps)));
      });
    }
  });
}

BOOST_AUTO_TEST_CASE(a_host_takes_several_sweeps_in_one_pass_over_a_band_with_the_same_bits) {
  constexpr std::array banded{Pattern::five_point, Pattern::nine_point, Pattern::band,
                              Pattern::cyclic_band};
  for_each_of(banded, [&](Pattern pattern) {
    const Crs a = dominant(pattern, is_fast_build ? 3001 : 1001);
    const Values b = random_values(a.rows());
    for_each_of(
        {jacobi,
         gauss_seidel,
         {.sweep = Sweep::backward, .order = Order::multicolour},
         {Method::sor, 1.125, Sweep::symmetric, Order::multicolour}},
        [&](const Relaxation& relaxation) {
          AnySolver plain(a, relaxation, {.schedule = Schedule::plain}, all_on_host);
          AnySolver tiled(a, relaxation, {.tile_rows = 16, .sweeps_per_pass = 3}, all_on_host);
          BOOST_TEST(tiled.summary().tiles > 1);
          BOOST_TEST(tiled.summary().sweeps_per_pass > 1);
          for (const Index sweeps : {2, 7}) {
            BOOST_TEST(same_bits(tiled.advanced(b, b, sweeps), plain.advanced(b, b, sweeps)));
          }
        });
  });
}

BOOST_AUTO_TEST_CASE(a_solver_that_is_set_up_for_asynchronous_tiles_still_advances_exactly) {
  const Crs a = renumbered(mesh(12, 13, 1));
  const Values b = random_values(a.rows());
  for_methods_under(async_schedules, [&](const Relaxation& relaxation, Schedule schedule) {
    const Values expected = AnySolver(a, relaxation).advanced(b, b, few_sweeps);
    AnySolver solver(a, relaxation, {.schedule = schedule, .tile_rows = 20});
    BOOST_TEST(same_bits(solver.advanced(b, b, few_sweeps), expected));
    Values x = zeros(a);
    BOOST_TEST(solver.solve(b, x, {.schedule = schedule}).converged());
    BOOST_TEST(same_bits(solver.advanced(b, b, few_sweeps), expected));
  });
}

BOOST_AUTO_TEST_CASE(apply_adds_a_multiple_of_the_sweeps_from_zero_to_a_multiple_of_y) {
  for_random_problems(48, [](const RandomProblem& problem, Random& random) {
    const auto& [a, relaxation, form, b, start] = problem;
    const Index sweeps = random.between(0, 4);
    const SetUp set_up = random_set_up(random);
    BOOST_TEST_CONTEXT(describe(set_up) << ", " << sweeps << " sweeps") {
      AnySolver solver(a, relaxation, set_up, form);
      const Values z = oracle_of(solver, a, relaxation).advance(b, zeros(a), sweeps);
      Values y = start;
      solver.apply(b, y, sweeps, -2, 0.5);
      BOOST_TEST(near(y, combined(-2, z, 0.5, start), rounding_of(form)));
      y.assign(y.size(), not_a_number);
      solver.apply(b, y, sweeps, 3, 0);
      BOOST_TEST(near(y, scaled(z, 3), rounding_of(form)));
      y = b;
      solver.apply_in_place(y, sweeps, 0.25, 4);
      BOOST_TEST(near(y, combined(0.25, z, 4, b), rounding_of(form)));
    }
  });
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace millrace::sparse::test
