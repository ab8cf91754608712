// Makes elliptic problems with a known solution, and computes their residuals serially.
#include "solvers/grid/support/elliptic_system.hpp"

#include <algorithm>
#include <cmath>

#include "solvers/support/reports.hpp"

namespace millrace::test::solvers {

void fit_source(System& system) {
  system.f.assign(system.solution.size(), 0);
  const std::vector<double> missing = system.residuals(system.solution);
  const std::vector<Index> unknowns = system.unknowns();
  for (std::size_t n = 0; n < unknowns.size(); ++n) {
    const double f = -missing[n];
    system.f[unknowns[n]] = system.method == Method::jacobi_float_3d ? static_cast<float>(f) : f;
  }
}

std::ostream& operator<<(std::ostream& out, Method method) {
  constexpr std::array names{"2D Jacobi", "2D red-black", "2D natural order", "3D red-black",
                             "3D Jacobi"};
  return out << names.at(static_cast<std::size_t>(method));
}

int split_dimension_of(Method method) {
  if (method == Method::red_black_variable_3d) return 2;
  return method == Method::jacobi_2d ? 1 : 0;
}

std::vector<Index> System::unknowns() const {
  const Index rim = rank == 3 ? 1 : 0;
  std::vector<Index> cells;
  for (Index i = 1; i < extents[0] - 1; ++i) {
    for (Index j = rank > 1 ? 1 : 0; j < extents[1] - (rank > 1 ? 1 : 0); ++j) {
      for (Index k = rim; k < extents[2] - rim; ++k) cells.push_back(cell(i, j, k));
    }
  }
  return cells;
}

std::vector<double> System::residuals(const std::vector<double>& u, bool scaled) const {
  const std::vector<Index> original = originals(extents, rank, 1, grid.borders);
  const Triple strides{cell(1, 0), cell(0, 1), 1};
  std::vector<double> all;
  for (const Index row : unknowns()) {
    double diagonal = c[row];
    double outflow = c[row] * u[row];
    for (int d = 0; d < rank; ++d) {
      for (const Index neighbour : {row - strides.at(d), row + strides.at(d)}) {
        const double face = (a[row] + a[neighbour]) / 2 / (spacing.at(d) * spacing.at(d));
        if (!has_arrays || original[neighbour] != row) diagonal += face;
        outflow += face * (u[row] - u[original[neighbour]]);
      }
    }
    all.push_back((f[row] - outflow) / (scaled && diagonal != 0 ? diagonal : 1));
  }
  return all;
}

double System::residual_norm(const std::vector<double>& u, bool scaled) const {
  double norm = 0;
  for (const double residual : residuals(u, scaled)) norm = std::hypot(norm, residual);
  return norm;
}

double System::relative_residual(const std::vector<double>& u) const {
  return std::max(residual_norm(u) / residual_norm(start),
                  residual_norm(u, true) / residual_norm(start, true));
}

System manufacture(Method method, const Recipe& recipe) {
  const bool is_volume =
      method == Method::red_black_variable_3d || method == Method::jacobi_float_3d;
  const bool varies = recipe.varies && (method == Method::natural_variable_2d ||
                                        method == Method::red_black_variable_3d);
  const auto [ni, nj, nk] = recipe.unknowns;
  System system{.method = method,
                .rank = is_volume ? 3 : 2,
                .extents = {ni + 2, nj + 2, is_volume ? nk + 2 : 1},
                .grid = {.borders = recipe.borders},
                .spacing = recipe.spacing};
  system.has_arrays =
      method == Method::natural_variable_2d || method == Method::red_black_variable_3d;
  auto& borders = system.grid.borders.dimensions;
  if (borders.size() > 1 && !is_volume) borders.erase(borders.begin() + 2, borders.end());

  Random random(ni + nj);
  const std::vector<Index> original =
      originals(system.extents, system.rank, 1, system.grid.borders);
  const auto array = [&](double least, double most) {
    std::vector<double> values = random_values(random, std::ssize(original), least, most);
    for (std::size_t cell = 0; cell < values.size(); ++cell) values[cell] = values[original[cell]];
    return values;
  };
  system.a =
      array(recipe.conductivity * (varies ? 0.5 : 1), recipe.conductivity * (varies ? 2 : 1));
  system.c = array(recipe.shift * (varies ? 0.5 : 1), recipe.shift);
  system.solution = array(0, 2);
  system.start = system.solution;
  for (const Index cell : system.unknowns()) system.start[cell] = 0;
  fit_source(system);
  return system;
}

System with_large_rows(System system, LargeRows rows) {
  constexpr double factor = 1e12;
  if (rows == LargeRows::pinned_cell) {
    system.c[system.unknowns().at(5)] = factor;
  } else {
    std::fill_n(system.a.begin(), system.cell(2, 0), factor);
  }
  fit_source(system);
  return system;
}

System oblong(Method method, Index layers, const Sides& ends) {
  Recipe recipe{.unknowns = {6, 4, 3},
                .borders = {{Border::fixed, Border::reflecting}, Border::periodic, Border::fixed},
                .spacing = {0.5, 0.75, 1},
                .conductivity = 1.5,
                .shift = 8};
  recipe.unknowns.at(split_dimension_of(method)) = layers;
  recipe.borders.dimensions.at(split_dimension_of(method)) = ends;
  return manufacture(method, recipe);
}

SolveReport relax(const System& system, std::vector<double>& u, const SolveOptions& options,
                  std::optional<double> omega, const FieldMeasure& measure) {
  SolveReport report;
  with_solver(system, u, omega, [&](AnySolver& solver) {
    report = measure ? solver.solve(options, measure) : solver.solve(options);
  });
  return report;
}

SolveReport relax_in_pieces(const System& system, std::vector<double>& u, SolveOptions options) {
  options.max_seconds = 0;
  Bookmark bookmark;
  SolveReport report;
  for (int calls = 0; calls < 1000 && !is_final(report, options); ++calls) {
    with_solver(system, u, {},
                [&](AnySolver& solver) { report = solver.resume(options, bookmark); });
  }
  return report;
}

std::vector<double> swept(const System& system, Index sweeps) {
  std::vector<double> u = system.start;
  with_solver(system, u, {}, [&](AnySolver& solver) { solver.advance(sweeps); });
  return u;
}

}  // namespace millrace::test::solvers
