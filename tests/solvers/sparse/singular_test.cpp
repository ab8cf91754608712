// Tests that a singular system is solved if it has a solution, and is otherwise refused at once.
#include "solvers/sparse/support/checks.hpp"
#include "solvers/sparse/support/krylov.hpp"

namespace millrace::sparse::test {
namespace {

Crs with_factors_on_rows(const Crs& a) {
  Entries entries = a.entries();
  for (Entry& entry : entries)
    entry.value *= static_cast<double>((entry.row % 5) + 1) * (entry.row % 7 == 0 ? -1 : 1);
  return {a.rows(), entries};
}

Crs transposed(const Crs& a) {
  Entries entries = a.entries();
  for (Entry& entry : entries) std::swap(entry.row, entry.column);
  return {a.rows(), entries};
}

/// Each row depends on the next alone.
Crs ring(Index rows) {
  Entries entries;
  for (Index row = 0; row < rows; ++row) {
    const auto speed = static_cast<double>(1 + (row % 3));
    entries.push_back({row, row, speed});
    entries.push_back({row, (row + 1) % rows, -speed});
  }
  return {rows, entries};
}

/// A regular block depends on a singular one, which does not depend on it.
Crs coupled_one_way() {
  Entries entries = side_by_side(floating_mesh(4, 4), floating_mesh(4, 5)).entries();
  entries.push_back({0, 0, 1});
  entries.push_back({5, 5, 1});
  entries.push_back({5, 20, -1});
  return {36, entries};
}

/// The last row of each belongs to a singular block.
std::vector<std::pair<const char*, Crs>> singular_matrices() {
  const Crs plain = floating_mesh(5, 6);
  const Crs windy = floating_mesh(5, 6, 2);
  Random random(1);
  return {{"symmetric", plain},
          {"rounded", scaled(plain, 0.1)},
          {"renumbered", scrambled(renumbered(plain), random)},
          {"beside a regular block", side_by_side(mesh(4, 4), plain)},
          {"with factors on its rows", with_factors_on_rows(plain)},
          {"with wind", scrambled(renumbered(windy), random)},
          {"with zero column sums", transposed(windy)},
          {"of three kinds", side_by_side(side_by_side(plain, mesh(3, 3)), windy)},
          {"a ring", ring(9)},
          {"coupled one way", coupled_one_way()}};
}

Values in_range(const Crs& a) { return product(a, random_values(a.rows())); }

std::string refusal(AnySolver& solver, const Values& b, SolveOptions options = {}) {
  options.observer = [](const Check& /*check*/) { BOOST_ERROR("the solve has begun"); };
  options.max_sweeps = 1;
  Values x = b;
  std::string message = message_of<ArgumentError>([&] { solver.solve(b, x, options); });
  BOOST_TEST(same_bits(x, b));
  return message;
}

}  // namespace

BOOST_AUTO_TEST_SUITE(sparse_singular)

BOOST_AUTO_TEST_CASE(b_in_the_range_is_solved_and_b_outside_it_is_refused) {
  for (const auto& [name, a] : singular_matrices()) {
    BOOST_TEST_CONTEXT(name) {
      AnySolver solver(a, {Method::sor, 0.9});
      Values b = in_range(a);
      Values x = zeros(a);
      BOOST_TEST(has_solved(solver.solve(b, x), a, b, x));
      b.back() += 1e-3;
      BOOST_TEST(mentions(refusal(solver, b), "singular and b is not in its range"));
    }
  }
}

BOOST_AUTO_TEST_CASE(the_refusal_gives_the_mean_of_b_under_any_options_and_in_any_form) {
  const Crs a = floating_mesh(500, 6);
  const Values b = combined(1, in_range(a), 1, Values(a.rows(), 0.25));
  for (const Form& form :
       {Form{}, all_on_host, Form{.types = Types::float_i64_u64, .b = Place::strided_on_device},
        Form{.matrix_on_host = true, .staging = Staging::always, .memory_limit = a.bytes()}}) {
    AnySolver solver(a, gauss_seidel, {}, form);
    for (const Measure measure : all_measures) {
      BOOST_TEST(mentions(refusal(solver, b, {.measure = measure}), "it is 0.25"));
    }
    BOOST_TEST(
        mentions(refusal(solver, b, {.tolerance = 0, .schedule = Schedule::async}), "it is 0.25"));
  }
}

BOOST_AUTO_TEST_CASE(each_component_must_balance_by_itself) {
  const Crs a = side_by_side(floating_mesh(4, 4), floating_mesh(3, 3));
  Values b = zeros(a);
  b.front() = 1;
  b.back() = -1;
  AnySolver solver(a);
  BOOST_TEST(mentions(refusal(solver, b), "the 9 rows that are connected to row 16"));
}

BOOST_AUTO_TEST_CASE(a_penalty_elsewhere_does_not_hide_the_imbalance) {
  const Crs a = side_by_side(from_dense({{1e30}}), floating_mesh(3, 3));
  Values b(a.rows(), 1);
  b.front() = 1e30;
  AnySolver solver(a);
  BOOST_TEST(mentions(refusal(solver, b), "singular"));
}

BOOST_AUTO_TEST_CASE(an_imbalance_below_the_tolerance_is_no_obstacle) {
  const Crs a = floating_mesh(5, 6);
  const Values b = combined(1, in_range(a), 1, Values(a.rows(), 1e-6));
  Values x = zeros(a);
  BOOST_TEST(has_solved(AnySolver(a).solve(b, x, {.tolerance = 1e-4}), a, b, x, 1e-4));
}

BOOST_AUTO_TEST_CASE(sources_of_one_sign_are_refused_where_elimination_would_take_too_long) {
  // Random ties leave no narrow band.
  constexpr Index rows = 4000;
  Entries entries = ring(rows).entries();
  Random random(2);
  for (Index tie = 0; tie < 3 * rows; ++tie) {
    entries.push_back({tie % rows, tie % rows, 1});
    entries.push_back({tie % rows, random.between(0, rows - 1), -1});
  }
  const Crs a(rows, entries);
  AnySolver solver(a);
  BOOST_TEST(mentions(refusal(solver, Values(rows, 1)), "singular"));
  Values x = zeros(a);
  BOOST_TEST(solver.solve(in_range(a), x, {.tolerance = 1e-3}).converged());
}

BOOST_AUTO_TEST_CASE(one_boundary_value_makes_the_matrix_regular_until_it_is_taken_away) {
  for (const double wind : {0.0, 2.0}) {
    const Crs singular = renumbered(floating_mesh(3, 4, wind));
    const Values b(singular.rows(), 1);
    for (const Index row : {0, 5, 11}) {
      Crs a = singular;
      a.values[a.position(row, row)] += 1;
      AnySolver solver(a);
      Values x = zeros(a);
      BOOST_TEST(has_solved(solver.solve(b, x), a, b, x));
      solver.overwrite(singular);
      BOOST_TEST(mentions(refusal(solver, b), "singular"));
    }
  }
}

BOOST_AUTO_TEST_CASE(cg_solves_b_in_the_range_and_refuses_b_outside_it) {
  const Crs a = side_by_side(mesh(4, 4), renumbered(floating_mesh(9, 8)));
  Values b = in_range(a);
  Values x = zeros(a);
  BOOST_TEST(has_solved(cg_in(a, b, x), a, b, x));
  b.back() += 1e-3;
  x = b;
  BOOST_TEST(mentions(message_of<ArgumentError>([&] { cg_in(a, b, x); }), "singular"));
  BOOST_TEST(same_bits(x, b));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace millrace::sparse::test
