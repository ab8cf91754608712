// Tests that simultaneous sweeps in three dimensions give the bits of a serial loop.
#include "solvers/grid/support/weighted_stencil.hpp"
#include "support/messages.hpp"
#include "support/tool_recorder.hpp"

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

BOOST_AUTO_TEST_CASE(a_star_of_radius_1_with_views_equals_the_plain_loop) {
  check_against_plain_loop(volume_star_with_views());
}

BOOST_AUTO_TEST_CASE(a_box_of_radius_1_equals_the_plain_loop) {
  check_against_plain_loop(volume_box());
}

BOOST_AUTO_TEST_CASE(a_star_of_floats_of_radius_2_in_layout_left_equals_the_plain_loop) {
  check_against_plain_loop(volume_star_of_radius_2());
}

BOOST_AUTO_TEST_CASE(the_portable_kernels_in_red_black_order_equal_the_plain_loop) {
  check_against_plain_loop(portable_red_black());
}

#ifdef KOKKOS_ENABLE_CUDA
BOOST_AUTO_TEST_CASE(cards_with_less_shared_memory_get_tiles_that_fit) {
  std::size_t& cap = detail::grid::shared_memory_cap;
  const std::size_t uncapped = cap;
  for (const std::size_t kibibytes : {64, 99, 163}) {
    cap = kibibytes << 10U;
    for (const Stencil& stencil : {volume_star_with_views(), red_black_volume()}) {
      const ToolRecorder tool;
      check_seeds(stencil.kind, 2, [&](Random& random) {
        Trial trial = random_trial(random, stencil.kind, Size::large);
        // Red-black sweeps have no tiles around an odd period.
        for (Sides& sides : trial.grid.borders.dimensions) {
          if (sides.low == Border::periodic) sides = Border::fixed;
        }
        return fault_in(trial, [&] {
          return mismatch(trial, perform(stencil, trial),
                          plain_loop(trial, trial.options.max_sweeps));
        });
      });
      int tiled = 0;
      for (const std::string& region : tool.regions)
        tiled += mentions(region, "millrace::tiles") ? 1 : 0;
      BOOST_TEST(tiled > 0, stencil.kind << " has no tiles in " << kibibytes << " KiB");
    }
  }
  cap = uncapped;
}
#endif

BOOST_AUTO_TEST_SUITE_END()

}  // namespace millrace::test::solvers
