// The stencils that the grid tests share. Each is defined beside its test on a resident field.
#pragma once

#include "solvers/grid/support/plain_loop.hpp"

namespace millrace::test::solvers {

Stencil line_of_radius_2();
Stencil plane_star();
Stencil plane_box_with_views();
Stencil plane_star_with_windows();
Stencil plane_star_of_radius_4();
Stencil volume_star_with_views();
Stencil volume_box();
Stencil volume_star_of_radius_2();
Stencil portable_red_black();
Stencil red_black_plane_with_windows();
Stencil red_black_volume();
Stencil natural_plane();
Stencil natural_volume();

/// `jacobi(poisson(0))` in a plane.
Stencil laplace_stencil();
/// A line on the host that converges quickly. Each update calls `hook`, which must outlive it.
Stencil hooked_line(const std::function<void()>& hook);
/// A line on the host, where each cell becomes the root mean square of its neighbours.
Stencil root_mean_square_line();

/// The stencils that the plain loop can compute.
inline std::vector<Stencil> all_stencils() {
  return {line_of_radius_2(),
          plane_star(),
          plane_box_with_views(),
          plane_star_with_windows(),
          plane_star_of_radius_4(),
          volume_star_with_views(),
          volume_box(),
          volume_star_of_radius_2(),
          portable_red_black(),
          red_black_plane_with_windows(),
          red_black_volume(),
          natural_plane(),
          natural_volume()};
}

}  // namespace millrace::test::solvers
