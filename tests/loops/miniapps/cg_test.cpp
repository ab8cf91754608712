// Tests that a chunked CG iteration gives the plain Kokkos result, and moves only what it needs.
#include <vector>

#include "loops/miniapps/cg_iteration.hpp"
#include "loops/miniapps/checks.hpp"

namespace millrace::test::cg {
namespace {

using stepping::Budget;
using stepping::check_traffic;
using stepping::differences;
using stepping::streaming;
using stepping::values_of;

constexpr Padded plate{150, 101};
constexpr int iterations = 5;
/// A memory limit below the size of one of the eight arrays.
constexpr std::size_t limit = 96 << 10;

/// Sums differ in their order, and every element depends on them. The borders are compared too.
void check_state(const WindowSolver& s) {
  ViewSolver plain = on_device(problem(plate));
  for (int k = 0; k < iterations; ++k) iterate(plain);
  BOOST_CHECK_SMALL((s.rz / plain.rz) - 1, 1e-11);
  BOOST_CHECK_EQUAL(differences(values_of(s.u), values_of(plain.u), 1e-12), 0);
  BOOST_CHECK_EQUAL(differences(values_of(s.r), values_of(plain.r), 1e-12), 0);
  BOOST_CHECK_EQUAL(differences(values_of(s.p), values_of(plain.p), 1e-12), 0);
  BOOST_CHECK_EQUAL(differences(values_of(s.w), values_of(plain.w), 1e-12), 0);
}

/// The budget of an array that is uploaded and downloaded whole, so many times each.
Budget whole_array(const char* label, Index up, Index down) {
  const Index n = plate.size();
  return {label, {up * n, up * n}, {down * n, down * n}};
}

void iterate_in_chains(const Executor& exec, WindowSolver& s) {
  for (int k = 0; k < iterations; ++k) {
    double rz = 0;
    const auto chain = chain_of(s, rz);
    BOOST_CHECK_EQUAL(plan_for(exec, chain).size(), 2);
    sync_wait(exec, chain);
    s.conclude(rz);
  }
}

}  // namespace

BOOST_AUTO_TEST_SUITE(cg_miniapp)

BOOST_AUTO_TEST_CASE(chunked_loops_give_the_plain_iterations_which_solve_the_system) {
  WindowSolver s = problem(plate);
  const Executor exec({.chunk = 3000});
  for (int k = 0; k < iterations; ++k) iterate(exec, s);
  check_state(s);

  for (int k = iterations; k < 40; ++k) iterate(exec, s);
  const auto is_solved = [&](Index k) {
    if (!plate.is_inner(k)) return s.u[k] == padding;
    const auto lost = [&](Index to) { return s.u[k] - (plate.is_inner(to) ? s.u[to] : 0); };
    const int row = plate.columns;
    const double left = s.u[k] + (s.west[k] * lost(k - 1)) + (s.west[k + 1] * lost(k + 1)) +
                        (s.south[k] * lost(k - row)) + (s.south[k + row] * lost(k + row));
    return std::abs(left - right_side(k)) < 1e-6;
  };
  BOOST_CHECK_EQUAL(count_wrong(plate.size(), is_solved), 0);
}

BOOST_AUTO_TEST_CASE(streamed_loops_move_twelve_arrays_up_and_five_down) {
  WindowSolver s = problem(plate);
  const Executor exec = streaming(limit);
  for (int k = 0; k < iterations; ++k) iterate(exec, s);
  check_state(s);
  const std::vector<Budget> budget{
      whole_array("u", 1, 1),     whole_array("r", 2, 1),
      whole_array("p", 3, 1),     whole_array("w", 1, 1),
      whole_array("z", 1, 1),     whole_array("west", 1, 0),
      whole_array("south", 1, 0), whole_array("inverse_diagonal", 2, 0),
      {"pw", {1, 1}, {}}};
  check_traffic(exec, budget, iterations);
  BOOST_CHECK_LE(exec.statistics().peak_bytes, limit);
}

BOOST_AUTO_TEST_CASE(a_streamed_chain_has_two_passes_and_moves_ten_arrays_up_and_four_down) {
  WindowSolver s = problem(plate);
  const Executor exec = streaming(limit);
  iterate_in_chains(exec, s);
  check_state(s);
  const std::vector<Budget> budget{
      whole_array("u", 1, 1),     whole_array("r", 2, 1),
      whole_array("p", 2, 1),     whole_array("w", 1, 1),
      whole_array("z", 0, 0),     whole_array("west", 1, 0),
      whole_array("south", 1, 0), whole_array("inverse_diagonal", 2, 0),
      {"pw", {1, 1}, {}}};
  check_traffic(exec, budget, iterations);
  BOOST_CHECK_LE(exec.statistics().peak_bytes, limit);
}

BOOST_AUTO_TEST_CASE(a_chain_gives_the_plain_iterations_in_chunks_shorter_and_longer_than_a_row) {
  for (const Index chunk : {89, 1000}) {
    WindowSolver s = problem(plate);
    const Executor exec({.chunk = chunk});
    iterate_in_chains(exec, s);
    check_state(s);
    BOOST_CHECK_GE(exec.statistics().chunks, iterations * plate.size() / chunk);
  }
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace millrace::test::cg
