// Prints digests of exact results, which same_digests.cmake compares between thread counts.
#include <iostream>
#include <string_view>

#include "solvers/sparse/support/checks.hpp"
#include "solvers/sparse/support/krylov.hpp"

namespace millrace::sparse::test {
namespace {

/// Enough rows for several batches of a sum, in a build that is fast enough for them.
constexpr Index digest_rows = is_fast_build ? 9000 : 300;

template <class T>
std::size_t digest_of(const std::vector<T>& values) {
  return std::hash<std::string_view>()(
      {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T)});
}

void print_digest(const std::string& what, const SolveReport& report, const Values& x) {
  std::cout << "digest of " << what << ": " << report.sweeps << ' '
            << digest_of(Values{report.measure}) << ' ' << digest_of(x) << '\n';
}

}  // namespace

BOOST_AUTO_TEST_SUITE(sparse_digests)

BOOST_AUTO_TEST_CASE(print_the_digests_of_relaxations) {
  constexpr std::array patterns{Pattern::cyclic_band, Pattern::power_law};
  for_each_of(patterns, [](Pattern pattern) {
    const Crs a = dominant(pattern, digest_rows);
    const Values b = random_values(a.rows());
    for_each_of(some_relaxations(), [&](const Relaxation& relaxation) {
      const Index sweeps_per_pass = relaxation.order == Order::natural ? 1 : 3;
      AnySolver solver(a, relaxation, {Schedule::tiled, digest_rows / 16, sweeps_per_pass},
                       all_on_host);
      std::cout << "digest of colours: " << digest_of(solver.colours()) << '\n';
      for (const Measure measure : {Measure::relative_residual, Measure::summed_change}) {
        Values x = zeros(a);
        const SolveReport report = solver.solve(b, x, {.measure = measure, .max_sweeps = 4});
        BOOST_TEST(report.sweeps == 4);
        print_digest(describe(relaxation), report, x);
      }
    });
  });
}

BOOST_AUTO_TEST_CASE(print_the_digests_of_an_estimated_omega_resident_and_streamed) {
  const Crs a = renumbered(mesh(digest_rows / 5, 5, 1));
  const Values b = random_values(a.rows());
  for (const std::size_t limit : {std::size_t{0}, a.bytes() / 2}) {
    const Form form{.matrix_on_host = true, .staging = Staging::always, .memory_limit = limit};
    Values x = zeros(a);
    const SolveReport report =
        AnySolver(a, {.method = Method::sor}, {}, form).solve(b, x, {.tolerance = 1e-3});
    BOOST_TEST(report.converged());
    print_digest(describe(form), report, x);
  }
}

BOOST_AUTO_TEST_CASE(print_the_digests_of_conjugate_gradients) {
  const Crs a = renumbered(mesh(digest_rows / 30, 30, 1));
  const Values b = random_values(a.rows());
  Values x = zeros(a);
  const SolveReport report = cg_in(a, b, x);
  BOOST_TEST(has_solved(report, a, b, x));
  print_digest("cg", report, x);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace millrace::sparse::test
