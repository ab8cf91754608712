// Tests that a sparse solver given new values for its pattern behaves like a fresh solver.
#include <cmath>

#include "solvers/sparse/support/checks.hpp"
#include "solvers/sparse/support/started_chains.hpp"

namespace millrace::sparse::test {
namespace {

constexpr SetUp banded_tiles{.tile_rows = 16, .sweeps_per_pass = 2};

}  // namespace

BOOST_AUTO_TEST_SUITE(sparse_updates)

BOOST_AUTO_TEST_CASE(new_values_give_the_bits_of_a_fresh_solver) {
  Random random(1);
  for_each_of(all_patterns, [&](Pattern pattern) {
    const auto version = [&](int seed) {
      Random same_for_all(7);
      return scrambled(dominant(pattern, 50, seed), same_for_all);
    };
    const Values b = random_values(50);
    for (int trial = 0; trial < (is_fast_build ? 2 : 1); ++trial) {
      const Relaxation relaxation = random_relaxation(random);
      const Form form{.types = all_types.at(random.between(0, 4)),
                      .matrix_on_host = random.one_in(2),
                      .staging = random.pick({Staging::automatic, Staging::always})};
      const auto fresh = [&](int seed) {
        return AnySolver(version(seed), relaxation, banded_tiles, form).advanced(b, b, 3);
      };
      BOOST_TEST_CONTEXT(describe(relaxation) << ", " << describe(form)) {
        AnySolver solver(version(1), relaxation, banded_tiles, form);
        solver.update_in_place(version(2).values);
        BOOST_TEST(same_bits(solver.advanced(b, b, 3), fresh(2)));
        solver.update(version(3));
        BOOST_TEST(same_bits(solver.advanced(b, b, 3), fresh(3)));
      }
    }
  });
}

BOOST_AUTO_TEST_CASE(each_schedule_solves_with_the_new_values) {
  const Crs a = dominant(Pattern::renumbered_mesh, 150, 2);
  const Values b = random_values(a.rows());
  for_each_of(all_schedules, [&](Schedule before) {
    for_each_of(all_schedules, [&](Schedule after) {
      AnySolver solver(dominant(Pattern::renumbered_mesh, 150), {.l1 = true}, {before, 16});
      Values x = zeros(a);
      solver.solve(b, x, {.schedule = before, .max_sweeps = 2});
      solver.update(a);
      const SolveReport report = solver.solve(b, x, {.schedule = after});
      BOOST_TEST(has_solved(report, a, b, x));
      BOOST_TEST(!report.fell_back);
    });
  });
}

BOOST_AUTO_TEST_CASE(a_change_of_one_bit_in_any_entry_is_taken_without_an_update) {
  Random random(3);
  for_each_of(all_patterns, [&](Pattern pattern) {
    Crs a = scrambled(dominant(pattern, 150), random);
    const Values b = random_values(a.rows());
    const Relaxation relaxation = random_relaxation(random);
    const Form form{.types = random.pick({Types::double_i32_i32, Types::double_i64_i64}),
                    .matrix_on_host = random.one_in(2),
                    .staging = random.pick({Staging::automatic, Staging::always})};
    BOOST_TEST_CONTEXT(describe(relaxation) << ", " << describe(form)) {
      AnySolver solver(a, relaxation, banded_tiles, form);
      for (int change = 0; change < 4; ++change) {
        double& value = a.values[random.between(0, std::ssize(a.values) - 1)];
        value = change == 0 ? std::nextafter(value, infinite) : 1.25 * value;
        solver.overwrite(a);
        BOOST_TEST(same_bits(solver.advanced(b, b, 2),
                             AnySolver(a, relaxation, banded_tiles, form).advanced(b, b, 2)));
      }
    }
  });
}

BOOST_AUTO_TEST_CASE(each_call_and_schedule_uses_the_matrix_as_it_is_now) {
  const Crs old = mesh(100, 4, 4);
  const Values b = random_values(old.rows());
  const Form streamed{
      .matrix_on_host = true, .staging = Staging::always, .memory_limit = 2 * old.bytes()};
  for (const Form& form : {Form{}, streamed}) {
    for_each_of(all_schedules, [&](Schedule schedule) {
      AnySolver solver(old, jacobi, {schedule, 64}, form);
      // The last has another pattern.
      for (const Crs& a : {scaled(old, 2), mesh(4, 100, 4)}) {
        solver.overwrite(a);
        Values x = zeros(a);
        BOOST_TEST(has_solved(solver.solve(b, x, {1e-3, Measure::relative_residual, schedule}), a,
                              b, x, 1e-3));
      }
      solver.overwrite(old);
      Values y = b;
      solver.apply(b, y, 2);
      BOOST_TEST(near(y, SerialSweeps(old, jacobi).advance(b, zeros(old), 2)));
    });
  }
}

BOOST_AUTO_TEST_CASE(a_change_that_spoils_the_matrix_is_refused_at_the_next_call) {
  const Crs a = mesh(6, 5, 1);
  const Values b = random_values(a.rows());
  AnySolver solver(a, gauss_seidel);
  const Values expected = solver.advanced(b, b, 2);
  const auto refusal = [&](const std::function<void(Crs&)>& spoil) {
    Crs wrong = a;
    spoil(wrong);
    solver.overwrite(wrong);
    return message_of<ArgumentError>([&] { (void)solver.advanced(b, b, 2); });
  };
  BOOST_TEST(mentions(refusal([](Crs& m) { m.values[m.position(7, 8)] = not_a_number; }), "row 7"));
  BOOST_TEST(mentions(refusal([](Crs& m) { m.indices[m.position(7, 8)] = 1000; }), "row 7"));
  BOOST_TEST(mentions(refusal([](Crs& m) { m.offsets[8] = 1'000'000; }), "row 7"));
  solver.overwrite(a);
  BOOST_TEST(same_bits(solver.advanced(b, b, 2), expected));
}

BOOST_AUTO_TEST_CASE(without_detection_only_an_update_takes_new_values) {
  const Crs a = mesh(6, 5, 1);
  const Values b = random_values(a.rows());
  AnySolver solver(a, jacobi, {.detect_changes = false});
  solver.overwrite(scaled(a, 2));
  BOOST_TEST(near(solver.advanced(b, b, 2), SerialSweeps(a, jacobi).advance(b, b, 2)));
  solver.update_in_place(scaled(a.values, 2));
  BOOST_TEST(near(solver.advanced(b, b, 2), SerialSweeps(scaled(a, 2), jacobi).advance(b, b, 2)));
}

BOOST_AUTO_TEST_CASE(each_call_waits_for_the_started_chains_of_any_executor) {
  const Crs a = mesh(50, 4, 4);
  const Values b = random_values(a.rows());
  for (const Call call : {Call::solve, Call::streamed_solve, Call::cg}) {
    BOOST_TEST(relative_residual(scaled(a, 2), scaled(b, 4), solve_after_start(call, a, b)) <=
               1e-8);
  }
}

BOOST_AUTO_TEST_CASE(omega_and_symmetry_follow_the_values) {
  const Relaxation sor{.method = Method::sor};
  const Values b = random_values(40);
  AnySolver solver(chain(40, -1, 4, -1), sor);
  for (const Crs& a : {chain(40, -1, 2, -1), chain(40, -1, 3, -2), chain(40, -1, 3, -1)}) {
    solver.update(a);
    AnySolver fresh(a, sor);
    BOOST_TEST(solver.summary().omega == fresh.summary().omega);
    BOOST_TEST(solver.summary().symmetric == fresh.summary().symmetric);
    BOOST_TEST(same_bits(solver.advanced(b, b, 3), fresh.advanced(b, b, 3)));
  }
}

BOOST_AUTO_TEST_CASE(an_entry_that_was_zero_at_set_up_counts_later) {
  const Crs a = chain(40, -1, 3, -1);
  const Values b = random_values(40);
  AnySolver solver(chain(40, 0, 3, 0), gauss_seidel);
  solver.update(a);
  BOOST_TEST(same_bits(solver.advanced(b, b, 3), AnySolver(a, gauss_seidel).advanced(b, b, 3)));
}

BOOST_AUTO_TEST_CASE(a_wrong_matrix_is_refused_and_the_solver_works_as_before) {
  const Crs a = mesh(12, 5, 4);
  const Values b = random_values(a.rows());
  for_methods_under(all_schedules, [&](const Relaxation& relaxation, Schedule schedule) {
    AnySolver solver(a, relaxation, {schedule, 16, 2});
    const Values expected = solver.advanced(b, b, 3);
    const auto refusal = [&](const std::function<void(Crs&)>& spoil) {
      Crs wrong = scaled(a, 3);
      spoil(wrong);
      std::string message = message_of<ArgumentError>([&] { solver.update(wrong); });
      BOOST_TEST(same_bits(solver.advanced(b, b, 3), expected));
      return message;
    };
    BOOST_TEST(mentions(refusal([](Crs& m) { m.values[m.position(57, 57)] = 0; }), "row 57"));
    BOOST_TEST(mentions(refusal([](Crs& m) { m.values.back() = not_a_number; }), "row 59"));
    BOOST_TEST(mentions(refusal([](Crs& m) { m.indices[m.position(7, 8)] = 9; }), "pattern"));
    BOOST_TEST(mentions(refusal([](Crs& m) { --m.offsets[8]; }), "pattern"));
    BOOST_TEST(mentions(refusal([](Crs& m) { m = mesh(5, 12); }), "pattern"));
    BOOST_TEST(mentions(refusal([](Crs& m) { m = mesh(13, 5); }), "65 rows"));
    BOOST_TEST(mentions(refusal([](Crs& m) { m.indices.front() = -5; }), "millrace: "));
    BOOST_TEST(mentions(refusal([](Crs& m) { ++m.columns; }), "millrace: "));
    Values x = zeros(a);
    const SolveReport report = solver.solve(b, x, {.schedule = schedule});
    BOOST_TEST(has_solved(report, a, b, x));
  });
}

BOOST_AUTO_TEST_CASE(values_that_were_refused_in_place_can_be_mended_in_place) {
  const Crs a = mesh(6, 5, 1);
  const Values b = random_values(a.rows());
  AnySolver solver(mesh(6, 5), gauss_seidel);
  BOOST_CHECK_THROW(solver.update_in_place(scaled(a.values, 0)), ArgumentError);
  solver.update_in_place(a.values);
  BOOST_TEST(same_bits(solver.advanced(b, b, 3), AnySolver(a, gauss_seidel).advanced(b, b, 3)));
}

BOOST_AUTO_TEST_CASE(a_duplicate_of_the_diagonal_belongs_to_the_pattern) {
  const auto with_duplicate = [](Index row) {
    Entries entries = mesh(5, 6).entries();
    entries.push_back({row, row, 0});
    return Crs(30, entries);
  };
  AnySolver solver(with_duplicate(3));
  BOOST_CHECK_THROW(solver.update(with_duplicate(20)), ArgumentError);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace millrace::sparse::test
