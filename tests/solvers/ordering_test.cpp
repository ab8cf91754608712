// Red-black and natural order equal the plain loop.

#include "solvers/weighted.hpp"

namespace millrace::test::solvers {

BOOST_AUTO_TEST_SUITE(exact_orderings)

BOOST_AUTO_TEST_CASE(red_black_in_a_plane_with_windows_in_layout_left) {
  using Update = Weighted<Point<double, 2>, Window<const double, 2>>;
  check_stencil<Update, Ordering::red_black, Kokkos::LayoutLeft>();
}

BOOST_AUTO_TEST_CASE(red_black_in_a_volume_of_floats) {
  check_stencil<Weighted<Point<float, 3>>, Ordering::red_black>();
}

BOOST_AUTO_TEST_CASE(natural_order_in_a_plane_with_radius_2) {
  check_stencil<Weighted<Point<double, 2, 2>>, Ordering::natural, Kokkos::LayoutRight,
                Kokkos::DefaultHostExecutionSpace>();
}

BOOST_AUTO_TEST_CASE(natural_order_in_a_volume_in_layout_left) {
  check_stencil<Weighted<Point<double, 3>>, Ordering::natural, Kokkos::LayoutLeft,
                Kokkos::DefaultHostExecutionSpace>();
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace millrace::test::solvers
