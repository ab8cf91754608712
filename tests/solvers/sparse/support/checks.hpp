// What the sparse tests share: options to loop over, their names, and comparisons of results.
#pragma once

#include <boost/test/unit_test.hpp>
#include <functional>
#include <limits>
#include <millrace/core/error.hpp>
#include <span>

#include "solvers/sparse/support/any_solver.hpp"
#include "solvers/sparse/support/matrices.hpp"
#include "solvers/sparse/support/serial_reference.hpp"
#include "solvers/support/schedules.hpp"
#include "support/messages.hpp"

namespace millrace::sparse::test {

// NOLINTBEGIN(misc-unused-using-decls): the cases use them.
using boost::test_tools::tolerance;
using millrace::test::is_fast_build;
using millrace::test::mentions;
using millrace::test::message_of;
using millrace::test::seeds;
using millrace::test::solvers::all_measures;
using millrace::test::solvers::all_schedules;
using millrace::test::solvers::async_schedules;
using millrace::test::solvers::exact_schedules;
using millrace::test::solvers::name_of;
// NOLINTEND(misc-unused-using-decls)
using Verdict = boost::test_tools::predicate_result;

inline constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();
inline constexpr double infinite = std::numeric_limits<double>::infinity();

inline constexpr Relaxation jacobi{.method = Method::jacobi};
inline constexpr Relaxation gauss_seidel{.order = Order::multicolour};

/// Each method with each direction and order. All converge on a `dominant` matrix.
std::vector<Relaxation> all_relaxations();
/// One of each method, which between them have each direction and order.
std::vector<Relaxation> some_relaxations();
Relaxation random_relaxation(Random& random);

std::string describe(const Relaxation& relaxation);
std::string describe(const SetUp& set_up);
std::string describe(const Form& form);

/// Runs `test` in a context that names its arguments.
void for_each_of(const std::vector<Relaxation>& relaxations,
                 const std::function<void(const Relaxation&)>& test);
void for_each_of(std::span<const Schedule> schedules, const std::function<void(Schedule)>& test);
void for_each_of(std::span<const Pattern> patterns, const std::function<void(Pattern)>& test);
/// Each of these schedules with each of `some_relaxations`.
void for_methods_under(std::span<const Schedule> schedules,
                       const std::function<void(const Relaxation&, Schedule)>& test);

/// The serial loop with the order and the omega that `solver` chose.
SerialSweeps oracle_of(const AnySolver& solver, const Crs& a, Relaxation relaxation);

Verdict same_bits(const Values& found, const Values& expected);
/// Whether no element differs by more than `error` times the largest expected one.
Verdict near(const Values& found, const Values& expected, double error = 1e-13);
/// The relative error that rounding may add in a few sweeps.
double rounding_of(const Form& form);
bool is_finite(const Values& values);

/// Whether the report's relative residual is that of `x`.
Verdict is_true(const SolveReport& report, const Crs& a, const Values& b, const Values& x);
/// Whether the solve converged, and its reported residual is true and at most `goal`.
Verdict has_solved(const SolveReport& report, const Crs& a, const Values& b, const Values& x,
                   double goal = 1e-8);

}  // namespace millrace::sparse::test
