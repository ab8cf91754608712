// Tests that the colouring of a matrix is valid for any pattern, and the same in every run.
#include <set>

#include "solvers/sparse/support/checks.hpp"

namespace millrace::sparse::test {
namespace {

Verdict is_proper(const AnySolver& solver, const Crs& a) {
  const std::vector<int> colours = solver.colours();
  const std::set<int> used(colours.begin(), colours.end());
  Verdict verdict(std::ssize(colours) == a.rows() && std::ssize(used) == solver.summary().colours &&
                  *used.begin() == 0 && *used.rbegin() + 1 == std::ssize(used));
  verdict.message() << '\n'
                    << colours.size() << " rows use " << used.size() << " of "
                    << solver.summary().colours << " colours";
  if (!verdict) return verdict;
  for (const auto& [row, column, value] : a.entries()) {
    if (row != column && colours[row] == colours[column]) {
      verdict = false;
      verdict.message() << ", and rows " << row << " and " << column << " share one";
      break;
    }
  }
  return verdict;
}

/// Entries join only even rows with odd ones, and most have no mirror image.
Crs random_bipartite(Index pairs, Random& random) {
  Entries entries{{0, 1, -1}};
  for (Index i = 0; i < 2 * pairs; ++i) {
    entries.push_back({i, i, 8});
    for (Index ties = random.between(0, 3); ties > 0; --ties) {
      entries.push_back({i, (2 * random.between(0, pairs - 1)) + 1 - (i % 2), -1});
    }
  }
  return {2 * pairs, entries};
}

}  // namespace

BOOST_AUTO_TEST_SUITE(sparse_colouring)

BOOST_AUTO_TEST_CASE(no_two_rows_of_a_colour_share_an_entry) {
  Random random(1);
  for_each_of(all_patterns, [&](Pattern pattern) {
    for (const Index rows : {1, 2, 33, is_fast_build ? 5000 : 300}) {
      const Crs a = scrambled(dominant(pattern, rows), random);
      BOOST_TEST(is_proper(AnySolver(a, gauss_seidel), a));
    }
  });
}

BOOST_AUTO_TEST_CASE(
    in_natural_order_a_row_comes_after_the_earlier_ones_that_it_shares_an_entry_with) {
  for_each_of(all_patterns, [](Pattern pattern) {
    const Crs a = dominant(pattern, 100);
    const AnySolver solver(a, {.order = Order::natural});
    BOOST_TEST(is_proper(solver, a));
    const std::vector<int> colours = solver.colours();
    const Entries entries = a.entries();
    BOOST_TEST(std::all_of(entries.begin(), entries.end(), [&](const Entry& entry) {
      return (entry.row < entry.column) == (colours.at(entry.row) < colours.at(entry.column));
    }));
  });
}

BOOST_AUTO_TEST_CASE(a_colouring_depends_only_on_the_pattern) {
  for_each_of(all_patterns, [](Pattern pattern) {
    constexpr Index rows = is_fast_build ? 3000 : 200;
    const Crs a = dominant(pattern, rows);
    const std::vector<int> first = AnySolver(a, gauss_seidel).colours();
    BOOST_TEST((AnySolver(a, gauss_seidel).colours() == first));
    const AnySolver other(dominant(pattern, rows, 2), gauss_seidel, {.sweeps_per_pass = 2},
                          {.types = Types::float_i64_u64, .matrix_on_host = true});
    BOOST_TEST((other.colours() == first));
  });
}

BOOST_AUTO_TEST_CASE(a_bipartite_graph_has_two_colours_however_it_is_numbered) {
  for (int seed = 0; seed < seeds(4); ++seed) {
    Random random(seed);
    const Index size = random.between(2, is_fast_build ? 70 : 15);
    for (const Crs& graph : {mesh(size, size + 1), chain(size * size, -1, 2, -1),
                             random_bipartite(size * size, random), dominant(Pattern::arrow, size),
                             dominant(Pattern::islands, 11 * size)}) {
      BOOST_TEST_CONTEXT("seed " << seed << ", " << graph.rows() << " rows") {
        const Crs a = renumbered(graph, seed);
        const AnySolver solver(a, gauss_seidel);
        BOOST_TEST(solver.summary().colours == 2);
        BOOST_TEST(is_proper(solver, a));
      }
    }
  }
}

BOOST_AUTO_TEST_CASE(jacobi_and_a_diagonal_matrix_have_one_colour) {
  const AnySolver solver(mesh(6, 6), jacobi);
  BOOST_TEST(solver.summary().colours == 1);
  BOOST_TEST((solver.colours() == std::vector<int>(36)));
  BOOST_TEST(AnySolver(dominant(Pattern::diagonal, 9), gauss_seidel).summary().colours == 1);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace millrace::sparse::test
