// Tests Kokkos Kernels on spilled Views.
#include <KokkosBlas1_dot.hpp>
#include <KokkosBlas1_scal.hpp>

#include "views/vectors.hpp"

namespace millrace::test {

BOOST_FIXTURE_TEST_CASE(kokkos_kernels_takes_a_lent_view, WithSpilledView) {
  const PagedVector ones("ones", spilled.size());
  millrace::deep_copy(ones, 1.0);
  const auto lent = lend(spilled);
  KokkosBlas::scal(lent.view(), 2.0, lent.view());
  const auto n = static_cast<double>(spilled.size());
  BOOST_TEST(KokkosBlas::dot(lent.view(), lend(ones).view()) == n * (n - 1));
  BOOST_TEST(is_line(spilled, 2));
}

}  // namespace millrace::test
