// Tests that grid solves on MPI ranks end as those of one process do.
#include <cmath>
#include <millrace/core/error.hpp>

#include "solvers/grid/support/laplace_plate.hpp"
#include "solvers/grid/support/local_layers.hpp"
#include "solvers/grid/support/memory_limits.hpp"
#include "solvers/grid/support/mpi_world.hpp"
#include "solvers/grid/support/stencils.hpp"
#include "solvers/support/reports.hpp"
#include "solvers/support/schedules.hpp"
#include "support/messages.hpp"

namespace millrace::test::solvers {

BOOST_FIXTURE_TEST_SUITE(ranks_solves, MpiWorld, *boost::unit_test::disabled())

BOOST_AUTO_TEST_CASE(shares_are_even_and_follow_each_other) {
  for (const Index layers : {0, 3, 12, 1001}) {
    const Ranks::Share share = ranks.share(layers);
    Index end = 0;
    MPI_Scan(&share.count, &end, 1, MPI_INT64_T, MPI_SUM, MPI_COMM_WORLD);
    BOOST_TEST(share.first + share.count == end);
    BOOST_TEST(std::abs((share.count * size) - layers) < size);
    if (is_last()) BOOST_TEST(end == layers);
    BOOST_TEST(Ranks().share(layers).count == layers);
  }
}

BOOST_AUTO_TEST_CASE(the_automatic_omega_is_that_of_one_process) {
  for (const Method method : all_methods) {
    for (const Sides& ends : {Sides(Border::periodic), Sides(Border::reflecting, Border::fixed)}) {
      for (const Index layers : {16, 17}) {
        BOOST_TEST_CONTEXT(method << ", " << layers << ", " << static_cast<int>(ends.low)) {
          const SharedSystem system(oblong(method, layers, ends), ranks);
          BOOST_TEST(automatic_omega(system.own) == automatic_omega(system.whole));
        }
      }
    }
  }
}

BOOST_AUTO_TEST_CASE(built_in_methods_stop_where_one_process_does_with_its_bits) {
  for (const Method method : all_methods) {
    for (const Schedule schedule : exact_schedules) {
      for (const Border ends : {Border::fixed, Border::periodic}) {
        BOOST_TEST_CONTEXT(method << ", " << name_of(schedule) << ", " << static_cast<int>(ends)) {
          const SharedSystem system(oblong(method, 17, ends), ranks);
          const SolveOptions options{.tolerance = 1e-4, .schedule = schedule, .chunk = 7};
          std::vector<double> expected = system.whole.start;
          const SolveReport alone = relax(system.whole, expected, options);
          std::vector<double> u = system.own.start;
          const SolveReport report = relax(system.own, u, options);
          BOOST_TEST(report.converged());
          BOOST_TEST(report.sweeps == alone.sweeps);
          BOOST_TEST(report.measure == alone.measure, boost::test_tools::tolerance(1e-10));
          BOOST_TEST(difference(u, system.part.of(expected)) == "");
          BOOST_TEST(is_same_on_all_ranks(text_without_seconds(report)));
        }
      }
    }
  }
}

BOOST_AUTO_TEST_CASE(a_large_row_on_one_rank_does_not_hide_the_others) {
  const SharedSystem system(
      with_large_rows(oblong(Method::red_black_variable_3d, 17), LargeRows::pinned_cell), ranks);
  std::vector<double> u = system.own.start;
  BOOST_TEST(relax(system.own, u, {.tolerance = 1e-6}, 1).converged());
  BOOST_TEST(largest_distance(u, system.own.solution) < 1e-4);
}

BOOST_AUTO_TEST_CASE(the_mean_of_f_over_all_ranks_decides_whether_there_is_a_solution) {
  System whole =
      manufacture(Method::red_black_2d, {.unknowns = {20, 4}, .borders = Border::periodic});
  const SharedSystem balanced(whole, ranks);
  std::vector<double> u = balanced.own.start;
  BOOST_TEST(relax(balanced.own, u, {.tolerance = 1e-3}).converged());
  whole.f[whole.cell(1, 1)] += 40;
  const SharedSystem unbalanced(whole, ranks);
  BOOST_TEST(mentions(message_of<ArgumentError>([&] { relax(unbalanced.own, u); }), "it is 0.5"));
}

BOOST_AUTO_TEST_CASE(coefficients_that_vary_stream_with_each_part) {
  const SharedSystem system(oblong(Method::red_black_variable_3d, 301, Border::periodic), ranks);
  // Streamed sweeps are exact under every schedule.
  for (const Schedule schedule : {Schedule::tiled, Schedule::async, Schedule::async_tiled}) {
    std::vector<double> u = system.own.start;
    const SolveReport report = relax(streamed(system.own, schedule), u,
                                     {.tolerance = 1e-3, .schedule = schedule, .chunk = 4});
    BOOST_TEST(report.converged());
    BOOST_TEST(difference(u, system.after(report.sweeps)) == "");
  }
}

BOOST_AUTO_TEST_CASE(built_in_methods_find_the_solution_under_asynchronous_schedules) {
  for (const Method method : all_methods) {
    for (const Schedule schedule : async_schedules) {
      BOOST_TEST_CONTEXT(method << ", " << name_of(schedule)) {
        const SharedSystem system(oblong(method, 30, Border::periodic), ranks);
        std::vector<double> u = system.own.start;
        const SolveReport report = relax(system.own, u, {.tolerance = 1e-5, .schedule = schedule});
        BOOST_TEST(report.converged());
        BOOST_TEST(largest_distance(u, system.own.solution) < 1e-3);
        BOOST_TEST(is_same_on_all_ranks(text_without_seconds(report)));
      }
    }
  }
}

BOOST_AUTO_TEST_CASE(a_user_measure_gets_the_local_layers_and_the_maximum_over_ranks_is_used) {
  const SharedSystem system(oblong(Method::red_black_2d, 20), ranks);
  const auto error = [&](const std::vector<double>& u) {
    BOOST_TEST(u.size() == system.own.solution.size());
    return largest_distance(system.own.solution, u);
  };
  std::vector<double> u = system.own.start;
  const SolveReport report = relax(system.own, u, {.tolerance = 1e-3}, {}, error);
  BOOST_TEST(report.converged());
  BOOST_TEST(report.measure ==
             largest_distance(swept(system.whole, report.sweeps), system.whole.solution));
}

BOOST_AUTO_TEST_CASE(a_user_measure_that_is_nan_on_one_rank_is_divergence_on_all) {
  const SharedSystem system(oblong(Method::red_black_2d, 20), ranks);
  for (int flawed = 0; flawed < size; ++flawed) {
    std::vector<double> u = system.own.start;
    const SolveReport report = relax(system.own, u, {}, {}, [&](const std::vector<double>& /*u*/) {
      return rank == flawed ? std::nan("") : 0;
    });
    BOOST_TEST(to_string(report.status) == "diverged");
  }
}

BOOST_AUTO_TEST_CASE(a_stop_on_one_rank_cancels_all) {
  const SharedSystem system(oblong(Method::jacobi_2d, 20), ranks);
  for (const Schedule schedule : exact_schedules) {
    std::stop_source source;
    SolveOptions options{.tolerance = 0, .schedule = schedule, .chunk = 3};
    if (is_last()) {
      options.stop = source.get_token();
      options.observer = [&](const Check& check) {
        if (check.sweeps == 9) source.request_stop();
      };
    }
    std::vector<double> u = system.own.start;
    const SolveReport report = relax(system.own, u, options);
    BOOST_TEST(to_string(report.status) == "cancelled");
    BOOST_TEST(is_same_on_all_ranks(text_without_seconds(report)));
    BOOST_TEST(difference(u, system.after(report.sweeps)) == "");
  }
}

BOOST_AUTO_TEST_CASE(a_time_limit_on_one_rank_ends_an_endless_chunk_on_all) {
  const SharedSystem system(oblong(Method::jacobi_2d, 20), ranks);
  constexpr Index endless = 1'000'000'000'000;
  for (const Schedule schedule : all_schedules) {
    SolveOptions options{.schedule = schedule, .chunk = endless, .max_sweeps = endless};
    if (is_last()) options.max_seconds = 0.01;
    std::vector<double> u = system.own.start;
    const SolveReport report =
        relax(system.own, u, options, {}, [](const std::vector<double>& /*u*/) { return 1.0; });
    BOOST_TEST(to_string(report.status) == "limit");
    BOOST_TEST(is_same_on_all_ranks(text_without_seconds(report)));
  }
}

BOOST_AUTO_TEST_CASE(a_solve_in_pieces_equals_an_unbroken_one) {
  const SharedSystem system(oblong(Method::red_black_2d, 21, Border::periodic), ranks);
  for (const Schedule schedule : exact_schedules) {
    for (const Measure measure : {Measure::relative_residual, Measure::largest_change}) {
      BOOST_TEST_CONTEXT(name_of(schedule) << ", " << name_of(measure)) {
        const SolveOptions options{.measure = measure, .schedule = schedule, .first_chunk = 2};
        std::vector<double> expected = system.own.start;
        const SolveReport unbroken = relax(system.own, expected, options);
        std::vector<double> u = system.own.start;
        BOOST_TEST(text_without_seconds(relax_in_pieces(system.own, u, options)) ==
                   text_without_seconds(unbroken));
        BOOST_TEST(difference(u, expected) == "");
      }
    }
  }
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_FIXTURE_TEST_SUITE(laplace_on_ranks, MpiWorld, *boost::unit_test::disabled())

BOOST_AUTO_TEST_CASE(the_full_plate_stops_at_sweep_2247) {
  if (!is_fast_build) return;
  Trial plate = plate_of(full_plate);
  const LocalLayers part = local_layers_of(plate, uneven_share(ranks, full_plate));
  plate.grid.ranks = ranks;
  plate.extents = part.own_extents();
  plate.field = part.input_of(plate.field, false);
  plate.block_size = std::ssize(plate.field);
  const Outcome outcome = perform(laplace_stencil(), plate);
  double sum = sum_of_unknowns(outcome.memory);
  MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  check_full_plate(outcome.report, sum);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace millrace::test::solvers
