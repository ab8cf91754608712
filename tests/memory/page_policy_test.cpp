// Tests how the device's memory is shared among address ranges.
#include "memory/page_policy.hpp"

#include <boost/test/unit_test.hpp>

#include "support/random.hpp"

namespace millrace::test {
namespace {

using detail::PageClaim;
using Shares = std::vector<Index>;

Shares shares_of(const std::vector<PageClaim>& claims, Index room) {
  return detail::share_device(claims, room);
}

}  // namespace

BOOST_AUTO_TEST_SUITE(page_policy)

BOOST_AUTO_TEST_CASE(among_equal_ranges_the_earlier_stays) {
  BOOST_TEST(shares_of({{10, 10, 1}, {10, 10, 1}, {10, 10, 1}}, 14) == (Shares{10, 4, 0}));
}

BOOST_AUTO_TEST_CASE(resident_pages_give_way_only_to_clearly_costlier_ones) {
  BOOST_TEST(shares_of({{10, 0, 11}, {10, 10, 10}}, 10) == (Shares{0, 10}));
  BOOST_TEST(shares_of({{10, 0, 20}, {10, 10, 10}}, 12) == (Shares{10, 2}));
}

BOOST_AUTO_TEST_CASE(the_shares_fill_the_room_and_stay_as_they_are_while_the_costs_do) {
  Random random(1);
  for (int trial = 0; trial < 200; ++trial) {
    std::vector<PageClaim> claims(random.between(0, 6));
    Index all = 0;
    for (PageClaim& claim : claims) {
      claim.bytes = random.between(0, 50);
      claim.resident_bytes = random.between(0, claim.bytes);
      claim.cost = static_cast<double>(random.between(0, 9));
      all += claim.bytes;
    }
    const Index room = random.between(-10, all + 10);
    const Shares shares = shares_of(claims, room);
    Index given = 0;
    for (std::size_t c = 0; c < claims.size(); ++c) {
      BOOST_TEST_REQUIRE((shares[c] >= 0 && shares[c] <= claims[c].bytes));
      given += claims[c].resident_bytes = shares[c];
    }
    BOOST_TEST_REQUIRE(given == std::clamp<Index>(room, 0, all));
    BOOST_TEST_REQUIRE(shares_of(claims, room) == shares);
  }
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace millrace::test
