// Simultaneous sweeps in three dimensions equal the plain loop.

#include "solvers/weighted.hpp"

namespace millrace::test::solvers {

Stencil volume_star_with_views() {
  return stencil_of<Weighted<Point<double, 3>, ViewOf<double, 3>>>();
}

Stencil volume_box() { return stencil_of<Weighted<Point<double, 3, 1, Shape::box>>>(); }

Stencil volume_star_of_radius_2() {
  return stencil_of<Weighted<Point<float, 3, 2>>, Ordering::simultaneous, Kokkos::LayoutLeft>();
}

Stencil portable_red_black() {
  return portable_stencil_of<Weighted<Point<double, 3>>, Ordering::red_black>();
}

BOOST_AUTO_TEST_SUITE(exact_volumes)

BOOST_AUTO_TEST_CASE(a_star_of_radius_1_with_views) {
  check_against_plain_loop(volume_star_with_views());
}

BOOST_AUTO_TEST_CASE(a_box_of_radius_1) { check_against_plain_loop(volume_box()); }

BOOST_AUTO_TEST_CASE(a_star_of_floats_of_radius_2_in_layout_left) {
  check_against_plain_loop(volume_star_of_radius_2());
}

BOOST_AUTO_TEST_CASE(the_portable_kernels_in_red_black_order) {
  check_against_plain_loop(portable_red_black());
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace millrace::test::solvers
