#pragma once

#include <millrace/core/index.hpp>
#include <vector>

namespace millrace::apps {

/// A 2D array in host memory, row after row.
struct Plane {
  Index rows = 0;
  Index columns = 0;
  std::vector<double> values;

  static Plane zeros(Index rows, Index columns);

  double& operator()(Index i, Index j) { return values[(i * columns) + j]; }
  double operator()(Index i, Index j) const { return values[(i * columns) + j]; }
};

/// Throws unless so many copies of a grid fit into the host's memory.
void require_planes(Index rows, Index columns, int copies);

/// All but the outermost cells.
Plane interior_of(const Plane& plane);

double interior_mean(const Plane& plane);

}  // namespace millrace::apps
