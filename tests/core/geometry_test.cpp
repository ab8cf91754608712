// Tests the difference of boxes and the overlap of strided arrays, point by point.
#include <boost/test/unit_test.hpp>
#include <map>
#include <set>
#include <vector>

#include "core/box_set.hpp"
#include "support/random_array.hpp"

namespace millrace::test {
namespace {

using detail::Box;
using detail::Indices;
using detail::StridedArray;

Box random_box(Random& random) {
  Box box;
  for (int d = 0; d < 3; ++d) box[d] = {random.between(-3, 3), random.between(-1, 5)};
  return box;
}

std::multiset<const std::byte*> bytes_of(const StridedArray& array) {
  std::multiset<const std::byte*> bytes;
  for_each_point(array.bounds(), [&](const Indices& index) {
    for (Index b = 0; b < array.element_bytes; ++b) bytes.insert(address_of(array, index) + b);
  });
  return bytes;
}

/// Any strides at all, also ones that make elements coincide.
StridedArray random_array(Random& random, std::byte* memory) {
  StridedArray array{.data = memory + random.between(0, 40),
                     .element_bytes = random.between(1, 3),
                     .rank = static_cast<int>(random.between(0, 3))};
  for (int d = 0; d < array.rank; ++d) {
    array.extents[d] = random.between(1, 4);
    array.strides[d] = random.pick<Index>({0, 1, 3, 4, 6, 12, 13, 24});
  }
  return array;
}

}  // namespace

BOOST_AUTO_TEST_SUITE(box_geometry)

BOOST_AUTO_TEST_CASE(a_difference_covers_each_remaining_point_once) {
  Random random(1);
  for (int round = 0; round < seeds(500); ++round) {
    const Box a = random_box(random);
    const Box b = random_box(random);
    std::multiset<Indices> expected;
    for_each_point(a, [&](const Indices& point) { expected.insert(point); });
    for_each_point(b, [&](const Indices& point) { expected.erase(point); });
    std::multiset<Indices> found;
    for (const Box& part : detail::BoxSet(a).without(b)) {
      BOOST_REQUIRE(!part.empty());
      for_each_point(part, [&](const Indices& point) { found.insert(point); });
    }
    BOOST_REQUIRE(found == expected);
  }
}

BOOST_AUTO_TEST_CASE(overlap_agrees_with_listing_all_bytes) {
  Random random(2);
  std::vector<std::byte> memory(512);
  int interleaved = 0;
  for (int round = 0; round < seeds(2000); ++round) {
    const StridedArray a = random_array(random, memory.data());
    const StridedArray b = random_array(random, memory.data());
    const auto in_a = bytes_of(a);
    const auto in_b = bytes_of(b);
    const bool share = std::ranges::any_of(in_b, [&](auto* byte) { return in_a.contains(byte); });
    BOOST_REQUIRE_EQUAL(may_overlap(a, b), share);
    BOOST_REQUIRE(may_overlap_itself(a) || std::ranges::adjacent_find(in_a) == in_a.end());
    if (!share && *in_a.begin() < *in_b.rbegin() && *in_b.begin() < *in_a.rbegin()) ++interleaved;
  }
  BOOST_TEST(interleaved > 0);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace millrace::test
