// Tests that Jacobi, Gauss-Seidel and SOR find known solutions on grids, and report true measures.
#include <boost/test/unit_test.hpp>
#include <cmath>
#include <numbers>

#include "solvers/grid/support/elliptic_system.hpp"
#include "solvers/support/schedules.hpp"

namespace millrace::test::solvers {
namespace {

using boost::test_tools::tolerance;

bool is_jacobi(Method method) {
  return method == Method::jacobi_2d || method == Method::jacobi_float_3d;
}
bool is_float(Method method) { return method == Method::jacobi_float_3d; }

constexpr Triple modest = is_fast_build ? Triple{13, 10, 7} : Triple{7, 6, 3};

Recipe mixed_helmholtz() {
  return {.unknowns = modest,
          .borders = {{Border::fixed, Border::reflecting}, Border::periodic, Border::reflecting},
          .spacing = {0.5, 0.75, 1},
          .conductivity = 1.5,
          .shift = 2};
}

/// The sweeps from the start to the tolerance.
Index sweeps_for(const System& system) {
  std::vector<double> u = system.start;
  const SolveReport report = relax(system, u, {.max_sweeps = 50'000});
  BOOST_TEST(report.converged());
  return report.sweeps;
}

void check_solution(const System& system, Schedule schedule, std::optional<double> omega) {
  const double goal = is_float(system.method) ? 1e-5 : 1e-9;
  std::vector<double> u = system.start;
  const SolveReport report =
      relax(system, u, {.tolerance = goal, .schedule = schedule, .max_sweeps = 20'000}, omega);
  BOOST_TEST(to_string(report.status) == "converged");
  BOOST_TEST(system.relative_residual(u) <= 1.01 * goal);
  BOOST_TEST(largest_distance(u, system.solution) < 500 * goal);
}

template <class Test>
void for_methods_and(const auto& choices, const Test& test) {
  for (const Method method : all_methods) {
    for (const auto choice : choices) {
      BOOST_TEST_CONTEXT(method << ", " << name_of(choice)) { test(method, choice); }
    }
  }
}

double young(double jacobi_radius) {
  return 2 / (1 + std::sqrt(1 - (jacobi_radius * jacobi_radius)));
}

}  // namespace

BOOST_AUTO_TEST_SUITE(grid_relaxations)

BOOST_AUTO_TEST_CASE(each_method_solves_poisson_under_each_schedule) {
  for_methods_and(all_schedules, [](Method method, Schedule schedule) {
    const System system = manufacture(method, {.unknowns = modest});
    check_solution(system, schedule, {});
    check_solution(system, schedule, is_jacobi(method) ? 0.8 : 1.0);
  });
}

BOOST_AUTO_TEST_CASE(each_method_solves_helmholtz_with_spacings_and_mixed_borders) {
  for_methods_and(all_schedules, [](Method method, Schedule schedule) {
    check_solution(manufacture(method, mixed_helmholtz()), schedule, {});
  });
}

BOOST_AUTO_TEST_CASE(asynchronous_schedules_reach_the_true_residual_on_many_tiles) {
  for_methods_and(async_schedules, [](Method method, Schedule schedule) {
    Recipe recipe = mixed_helmholtz();
    recipe.unknowns = is_fast_build ? Triple{60, 41, 9} : Triple{20, 9, 3};
    System system = manufacture(method, recipe);
    system.grid.tile = {8, 8, 8};
    system.grid.sweeps_per_pass = 4;
    check_solution(system, schedule, {});
  });
}

BOOST_AUTO_TEST_CASE(a_singular_problem_is_solved_up_to_a_constant) {
  for (const Border border : {Border::reflecting, Border::periodic}) {
    for (const Triple& unknowns : {Triple{6, 4, 4}, Triple{7, 5, 3}, Triple{1, 2, 1}}) {
      for (const Method method : all_methods) {
        BOOST_TEST_CONTEXT(method << ", border " << static_cast<int>(border) << ", "
                                  << unknowns[0]) {
          const System system = manufacture(method, {.unknowns = unknowns, .borders = border});
          const double goal = is_float(method) ? 1e-5 : 1e-9;
          std::vector<double> u = system.start;
          BOOST_TEST(relax(system, u, {.tolerance = goal, .max_sweeps = 5000}).converged());
          const double offset = u[0] - system.solution[0];
          for (double& value : u) value -= offset;
          BOOST_TEST(largest_distance(u, system.solution) < 500 * goal);
        }
      }
    }
  }
}

BOOST_AUTO_TEST_CASE(a_reported_residual_is_that_of_the_returned_field) {
  for_methods_and(all_schedules, [](Method method, Schedule schedule) {
    const System system = manufacture(method, mixed_helmholtz());
    for (const Index max_sweeps : {0, 7, 1000}) {
      for (const Measure measure : {Measure::residual, Measure::relative_residual}) {
        // The unit is that of zero unknowns, wherever the solve starts.
        std::vector<double> u = system.start;
        for (const Index cell : system.unknowns()) u[cell] = 5;
        const SolveReport report = relax(system, u,
                                         {.tolerance = 0.1,
                                          .measure = measure,
                                          .schedule = schedule,
                                          .chunk = 3,
                                          .max_sweeps = max_sweeps});
        const double expected =
            measure == Measure::residual ? system.residual_norm(u) : system.relative_residual(u);
        BOOST_TEST(report.measure == expected, tolerance(is_float(method) ? 1e-3 : 1e-9));
        BOOST_TEST(report.converged() == (report.measure <= 0.1));
      }
    }
  });
}

BOOST_AUTO_TEST_CASE(a_reported_change_is_that_of_the_last_sweep) {
  for_methods_and(exact_schedules, [](Method method, Schedule schedule) {
    const System system = manufacture(method, mixed_helmholtz());
    for (const Measure measure : {Measure::largest_change, Measure::summed_change}) {
      std::vector<double> u = system.start;
      const SolveReport report =
          relax(system, u, {.tolerance = 1e-2, .measure = measure, .schedule = schedule});
      std::vector<double> before = system.start;
      relax(system, before, {.tolerance = 0, .max_sweeps = report.sweeps - 1});
      double expected = 0;
      for (const Index cell : system.unknowns()) {
        const double change = std::abs(u[cell] - before[cell]);
        expected =
            measure == Measure::summed_change ? expected + change : std::max(expected, change);
      }
      BOOST_TEST(report.converged());
      BOOST_TEST(report.measure == expected, tolerance(1e-12));
    }
  });
}

BOOST_AUTO_TEST_CASE(a_user_measure_sees_the_returned_field_with_its_borders) {
  for_methods_and(all_schedules, [](Method method, Schedule schedule) {
    const System system = manufacture(method, mixed_helmholtz());
    const auto error = [&](const std::vector<double>& u) {
      return largest_distance(u, system.solution);
    };
    std::vector<double> u = system.start;
    const SolveReport report = relax(
        system, u, {.tolerance = 1e-3, .schedule = schedule, .max_sweeps = 20'000}, {}, error);
    BOOST_TEST(report.converged());
    BOOST_TEST(report.measure == error(u));
  });
}

BOOST_AUTO_TEST_CASE(residuals_whose_squares_leave_the_range_of_doubles_are_measured) {
  for (const double size : {1e-200, 1e200}) {
    System system = manufacture(Method::red_black_2d, {.unknowns = modest});
    for (double& value : system.f) value *= size;
    for (double& value : system.start) value *= size;
    std::vector<double> u = system.start;
    const SolveReport report =
        relax(system, u, {.tolerance = 1e-4 * size, .measure = Measure::residual});
    BOOST_TEST(report.converged());
    BOOST_TEST(report.measure / system.residual_norm(u) == 1, tolerance(1e-6));
  }
}

BOOST_AUTO_TEST_CASE(without_a_source_the_residual_is_relative_to_the_first_one) {
  System system = manufacture(Method::red_black_2d, {.unknowns = modest});
  std::fill(system.f.begin(), system.f.end(), 0);
  std::vector<double> u(system.f.size());
  BOOST_TEST(relax(system, u).sweeps == 0);
  u[system.cell(2, 3)] = 1;
  const double first = system.residual_norm(u);
  const SolveReport report = relax(system, u);
  BOOST_TEST(report.converged());
  BOOST_TEST(report.measure == system.residual_norm(u) / first, tolerance(1e-9));
}

BOOST_AUTO_TEST_CASE(tiled_stops_at_the_sweep_and_with_the_bits_of_plain) {
  for_methods_and(all_measures, [](Method method, Measure measure) {
    const System system = manufacture(method, {.unknowns = modest});
    SolveOptions options{.tolerance = 1e-3, .measure = measure, .schedule = Schedule::plain};
    std::vector<double> expected = system.start;
    const SolveReport plain = relax(system, expected, options, 1);
    options.schedule = Schedule::tiled;
    for (const Index chunk : {0, 7, 200}) {
      options.chunk = chunk;
      std::vector<double> u = system.start;
      const SolveReport tiled = relax(system, u, options, 1);
      BOOST_TEST(tiled.sweeps == plain.sweeps);
      BOOST_TEST(tiled.measure == plain.measure, tolerance(1e-12));
      BOOST_TEST(difference(u, expected) == "");
    }
  });
}

BOOST_AUTO_TEST_CASE(omega_is_youngs_where_all_borders_are_fixed) {
  const auto mode = [](double n) { return std::cos(std::numbers::pi / (n + 1)); };
  Recipe recipe{.unknowns = {31, 17, 9}, .spacing = {1, 0.5, 0.25}, .varies = false};
  const double plane = (2 * mode(31)) + (8 * mode(17));
  const auto omega = [&](Method method) { return automatic_omega(manufacture(method, recipe)); };
  BOOST_TEST(omega(Method::jacobi_2d) == 1);
  BOOST_TEST(omega(Method::red_black_2d) == young(plane / 10), tolerance(1e-12));
  BOOST_TEST(omega(Method::natural_variable_2d) == young(plane / 10), tolerance(1e-12));
  BOOST_TEST(omega(Method::red_black_variable_3d) == young((plane + (32 * mode(9))) / 42),
             tolerance(1e-12));
  recipe.conductivity = 2;
  recipe.shift = 1;
  BOOST_TEST(omega(Method::red_black_2d) == young(plane / 10.5), tolerance(1e-12));
}

BOOST_AUTO_TEST_CASE(automatic_omega_is_nearly_as_fast_as_any) {
  const Sides one_fixed{Border::reflecting, Border::fixed};
  const std::array<Borders, 6> all_borders{Border::fixed,
                                           Borders{one_fixed, Border::reflecting},
                                           Borders{Border::periodic, Border::fixed},
                                           Borders{Border::periodic, one_fixed},
                                           Border::reflecting,
                                           Border::periodic};
  const Index side = is_fast_build ? 24 : 10;
  for (const Method method : {Method::red_black_2d, Method::natural_variable_2d}) {
    for (const Index n : {side, side + 1}) {
      for (std::size_t b = 0; b < all_borders.size(); ++b) {
        BOOST_TEST_CONTEXT(method << ", side " << n << ", borders " << b) {
          const System system = manufacture(
              method, {.unknowns = {n, n}, .borders = all_borders.at(b), .varies = false});
          const Index automatic = sweeps_for(system);
          const auto converges = [&](double omega, Index max_sweeps) {
            std::vector<double> u = system.start;
            return relax(system, u, {.max_sweeps = max_sweeps}, omega).converged();
          };
          BOOST_TEST(!converges(1, automatic));
          // Around an odd period, cells of one colour meet, and omega must be careful.
          const bool has_seam = method == Method::red_black_2d && n % 2 != 0 &&
                                all_borders.at(b).dimensions[0].low == Border::periodic;
          for (const double omega : {1.3, 1.5, 1.7, 1.8, 1.9}) {
            BOOST_TEST(!converges(omega, automatic / (has_seam ? 3 : 2)),
                       "omega " << omega << " is far better");
          }
        }
      }
    }
  }
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_SUITE(grid_stopping)

BOOST_AUTO_TEST_CASE(divergence_is_reported_and_tiled_keeps_a_finite_field) {
  for_methods_and(all_schedules, [](Method method, Schedule schedule) {
    const System indefinite =
        manufacture(method, {.unknowns = modest, .shift = -3, .varies = false});
    for (const Index chunk : {0, is_fast_build ? 2000 : 100}) {
      std::vector<double> u = indefinite.start;
      const SolveReport report = relax(indefinite, u, {.schedule = schedule, .chunk = chunk});
      BOOST_TEST(to_string(report.status) == "diverged");
      if (schedule == Schedule::plain || schedule == Schedule::tiled_norec) continue;
      BOOST_TEST(report.fell_back == (schedule != Schedule::tiled));
      BOOST_TEST(report.measure == indefinite.relative_residual(u), tolerance(1e-4));
    }
  });
}

BOOST_AUTO_TEST_CASE(a_nan_that_no_check_of_the_input_caught_is_never_convergence) {
  for_methods_and(all_measures, [](Method method, Measure measure) {
    System system = manufacture(method, {.unknowns = modest});
    system.grid.check_input = false;
    for (const Schedule schedule : all_schedules) {
      std::vector<double> u = system.solution;
      u[system.unknowns().front()] = std::nan("");
      const SolveReport report =
          relax(system, u, {.tolerance = 1e30, .measure = measure, .schedule = schedule});
      BOOST_TEST(to_string(report.status) == "diverged");
    }
  });
}

BOOST_AUTO_TEST_CASE(an_interrupted_solve_returns_the_field_of_its_sweeps) {
  struct Enough {};
  for_methods_and(exact_schedules, [](Method method, Schedule schedule) {
    const System system = manufacture(method, mixed_helmholtz());
    std::vector<double> expected = system.start;
    relax(system, expected, {.tolerance = 0, .max_sweeps = 9});

    std::stop_source source;
    SolveOptions options{
        .tolerance = 0, .schedule = schedule, .chunk = 3, .stop = source.get_token()};
    options.observer = [&](const Check& check) {
      if (check.sweeps == 9) source.request_stop();
    };
    std::vector<double> u = system.start;
    const SolveReport report = relax(system, u, options);
    BOOST_TEST(to_string(report.status) == "cancelled");
    BOOST_TEST(report.sweeps == 9);
    BOOST_TEST(difference(u, expected) == "");

    options.stop = {};
    options.observer = [](const Check& check) {
      if (check.sweeps == 9) throw Enough{};
    };
    u = system.start;
    BOOST_CHECK_THROW(relax(system, u, options), Enough);
    BOOST_TEST(difference(u, expected) == "");
  });
}

BOOST_AUTO_TEST_CASE(a_time_limit_ends_even_one_endless_chunk) {
  const System system = manufacture(Method::jacobi_2d, {.unknowns = modest});
  constexpr Index endless = 1'000'000'000'000;
  for (const Schedule schedule : all_schedules) {
    std::vector<double> u = system.start;
    const SolveReport report =
        relax(system, u,
              {.schedule = schedule, .chunk = endless, .max_sweeps = endless, .max_seconds = 0.01},
              {}, [](const std::vector<double>& /*field*/) { return 1.0; });
    BOOST_TEST(to_string(report.status) == "limit");
    BOOST_TEST(report.seconds >= 0.01);
  }
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace millrace::test::solvers
