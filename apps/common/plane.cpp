#include "common/plane.hpp"

#include <fmt/core.h>

#include "common/memory.hpp"

namespace millrace::apps {

Plane Plane::zeros(Index rows, Index columns) {
  return {rows, columns, std::vector<double>(rows * columns)};
}

void require_planes(Index rows, Index columns, int copies) {
  const double cells = (static_cast<double>(rows) + 2) * (static_cast<double>(columns) + 2);
  require_memory(cells * copies * sizeof(double),
                 fmt::format("a grid of {} x {} needs", rows, columns));
}

Plane interior_of(const Plane& plane) {
  Plane interior = Plane::zeros(plane.rows - 2, plane.columns - 2);
  for (Index i = 0; i < interior.rows; ++i) {
    for (Index j = 0; j < interior.columns; ++j) interior(i, j) = plane(i + 1, j + 1);
  }
  return interior;
}

double interior_mean(const Plane& plane) {
  // In double, a sum of millions of values would lose digits that the report prints.
  long double sum = 0;
  for (Index i = 1; i < plane.rows - 1; ++i) {
    long double of_row = 0;
    for (Index j = 1; j < plane.columns - 1; ++j) of_row += plane(i, j);
    sum += of_row;
  }
  return static_cast<double>(sum / ((plane.rows - 2) * (plane.columns - 2)));
}

}  // namespace millrace::apps
