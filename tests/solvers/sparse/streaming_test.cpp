// Tests sparse solves of a host matrix that exceeds the memory limit, and so is streamed.
#include "solvers/sparse/support/checks.hpp"

namespace millrace::sparse::test {
namespace {

Form within(std::size_t memory_limit) {
  return {.matrix_on_host = true,
          .b = Place::host,
          .x = Place::host,
          .staging = Staging::always,
          .memory_limit = memory_limit};
}

Crs long_mesh() { return mesh(is_fast_build ? 400 : 100, 6, 2); }

Verdict has_streamed(const AnySolver& solver, std::size_t limit) {
  const std::size_t peak = solver.statistics().peak_bytes;
  Verdict verdict(solver.summary().streamed && peak > 0 && peak <= limit);
  verdict.message() << "\nstreamed: " << solver.summary().streamed << ", with " << peak << " of "
                    << limit << " bytes";
  return verdict;
}

/// The minimum that the error states under a limit of one byte. Set-up or the call may throw it.
std::size_t least_limit(const Crs& a, const Relaxation& relaxation, Schedule schedule) {
  const Values start = random_values(a.rows());
  Values x = start;
  try {
    AnySolver(a, relaxation, {.schedule = schedule}, within(1))
        .solve(start, x, {.schedule = schedule});
  } catch (const MemoryLimitError& error) {
    BOOST_TEST(same_bits(x, start));
    return error.minimum();
  }
  BOOST_ERROR("one byte was enough");
  return 1;
}

}  // namespace

BOOST_AUTO_TEST_SUITE(sparse_streaming)

BOOST_AUTO_TEST_CASE(each_relaxation_gives_the_values_of_resident_sweeps) {
  for (const Crs& a :
       {long_mesh(), dominant(Pattern::renumbered_mesh, is_fast_build ? 1000 : 500)}) {
    const Values b = random_values(a.rows());
    const std::size_t limit = a.bytes() / 2;
    for_each_of(all_relaxations(), [&](const Relaxation& relaxation) {
      AnySolver resident(a, relaxation);
      AnySolver solver(a, relaxation, {}, within(limit));
      BOOST_TEST((solver.colours() == resident.colours()));
      BOOST_TEST(near(solver.advanced(b, b, 5), resident.advanced(b, b, 5)));
      BOOST_TEST(has_streamed(solver, limit));
    });
  }
}

BOOST_AUTO_TEST_CASE(random_problems_give_the_serial_values_down_to_the_least_limit) {
  for (int seed = 0; seed < seeds(is_fast_build ? 48 : 12); ++seed) {
    Random random(seed);
    const Pattern pattern = all_patterns.at(seed % all_patterns.size());
    const Crs a =
        scrambled(dominant(pattern, random.between(100, is_fast_build ? 1500 : 300), seed), random);
    const Relaxation relaxation = random_relaxation(random);
    const std::size_t least = least_limit(a, relaxation, Schedule::tiled);
    const Form form = within(least + (random.one_in(3) ? 0 : random.between(0, a.bytes() / 2)));
    const Index sweeps = random.between(0, 5);
    BOOST_TEST_CONTEXT("seed " << seed << ": " << pattern << ", " << describe(relaxation) << ", "
                               << describe(form)) {
      AnySolver solver(a, relaxation, {}, form);
      const Values b = random_values(a.rows(), seed);
      BOOST_TEST(near(solver.advanced(b, b, sweeps),
                      oracle_of(solver, a, relaxation).advance(b, b, sweeps)));
      Values x = b;
      const SolveReport report = solver.solve(b, x, {.tolerance = 0, .max_sweeps = sweeps});
      BOOST_TEST(is_true(report, a, b, x));
      BOOST_TEST(solver.statistics().peak_bytes <= form.memory_limit);
    }
  }
}

BOOST_AUTO_TEST_CASE(each_schedule_reaches_a_true_residual_within_the_limit) {
  const Crs a = renumbered(long_mesh());
  const Values b = random_values(a.rows());
  const std::size_t limit = a.bytes() / 2;
  for_each_of({jacobi, gauss_seidel}, [&](const Relaxation& relaxation) {
    for_each_of(all_schedules, [&](Schedule schedule) {
      AnySolver solver(a, relaxation, {.schedule = schedule}, within(limit));
      Values x = zeros(a);
      const SolveOptions options{.tolerance = 1e-4, .schedule = schedule};
      const SolveReport report = solver.solve(b, x, options);
      BOOST_TEST(has_solved(report, a, b, x, 1e-4));
      BOOST_TEST(!report.fell_back);
      BOOST_TEST(has_streamed(solver, limit));
      if (schedule != Schedule::plain && schedule != Schedule::tiled) return;
      x = zeros(a);
      BOOST_TEST(AnySolver(a, relaxation).solve(b, x, options).sweeps == report.sweeps);
    });
  });
}

BOOST_AUTO_TEST_CASE(each_measure_is_that_of_resident_sweeps) {
  const Crs a = long_mesh();
  const Values b = scaled(random_values(a.rows()), 1e200);
  for_each_of({jacobi, {.sweep = Sweep::symmetric}}, [&](const Relaxation& relaxation) {
    AnySolver resident(a, relaxation);
    AnySolver solver(a, relaxation, {}, within(a.bytes() / 2));
    for (const Measure measure : all_measures) {
      const auto measured_by = [&](AnySolver& which) {
        Values x = zeros(a);
        return which.solve(b, x, {.measure = measure, .max_sweeps = 3}).measure;
      };
      BOOST_TEST(measured_by(solver) / measured_by(resident) == 1, tolerance(1e-9));
    }
  });
}

BOOST_AUTO_TEST_CASE(one_upload_serves_several_sweeps_however_the_mesh_is_numbered) {
  constexpr Index sweeps = 12;
  const Crs banded = mesh(2000, 4, 1);
  for (const Crs& a : {banded, renumbered(banded)}) {
    const Values b = random_values(a.rows());
    for_each_of({jacobi, gauss_seidel}, [&](const Relaxation& relaxation) {
      AnySolver solver(a, relaxation, {}, within(a.bytes() / 2));
      const std::size_t before = solver.statistics().bytes_to_device;
      BOOST_TEST(near(solver.advanced(b, b, sweeps),
                      oracle_of(solver, a, relaxation).advance(b, b, sweeps)));
      const std::size_t bytes = solver.statistics().bytes_to_device - before;
      BOOST_TEST(bytes > a.bytes() / 2);
      BOOST_TEST(bytes < sweeps * a.bytes() / 2);
      BOOST_TEST(solver.summary().sweeps_per_pass > 1);
    });
  }
}

BOOST_AUTO_TEST_CASE(room_goes_to_the_sweeps_of_a_pass_before_it_goes_to_the_residual) {
  const Crs a = mesh(200, 8, 8);
  const Values b = random_values(a.rows());
  const std::size_t for_one = least_limit(a, jacobi, Schedule::tiled);
  const auto least_for = [&](Index sweeps) {
    for (std::size_t limit = for_one; limit < a.bytes(); limit += 512) {
      AnySolver solver(a, jacobi, {.sweeps_per_pass = sweeps}, within(limit));
      if (solver.summary().sweeps_per_pass < sweeps) continue;
      Values x = zeros(a);
      BOOST_TEST(is_true(solver.solve(b, x, {.tolerance = 0, .max_sweeps = sweeps}), a, b, x));
      BOOST_TEST(has_streamed(solver, limit));
      return limit;
    }
    BOOST_ERROR("no limit had room for " << sweeps << " sweeps");
    return a.bytes();
  };
  // Had it to make room for the residual too, the second sweep would take twice that of the third.
  const std::size_t for_two = least_for(2);
  BOOST_TEST(for_two - for_one < (least_for(3) - for_two) * 3 / 2);
}

BOOST_AUTO_TEST_CASE(any_type_and_any_place_of_the_vectors_will_do) {
  const Crs a = dominant(Pattern::cyclic_band, 1000);
  const Values b = random_values(a.rows());
  const Values start = random_values(a.rows(), 2);
  for (std::size_t i = 0; i < all_places.size(); ++i) {
    Form form = within(a.bytes() / 2);
    form.types = all_types.at(i);
    form.b = all_places.at((i + 2) % all_places.size());
    form.x = all_places.at(i);
    BOOST_TEST_CONTEXT(describe(form)) {
      AnySolver solver(a, gauss_seidel, {.sweeps_per_pass = 2}, form);
      const SerialSweeps serial = oracle_of(solver, a, gauss_seidel);
      BOOST_TEST(
          near(solver.advanced(b, start, 3), serial.advance(b, start, 3), rounding_of(form)));
      Values y = start;
      solver.apply(b, y, 2, 3, -1);
      BOOST_TEST(
          near(y, combined(3, serial.advance(b, zeros(a), 2), -1, start), rounding_of(form)));
      BOOST_TEST(has_streamed(solver, form.memory_limit));
    }
  }
}

BOOST_AUTO_TEST_CASE(a_matrix_that_fits_is_not_streamed) {
  const Crs a = long_mesh();
  AnySolver solver(a, gauss_seidel, {}, within(20 * a.bytes()));
  BOOST_TEST(!solver.summary().streamed);
  const std::size_t before = solver.statistics().bytes_to_device;
  Values x = zeros(a);
  solver.advance(random_values(a.rows()), x, 10);
  BOOST_TEST(solver.statistics().bytes_to_device - before < a.bytes() / 2);
}

BOOST_AUTO_TEST_CASE(the_minimum_of_a_memory_limit_error_is_enough_under_each_schedule) {
  const Crs a = mesh(40, 4, 4);
  const Values b = random_values(a.rows());
  for_methods_under(all_schedules, [&](const Relaxation& relaxation, Schedule schedule) {
    const std::size_t least = least_limit(a, relaxation, schedule);
    AnySolver solver(a, relaxation, {.schedule = schedule}, within(least));
    Values x = zeros(a);
    const SolveReport report =
        solver.solve(b, x, {.tolerance = 0.05, .schedule = schedule, .chunk = 2});
    BOOST_TEST(has_solved(report, a, b, x, 0.05));
    BOOST_TEST(solver.statistics().peak_bytes <= least);
  });
}

BOOST_AUTO_TEST_CASE(the_stated_minimum_is_enough_both_ways_where_the_planner_groups_slices,
                     *boost::unit_test::precondition([](auto) { return is_fast_build; })) {
  // If slices are paired from the last, the heavy ones pair up. If paired from the first, none do.
  constexpr Index rows = Index{65537} * 32;
  Entries entries;
  for (Index row = 0; row < rows; ++row) {
    entries.push_back({row, row, 100});
    if (row >= 2048 || row % 256 < 32 || row % 256 >= 96) continue;
    const Index first = (row / 256 * 256) + 32;
    for (Index column = first; column < first + 64; ++column) {
      if (column != row) entries.push_back({row, column, -1});
    }
  }
  const Crs a(rows, entries);
  for_each_of({jacobi, {.sweep = Sweep::symmetric}}, [&](const Relaxation& relaxation) {
    const std::size_t least = least_limit(a, relaxation, Schedule::tiled);
    BOOST_CHECK_NO_THROW(AnySolver(a, relaxation, {}, within(least)));
  });
}

BOOST_AUTO_TEST_CASE(omega_is_estimated_as_for_a_resident_matrix) {
  const Crs a = mesh(100, 10);
  const Relaxation sor{.method = Method::sor, .order = Order::multicolour};
  const Summary summary = AnySolver(a, sor, {}, within(a.bytes() / 2)).summary();
  BOOST_TEST(summary.streamed);
  BOOST_TEST(summary.symmetric);
  BOOST_TEST(summary.omega == AnySolver(a, sor).summary().omega, tolerance(1e-6));
}

BOOST_AUTO_TEST_CASE(new_values_are_taken_and_wrong_ones_are_not) {
  const Crs a = dominant(Pattern::renumbered_mesh, 1000, 2);
  const Values b = random_values(a.rows());
  AnySolver solver(dominant(Pattern::renumbered_mesh, 1000), gauss_seidel, {},
                   within(a.bytes() / 2));
  solver.update(a);
  Crs wrong = scaled(a, 2);
  wrong.values[wrong.position(987, 987)] = 0;
  BOOST_TEST(mentions(message_of<ArgumentError>([&] { solver.update(wrong); }), "row 987"));
  BOOST_TEST(near(solver.advanced(b, b, 3), oracle_of(solver, a, gauss_seidel).advance(b, b, 3)));
  BOOST_TEST(has_streamed(solver, a.bytes() / 2));
}

BOOST_AUTO_TEST_CASE(a_diverging_solve_returns_its_best_iterate) {
  const Crs a = mesh(100, 6, -1.5);
  const Values b = random_values(a.rows());
  for_each_of(all_schedules, [&](Schedule schedule) {
    Values x = zeros(a);
    const SolveReport report =
        AnySolver(a, gauss_seidel, {}, within(a.bytes() / 2))
            .solve(b, x, {.schedule = schedule, .chunk = 4, .max_sweeps = 1000});
    BOOST_TEST(to_string(report.status) == "diverged");
    BOOST_TEST(is_true(report, a, b, x));
    BOOST_TEST(report.measure <= 1 + 1e-12);
  });
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace millrace::sparse::test
