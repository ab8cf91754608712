// Simultaneous sweeps in three dimensions equal the plain loop.

#include "solvers/weighted.hpp"

namespace millrace::test::solvers {

BOOST_AUTO_TEST_SUITE(exact_volumes)

BOOST_AUTO_TEST_CASE(a_star_of_radius_1_with_views) {
  check_stencil<Weighted<Point<double, 3>, ViewOf<double, 3>>>();
}

BOOST_AUTO_TEST_CASE(a_box_of_radius_1) {
  check_stencil<Weighted<Point<double, 3, 1, Shape::box>>>();
}

BOOST_AUTO_TEST_CASE(a_star_of_floats_of_radius_2_in_layout_left) {
  check_stencil<Weighted<Point<float, 3, 2>>, Ordering::simultaneous, Kokkos::LayoutLeft>();
}

BOOST_AUTO_TEST_CASE(the_portable_kernels_in_red_black_order) {
  check_portable_kernels<Weighted<Point<double, 3>>, Ordering::red_black>();
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace millrace::test::solvers
