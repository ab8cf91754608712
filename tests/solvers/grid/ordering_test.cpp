// Tests that sweeps in red-black and in natural order give the bits of a serial loop.
#include "solvers/grid/support/weighted_stencil.hpp"

namespace millrace::test::solvers {

Stencil red_black_plane_with_windows() {
  using Update = Weighted<Point<double, 2>, Window<const double, 2>>;
  return stencil_of<Update, Ordering::red_black, Kokkos::LayoutLeft>();
}

Stencil red_black_volume() { return stencil_of<Weighted<Point<float, 3>>, Ordering::red_black>(); }

Stencil natural_plane() {
  return stencil_of<Weighted<Point<double, 2, 2>>, Ordering::natural, Kokkos::LayoutRight,
                    Kokkos::DefaultHostExecutionSpace>();
}

Stencil natural_volume() {
  return stencil_of<Weighted<Point<double, 3>>, Ordering::natural, Kokkos::LayoutLeft,
                    Kokkos::DefaultHostExecutionSpace>();
}

BOOST_AUTO_TEST_SUITE(exact_orderings)

BOOST_AUTO_TEST_CASE(red_black_in_a_plane_with_windows_in_layout_left_equals_the_plain_loop) {
  check_against_plain_loop(red_black_plane_with_windows());
}

BOOST_AUTO_TEST_CASE(red_black_in_a_volume_of_floats_equals_the_plain_loop) {
  check_against_plain_loop(red_black_volume());
}

BOOST_AUTO_TEST_CASE(natural_order_in_a_plane_with_radius_2_equals_the_plain_loop) {
  check_against_plain_loop(natural_plane());
}

BOOST_AUTO_TEST_CASE(natural_order_in_a_volume_in_layout_left_equals_the_plain_loop) {
  check_against_plain_loop(natural_volume());
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace millrace::test::solvers
