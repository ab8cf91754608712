// Tests the algorithms on ranges against those of the standard library, and the view of chunks.
#include <span>

#include "support/loops.hpp"

namespace millrace::test::algorithm_tests {

struct Square {
  KOKKOS_FUNCTION long operator()(int x) const { return long{x} * x; }
};
struct Least {
  KOKKOS_FUNCTION long operator()(long a, long b) const { return a < b ? a : b; }
};

/// `x -> scale * x + shift`. Their composition does not commute.
struct Affine {
  unsigned scale, shift;
  bool operator==(const Affine&) const = default;
};
struct Compose {
  KOKKOS_FUNCTION Affine operator()(const Affine& first, const Affine& then) const {
    return {first.scale * then.scale, (first.shift * then.scale) + then.shift};
  }
};

struct Numbers {
  std::vector<int> in = [] {
    std::vector<int> values = ramp<int>(5003);
    for (int& value : values) value = 3 + (value * 7919 % 1009);
    return values;
  }();
  std::vector<long> out = std::vector<long>(in.size() + 1, -1);
  std::vector<long> expected = out;
  std::vector<Executor> executors{staged(333), staged(0, 8 << 10), Executor()};
};

BOOST_FIXTURE_TEST_SUITE(range_algorithms, Numbers)

BOOST_AUTO_TEST_CASE(transform_maps_one_range_or_two) {
  for (const Executor& exec : executors) {
    std::transform(in.begin(), in.end(), expected.begin(), Square{});
    transform(exec, in, out, Square{});
    BOOST_TEST((out == expected));
    std::transform(in.begin(), in.end(), expected.begin(), expected.begin(), std::plus{});
    transform(exec, std::span(in), out, out, std::plus{});
    BOOST_TEST((out == expected));
  }
  BOOST_TEST(executors[0].statistics().chunks == 32U);
}

BOOST_AUTO_TEST_CASE(transform_reduce_needs_no_identity) {
  for (const Executor& exec : executors) {
    BOOST_TEST(transform_reduce(exec, in, 100L, Least{}, Square{}) == 9);
    BOOST_TEST(transform_reduce(exec, in, 4L, Least{}, Square{}) == 4);
    BOOST_TEST(transform_reduce(exec, std::span(in).first(0), 6L, Least{}, Square{}) == 6);
    BOOST_TEST(transform_reduce(exec, in, in, 5L) ==
               std::inner_product(in.begin(), in.end(), in.begin(), 5L));
  }
}

BOOST_AUTO_TEST_CASE(inclusive_scan_starts_from_init) {
  std::inclusive_scan(in.begin(), in.end(), expected.begin(), std::plus{}, 1L << 40U);
  for (const Executor& exec : executors) {
    inclusive_scan(exec, in, out, std::plus{}, 1L << 40U);
    BOOST_TEST((out == expected));
  }
}

BOOST_AUTO_TEST_CASE(inclusive_scan_joins_in_order_also_in_place) {
  std::vector<Affine> steps(300007);
  for (unsigned i = 0; i < steps.size(); ++i) steps[i] = {(2 * i) + 3, i * i};
  std::vector<Affine> composed(steps.size());
  std::partial_sum(steps.begin(), steps.end(), composed.begin(), Compose{});
  for (const bool is_mapped : {false, true}) {
    std::vector<Affine> values = steps;
    {
      const Executor exec = staged(70001);
      const DataRegion region(exec, tofrom(values.data(), is_mapped ? values.size() : 0));
      inclusive_scan(exec, values, values, Compose{});
    }
    BOOST_TEST((values == composed));
  }
}

BOOST_AUTO_TEST_CASE(ranges_that_are_short_or_overlap_are_refused) {
  const Executor exec;
  const std::span all(out);
  BOOST_TEST(
      mentions(message_of<ArgumentError>([&] { transform(exec, in, all.first(7), Square{}); }),
               "has 5003 elements, but its output has only 7"));
  BOOST_CHECK_THROW(std::ignore = transform_reduce(exec, in, std::span(in).first(7), 5L),
                    ArgumentError);
  BOOST_CHECK_THROW(transform(exec, in, all.first(5003), all.last(5003), std::plus{}),
                    ArgumentError);
  BOOST_TEST((out == expected));
}

BOOST_AUTO_TEST_CASE(chunks_are_a_standard_view) {
  using Parts = decltype(chunks(10, 4));
  static_assert(std::ranges::view<Parts> && std::ranges::random_access_range<Parts> &&
                std::ranges::sized_range<Parts>);
  std::vector<Index> ends;
  for (const auto& part : chunks(Kokkos::RangePolicy<>(3, 13), 4) | std::views::drop(1))
    ends.push_back(part.end());
  BOOST_TEST((ends == std::vector<Index>{11, 13}));
  BOOST_TEST(chunks(0, 4).empty());
  BOOST_CHECK_THROW(std::ignore = chunks(10, 0), ArgumentError);

  using Columns = Kokkos::MDRangePolicy<Kokkos::Rank<2, Kokkos::Iterate::Left>>;
  const auto columns = chunks(Columns({0, 1}, {6, 10}, {2, 2}), 4);
  BOOST_TEST(columns.size() == 3);
  BOOST_TEST(columns[2].m_lower[1] == 9);
  BOOST_TEST(columns[2].m_upper[0] == 6);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace millrace::test::algorithm_tests
