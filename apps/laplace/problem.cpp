#include "laplace/problem.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "common/plane_file.hpp"

namespace millrace::laplace {
namespace {

using apps::Plane;

int planes_needed(const Settings& settings) {
  const bool has_f = !settings.rhs.empty() || settings.method().needs_f();
  const int mapped = (has_f ? 2 : 1) * (settings.staged ? 2 : 1);
  // The solver keeps the next sweep, and one to go back to.
  return mapped + 2 + (settings.compare ? 1 : 0);
}

/// All zero, but for the last row and the last column, which rise to 128.
Plane heated_corner(Index nx, Index ny, int copies) {
  apps::require_planes(nx, ny, copies);
  Plane field = Plane::zeros(nx + 2, ny + 2);
  const auto ramp = [](Index i, Index n) {
    return 128 * static_cast<double>(i) / static_cast<double>(n);
  };
  for (Index i = 0; i < field.rows; ++i) field(i, ny + 1) = ramp(i, nx);
  for (Index j = 0; j < field.columns; ++j) field(nx + 1, j) = ramp(j, ny);
  return field;
}

Plane read_with_border(const std::filesystem::path& path, int copies) {
  Plane plane = apps::read_plane(path, copies);
  if (plane.rows >= 3 && plane.columns >= 3) return plane;
  throw std::runtime_error(
      fmt::format("{}: the shape ({}, {}) leaves no unknowns inside the border", path.string(),
                  plane.rows, plane.columns));
}

Plane first_field(const Settings& settings, const std::optional<Plane>& f, int copies) {
  if (!settings.input.empty()) return read_with_border(settings.input, copies);
  if (!settings.size.empty()) {
    return heated_corner(settings.size.front(), settings.size.back(), copies);
  }
  if (f) return heated_corner(f->rows - 2, f->columns - 2, copies);
  return heated_corner(2048, 2048, copies);
}

}  // namespace

Problem problem_of(const Settings& settings) {
  const int copies = planes_needed(settings);
  std::optional<Plane> f;
  if (!settings.rhs.empty()) f = read_with_border(settings.rhs, copies);
  Plane field = first_field(settings, f, copies);
  if (f && (f->rows != field.rows || f->columns != field.columns)) {
    throw std::runtime_error(
        fmt::format("{}: the shape is ({}, {}), but the field's is ({}, {}), border included",
                    settings.rhs.string(), f->rows, f->columns, field.rows, field.columns));
  }
  if (!f && settings.method().needs_f()) f = Plane::zeros(field.rows, field.columns);
  return {std::move(field), {std::move(f), settings.spacing}};
}

double largest_residual(const Plane& u, const Equation& equation) {
  const double scale = 1 / (equation.spacing * equation.spacing);
  double largest = 0;
  for (Index i = 1; i < u.rows - 1; ++i) {
    for (Index j = 1; j < u.columns - 1; ++j) {
      const double around = u(i + 1, j) + u(i - 1, j) + u(i, j + 1) + u(i, j - 1);
      const double f = equation.f ? (*equation.f)(i, j) : 0;
      const double residual = std::abs(f + (scale * (around - (4 * u(i, j)))));
      if (std::isnan(residual)) return residual;
      largest = std::max(largest, residual);
    }
  }
  return largest;
}

}  // namespace millrace::laplace
