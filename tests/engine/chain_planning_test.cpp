// Tests that the planner gives long chains few kernel launches.
#include <cmath>

#include "backend/host/topology.hpp"
#include "support/blur.hpp"

namespace millrace::test::chain_planning_tests {

using Grid = Kokkos::View<unsigned**, Kokkos::LayoutRight, Kokkos::HostSpace>;
using Cells = Kokkos::MDRangePolicy<Kokkos::Rank<2>, Kokkos::IndexType<Index>>;

struct Smooth {
  Window<const unsigned, 2> in;
  Window<unsigned, 2> out;
  KOKKOS_FUNCTION void operator()(Index i, Index j) const {
    out(i, j) += (3 * in(i - 1, j)) + in(i + 1, j + 1);
  }
};

struct FlatSum {
  Window<const unsigned, 2> in;
  Index columns;
  KOKKOS_FUNCTION void operator()(Index k, unsigned& sum) const {
    sum += in(k / columns, k % columns) * static_cast<unsigned>(k);
  }
};

/// A time step of many loops on square fields, which ends in a sum over a flat index.
struct Step {
  Index side;
  std::vector<Grid> fields;
  int loops;
  unsigned sum = 0;

  /// Fields that are only planned for are never touched, and so take no memory.
  Step(Index n, int count, int loop_count) : side(n), loops(loop_count) {
    for (int f = 0; f < count; ++f) {
      fields.emplace_back(Kokkos::view_alloc("field", Kokkos::WithoutInitializing), n, n);
    }
  }

  [[nodiscard]] const Grid& field(int loop) const { return fields[loop % fields.size()]; }

  Chain<Cells> chain() {
    auto work = chunked(Cells({1, 1}, {side - 1, side - 1}));
    for (int s = 0; s < loops; ++s) {
      work |= for_each(Smooth{window(to(field(s)), {.halo = 1}), window(field(s + 1))});
    }
    const auto last = window(to(field(loops)), {.dims = flat_index(side)});
    return work | reduce(Line(0, side * side), FlatSum{last, side}, sum);
  }

  void fill() const {
    for (const Grid& one : fields) std::iota(one.data(), one.data() + one.size(), 1U);
  }

  [[nodiscard]] unsigned by_plain_loops() const {
    fill();
    for (int s = 0; s < loops; ++s) {
      for (Index i = 1; i < side - 1; ++i) {
        for (Index j = 1; j < side - 1; ++j) {
          field(s + 1)(i, j) += (3 * field(s)(i - 1, j)) + field(s)(i + 1, j + 1);
        }
      }
    }
    unsigned total = 0;
    for (Index k = 0; k < side * side; ++k)
      total += field(loops).data()[k] * static_cast<unsigned>(k);
    return total;
  }
};

BOOST_AUTO_TEST_SUITE(chain_planning)

BOOST_AUTO_TEST_CASE(a_loop_over_a_flat_index_advances_in_step_with_nested_loops) {
  Step step(41, 3, 5);
  const unsigned expected = step.by_plain_loops();
  for (const Executor& exec : {staged(3), staged(0, 12 << 10), Executor({.chunk = 3})}) {
    step.fill();
    const std::vector<Plan> plans = plan_for(exec, step.chain());
    BOOST_TEST(plans.size() == 1U);
    BOOST_TEST(plans.front().chunks < 2 * step.side);
    sync_wait(exec, step.chain());
    BOOST_TEST(step.sum == expected);
  }
}

BOOST_AUTO_TEST_CASE(a_long_chain_takes_more_memory_and_few_chunks) {
  Step step(7685, 4, 100);
  const std::vector<Plan> plans = plan_for(staged(), step.chain());
  BOOST_TEST(plans.size() == 1U);
  BOOST_TEST(plans.front().chunks < 100);
  BOOST_TEST(plans.front().memory_limit > std::size_t{256} << 20U);
}

BOOST_AUTO_TEST_CASE(a_limit_that_barely_holds_a_pass_gives_more_passes_and_not_thin_chunks) {
  Step step(7685, 4, 100);
  // The lags alone take 24 MiB.
  for (const std::size_t mebibytes : {24, 25, 26}) {
    Index chunks = 0;
    const std::vector<Plan> plans = plan_for(staged(0, mebibytes << 20U), step.chain());
    for (const Plan& plan : plans) chunks += plan.chunks;
    BOOST_TEST(plans.size() > 1U);
    BOOST_TEST(chunks / std::ssize(plans) < 500);
  }
}

BOOST_AUTO_TEST_CASE(a_cpu_takes_no_thin_chunks_because_one_array_must_be_held_whole) {
  // Three such fields exceed the last cache, and one takes less than half of it.
  const auto side = static_cast<Index>(std::sqrt(detail::l3_cache_bytes() / 10));
  Step step(side, 3, 2);
  const auto flat = window(to(step.field(0)), {.dims = flat_index(side)});
  const auto work =
      chunked(Cells({1, 1}, {side - 1, side - 1})) |
      for_each(
          Smooth{window(to(step.field(0)), {.dims = {whole(), whole()}}), window(step.field(1))}) |
      for_each(Smooth{window(to(step.field(1)), {.halo = 1}), window(step.field(2))}) |
      reduce(Line(0, side * side), FlatSum{flat, side}, step.sum);
  for (const Plan& plan : plan_for(Executor(), work)) BOOST_TEST(plan.chunks < side / 4);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace millrace::test::chain_planning_tests
