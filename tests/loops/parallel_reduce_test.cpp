// Tests `parallel_reduce_chunked`, streamed and in place.
#include <cmath>

#include "support/loops.hpp"

namespace millrace::test {

/// A value type whose default value is not zero.
struct Seeded {
  long value = 5;
  KOKKOS_FUNCTION void operator+=(const Seeded& other) { value += other.value; }
};

}  // namespace millrace::test

template <>
struct Kokkos::reduction_identity<millrace::test::Seeded> {
  KOKKOS_FUNCTION static millrace::test::Seeded sum() { return {0}; }
};

namespace millrace::test {
namespace {

using Values = Window<const double, 1>;

struct Sum {
  Values values;
  KOKKOS_FUNCTION void operator()(int i, double& sum) const { sum += values(i); }
};

/// Without a tag, the largest value less one. With it, twice the largest value.
struct Largest {
  struct Tag {};
  using value_type = double;
  Values values;

  KOKKOS_FUNCTION void operator()(int i, double& most) const { join(most, values(i) - 10); }
  KOKKOS_FUNCTION static void init(double& most) { most = -1e300; }
  KOKKOS_FUNCTION static void join(double& most, const double& other) {
    most = Kokkos::max(most, other);
  }
  KOKKOS_FUNCTION static void final(double& most) { most += 9; }

  KOKKOS_FUNCTION void operator()(Tag /*tag*/, int i, double& most) const { join(most, values(i)); }
  KOKKOS_FUNCTION static void join(Tag /*tag*/, double& most, const double& other) {
    join(most, other);
  }
  KOKKOS_FUNCTION static void final(Tag /*tag*/, double& most) { most *= 2; }
};

struct CountTwice {
  Values values;
  KOKKOS_FUNCTION void operator()(int i, Seeded& first, long& second) const {
    first.value += values(i) < 9 ? 1 : 0;
    ++second;
  }
};

using Smallest = Kokkos::MinLoc<double, int>;

Smallest::value_type smallest(const Executor& exec, const Values& values) {
  Smallest::value_type result;
  parallel_reduce_chunked(
      exec, "smallest", values.size(),
      KOKKOS_LAMBDA(int i, Smallest::value_type& least) {
        if (values(i) < least.val) least = {values(i), i};
      },
      Smallest(result));
  return result;
}

std::pair<long, double> count_and_most(const Executor& exec, const Values& values) {
  long positive = -1;
  double most = 0;
  parallel_reduce_chunked(
      exec, values.size(),
      KOKKOS_LAMBDA(int i, long& count, double& largest) {
        count += values(i) > 0 ? 1 : 0;
        largest = Kokkos::max(largest, values(i));
      },
      positive, Kokkos::Max<double>(most));
  return {positive, most};
}

using Counts = Kokkos::View<int**, Kokkos::LayoutLeft, Kokkos::HostSpace>;

/// A sweep that also measures its change, as a solver has it.
int sweep(const Executor& exec, const Counts& old_grid, const Counts& new_grid) {
  const auto u = window(to(old_grid), {.halo = {0, 1}});
  const auto v = window(from(new_grid));
  int change = 0;
  parallel_reduce_chunked(
      exec, "sweep", Kokkos::MDRangePolicy({0, 1}, {u.extent_int(0), u.extent_int(1) - 1}),
      KOKKOS_LAMBDA(int i, int j, int& sum) {
        v(i, j) = u(i, j + 1);
        sum += u(i, j + 1) - u(i, j - 1);
      },
      change);
  return change;
}

std::vector<double> wave(Index n) {
  std::vector values = ramp(n);
  for (double& value : values) value = std::sin(value) - 0.25;
  return values;
}

}  // namespace

/// A fixture with the same data twice: on the host, to be streamed, and where the kernels run.
struct BothWays {
  std::vector<double> host = wave(5000);
  Kokkos::View<double*> resident = Kokkos::create_mirror_view_and_copy(
      Space::memory_space{}, Kokkos::View<double*, Kokkos::HostSpace>(host.data(), host.size()));
  std::vector<std::pair<Executor, Values>> ways{{staged(), window(to(host))},
                                                {staged(333), window(to(host))},
                                                {Executor(), window(to(resident))}};
};

BOOST_FIXTURE_TEST_SUITE(chunked_reduce, BothWays)

BOOST_AUTO_TEST_CASE(a_sum_agrees_up_to_rounding_and_repeats_exactly) {
  const long double exact = std::accumulate(host.begin(), host.end(), 0.0L);
  for (const auto& [exec, values] : ways) {
    std::array<double, 5> sums{};
    for (double& sum : sums) parallel_reduce_chunked(exec, "sum", 5000, Sum{values}, sum);
    BOOST_TEST(std::abs(sums[0] - exact) < 1e-9);
    BOOST_TEST(std::count(sums.begin(), sums.end(), sums[0]) == 5);
  }
}

BOOST_AUTO_TEST_CASE(a_result_may_be_a_view_on_either_side) {
  const std::vector values = ramp(1000);
  const Kokkos::View<double> on_device("on device");
  const Kokkos::View<double, Kokkos::HostSpace> on_the_host("on the host");
  parallel_reduce_chunked(staged(70), 1000, Sum{window(values)}, on_device);
  parallel_reduce_chunked("sum", 1000, Sum{window(values)}, on_the_host);
  BOOST_TEST(Kokkos::create_mirror_view_and_copy(Kokkos::HostSpace{}, on_device)() == 499500);
  BOOST_TEST(on_the_host() == 499500);
}

BOOST_AUTO_TEST_CASE(reducers_work_alone_and_together) {
  const auto [least, most] = std::minmax_element(host.begin(), host.end());
  const auto positive = std::count_if(host.begin(), host.end(), [](double x) { return x > 0; });
  for (const auto& [exec, values] : ways) {
    BOOST_TEST(smallest(exec, values).loc == least - host.begin());
    BOOST_TEST((count_and_most(exec, values) == std::pair(positive, *most)));
  }
}

BOOST_AUTO_TEST_CASE(the_init_and_join_of_a_functor_apply_and_final_runs_once) {
  for (const auto& [exec, values] : ways) {
    double result = 0;
    const double most = *std::max_element(host.begin(), host.end());
    parallel_reduce_chunked(exec, 5000, Largest{values}, result);
    BOOST_TEST(result == most - 10 + 9);
    parallel_reduce_chunked(exec, Kokkos::RangePolicy<Largest::Tag>(0, 5000), Largest{values},
                            result);
    BOOST_TEST(result == 2 * most);
  }
}

BOOST_AUTO_TEST_CASE(several_sums_start_from_their_identity) {
  for (const auto& [exec, values] : ways) {
    Seeded first;
    long second = 0;
    parallel_reduce_chunked(exec, 5000, CountTwice{values}, first, second);
    BOOST_TEST(first.value == 5000);
  }
}

BOOST_AUTO_TEST_CASE(a_reduction_may_write_to_a_window) {
  const Counts u("u", 6, 30);
  const Counts v("v", 6, 30);
  std::iota(u.data(), u.data() + u.size(), 0);
  BOOST_TEST(sweep(staged(4), u, v) == 6 * 28 * 12);
  BOOST_TEST(v(5, 28) == u(5, 29));
  BOOST_TEST(v(5, 29) == 0);
}

BOOST_AUTO_TEST_CASE(an_empty_range_gives_the_identity) {
  double sum = 5;
  parallel_reduce_chunked(0, Sum{window(to(host))}, sum);
  BOOST_TEST(sum == 0);
}

BOOST_AUTO_TEST_CASE(a_failed_reduction_leaves_its_result_unchanged) {
  double sum = 5;
  BOOST_CHECK_THROW(parallel_reduce_chunked(staged(1000), 5001, Sum{window(to(host))}, sum),
                    AccessError);
  BOOST_TEST(sum == 5);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace millrace::test
