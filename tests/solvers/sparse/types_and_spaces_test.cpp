// Tests the sparse solver with each supported type and memory space of matrices and vectors.
#include "solvers/sparse/support/checks.hpp"

namespace millrace::sparse::test {
namespace {

bool is_out_of_reach(const Form& form) {
  const auto on_device = [](Place place) {
    return place == Place::device || place == Place::strided_on_device;
  };
  return has_device() && form.runs_on_host &&
         (!form.matrix_on_host || on_device(form.b) || on_device(form.x));
}

void check_each_call(const Form& form, const Relaxation& relaxation, Schedule schedule) {
  const Crs a = dominant(Pattern::nine_point, 45);
  const Values b = random_values(a.rows());
  const Values start = random_values(a.rows(), 2);
  BOOST_TEST_CONTEXT(describe(form) << ", " << describe(relaxation) << ", " << name_of(schedule)) {
    AnySolver solver(a, relaxation, {.tile_rows = 10}, form);
    BOOST_TEST(!solver.summary().streamed);
    const SerialSweeps serial = oracle_of(solver, a, relaxation);
    BOOST_TEST(near(solver.advanced(b, start, 3), serial.advance(b, start, 3), rounding_of(form)));

    const Values z = serial.advance(b, zeros(a), 2);
    Values x = start;
    solver.apply(b, x, 2, 0.5, -1);
    BOOST_TEST(near(x, combined(0.5, z, -1, start), rounding_of(form)));
    x = b;
    solver.apply_in_place(x, 2, 1, 0);
    BOOST_TEST(near(x, z, rounding_of(form)));

    x = start;
    BOOST_TEST(solver.solve(b, x, {.tolerance = 1e-5, .schedule = schedule}).converged());
    BOOST_TEST(relative_residual(a, b, x) < 1.05e-5);
  }
}

}  // namespace

BOOST_AUTO_TEST_SUITE(sparse_types_and_spaces)

BOOST_AUTO_TEST_CASE(each_type_works_under_each_schedule) {
  for (const Types types : all_types) {
    for (const Schedule schedule : all_schedules) {
      check_each_call({.types = types}, jacobi, schedule);
      check_each_call({.types = types, .matrix_on_host = true}, gauss_seidel, schedule);
    }
  }
}

BOOST_AUTO_TEST_CASE(the_matrix_and_the_vectors_may_be_anywhere_that_the_executor_can_reach) {
  Random random(1);
  for (const Place b : all_places) {
    for (const Place x : all_places) {
      for (const bool runs_on_host : {false, true}) {
        for (const bool matrix_on_host : {false, true}) {
          const Form form{.types = random.pick({Types::double_i32_u64, Types::float_i32_u32}),
                          .matrix_on_host = matrix_on_host,
                          .b = b,
                          .x = x,
                          .runs_on_host = runs_on_host,
                          .staging = random.pick({Staging::automatic, Staging::always})};
          const Schedule schedule = all_schedules.at(random.between(0, 4));
          if (is_out_of_reach(form)) {
            BOOST_CHECK_THROW(check_each_call(form, jacobi, schedule), ArgumentError);
          } else {
            check_each_call(form, random_relaxation(random), schedule);
          }
        }
      }
    }
  }
}

BOOST_AUTO_TEST_CASE(the_type_of_the_indices_and_the_place_of_the_data_change_no_bit) {
  const Crs a = dominant(Pattern::power_law, 200);
  const Values b = random_values(a.rows());
  for_each_of(some_relaxations(), [&](const Relaxation& relaxation) {
    const Values expected = AnySolver(a, relaxation).advanced(b, b, 4);
    for (const Types types : {Types::double_i32_u64, Types::double_i64_i64}) {
      const Form form{types, true, Place::strided_on_host, Place::region};
      BOOST_TEST(same_bits(AnySolver(a, relaxation, {}, form).advanced(b, b, 4), expected));
    }
  });
}

BOOST_AUTO_TEST_CASE(b_and_x_may_be_neighbours_in_one_array) {
  const Crs a = mesh(5, 5, 1);
  for (const Place place : {Place::device, Place::strided_on_host}) {
    const Values before = random_values(50);
    Values memory = before;
    const SolveReport report = AnySolver(a, {}, {}, {.x = place}).solve_within(memory);
    const Values b(before.begin(), before.begin() + 25);
    BOOST_TEST(same_bits({memory.begin(), memory.begin() + 25}, b));
    BOOST_TEST(has_solved(report, a, b, {memory.begin() + 25, memory.end()}));
  }
}

BOOST_AUTO_TEST_CASE(a_matrix_without_rows_is_solved_at_once) {
  Crs without_offsets;
  without_offsets.offsets.clear();
  for (const Crs& a : {Crs(), without_offsets}) {
    for_methods_under(all_schedules, [&](const Relaxation& relaxation, Schedule schedule) {
      AnySolver solver(a, relaxation, {.schedule = schedule});
      Values x;
      const SolveReport report = solver.solve({}, x, {.schedule = schedule});
      BOOST_TEST(report.converged());
      BOOST_TEST(report.sweeps == 0);
      BOOST_TEST(solver.solve({}, x, {0, Measure::largest_change, schedule}).converged());
      solver.advance({}, x, 2);
      solver.apply({}, x);
      solver.update(a);
      BOOST_TEST(solver.colours().empty());
    });
  }
  BOOST_TEST(AnySolver(Crs(), {.method = Method::sor}).summary().omega == 1);
}

BOOST_AUTO_TEST_CASE(each_method_solves_a_matrix_of_one_row) {
  for_each_of({jacobi, gauss_seidel, {.method = Method::sor}}, [](const Relaxation& relaxation) {
    for_each_of(all_schedules, [&](Schedule schedule) {
      Values x{7};
      BOOST_TEST(AnySolver(from_dense({{-4}}), relaxation)
                     .solve({2}, x, {.schedule = schedule})
                     .converged());
      BOOST_TEST(near(x, {-0.5}, 1e-8));
    });
  });
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace millrace::sparse::test
