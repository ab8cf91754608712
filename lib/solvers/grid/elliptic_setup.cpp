// Checks an elliptic problem against its field, and chooses omega from Jacobi's spectrum.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <millrace/core/detail/text.hpp>
#include <millrace/core/error.hpp>
#include <millrace/solvers/grid/detail/elliptic_setup.hpp>
#include <numbers>

#include "solvers/device_copies.hpp"
#include "solvers/grid/min_max.hpp"
#include "solvers/grid/subdomain.hpp"

namespace millrace::detail::grid {
namespace {

void check_term(const char* name, const ErasedProblem::Term& term, const Storage& field) {
  if (const double* number = std::get_if<double>(&term)) {
    if (std::isfinite(*number)) return;
    throw ArgumentError(fmt::format("{} must be finite, but is {}", name, *number));
  }
  const auto& array = std::get<Storage>(term);
  if (array.array.extents == field.array.extents) return;
  const auto extents = [](const StridedArray& of) {
    return fmt::format("{}", fmt::join(std::span(of.extents).first(of.rank), " x "));
  };
  throw ArgumentError(fmt::format("{} is {}, but {} is {}; they must agree, borders included",
                                  named(name, array.label), extents(array.array),
                                  named("field", field.label), extents(field.array)));
}

/// If a data region has mapped the array, this reads the device's copy.
MinMax current_min_max(const ExecutorContext& context, const Storage& storage) {
  if (storage.placement != Placement::host || is_on_host(context, storage))
    return interior_min_max(storage);
  DeviceCopies copies(context);
  copies.add(storage, Direction::to);
  copies.upload();
  context.instance.fence();
  Storage copy = storage;
  copy.array = copies.array(0);
  if (!context.instance.on_host) copy.placement = Placement::device;
  const MinMax found = interior_min_max(copy);
  copies.finish();
  return found;
}

/// The ratio c / a. Where they vary, this takes the least ratio. That errs towards a large omega,
/// which slows SOR less than a small one.
double shift_of(const ExecutorContext& context, RankGroup& group, const ErasedProblem& problem) {
  const double* const c = std::get_if<double>(&problem.c);
  const double* const a = std::get_if<double>(&problem.a);
  if (c != nullptr && a != nullptr) return *c / *a;
  const auto min_max = [&](const ErasedProblem::Term& term) {
    MinMax found{};
    group.run_collective([&] { found = current_min_max(context, std::get<Storage>(term)); });
    return found;
  };
  const double least = c != nullptr ? *c : -group.largest(-min_max(problem.c).least);
  if (least <= 0) return 0;
  return least / (a != nullptr ? *a : group.largest(min_max(problem.a).largest));
}

/// Estimates of the spectrum of Jacobi's iteration, for constant coefficients.
struct Spectrum {
  /// The largest eigenvalue, apart from that of a singular problem's constant mode.
  double radius = 0;
  bool is_singular = false;
  /// The share of the diagonal that couples two cells of one colour across an odd period.
  double seams = 0;
  /// The share that reflecting borders give back to the cells beside them, which damps SOR.
  double mirrors = 0;
};

Spectrum spectrum_of(const ErasedProblem& problem, double shift,
                     const EllipticParameters& parameters, const Subdomain& subdomain) {
  const int rank = subdomain.rank;
  double diagonal = shift;
  for (int d = 0; d < rank; ++d) diagonal += 2 * parameters.scale[d];

  Spectrum spectrum;
  // How far the eigenvalues of the smoothest mode, and of the next one, are below 1.
  double gap = shift / diagonal;
  double next_gap = 1;
  for (int d = 0; d < rank; ++d) {
    const Axis& axis = subdomain.grid[axis_of(d, rank, subdomain.left)];
    const double n = axis.unknowns().size();
    const double share = 2 * parameters.scale[d] / diagonal;
    const auto gap_at = [&](double half_waves) {
      return share * (1 - std::cos(std::numbers::pi * half_waves));
    };
    const int fixed = axis.fixed_ends();
    if (fixed > 0) gap += gap_at(1 / (fixed == 2 ? n + 1 : (2 * n) + 1));
    if (axis.reflects()) spectrum.mirrors += share / n;
    if (n > 1) next_gap = std::min(next_gap, gap_at((axis.wraps() ? 2 : 1) / n));
    if (axis.wraps() && n > 1 && axis.unknowns().size() % 2 != 0) {
      spectrum.seams += std::holds_alternative<double>(problem.a) ? share / 2 : 1;
    }
  }
  spectrum.is_singular = gap == 0;
  spectrum.radius = 1 - (spectrum.is_singular ? next_gap : gap);
  return spectrum;
}

double best_omega(const Spectrum& spectrum, Ordering ordering) {
  const double radius = spectrum.radius;
  if (std::isnan(radius) || radius < 0 || radius >= 1) return 1;
  // With omega = 1, a singular problem's chequerboard mode would never decay.
  if (ordering == Ordering::simultaneous) return spectrum.is_singular ? 2 / (3 - radius) : 1;
  const double damping = std::sqrt(1 - (radius * radius));
  const double best = 2 / (1 + std::max(damping - spectrum.mirrors, damping / 3));
  // Neighbours that are updated at the same time converge only below this bound.
  const bool clashes = ordering == Ordering::red_black && spectrum.seams > 0;
  return clashes ? std::clamp(1.95 / (1 + spectrum.seams), 1.0, best) : best;
}

/// Checks the problem, and computes all parameters but omega.
EllipticParameters checked_parameters(const ErasedProblem& problem, std::optional<double> omega,
                                      const Storage& field, const Subdomain& subdomain) {
  check_term("right-hand side", problem.f, field);
  check_term("shift", problem.c, field);
  check_term("conductivity", problem.a, field);
  if (omega && (std::isnan(*omega) || *omega <= 0 || *omega >= 2)) {
    throw ArgumentError(fmt::format("omega must lie between 0 and 2, but is {}", *omega));
  }
  const int rank = field.array.rank;
  EllipticParameters parameters;
  for (int d = 0; d < rank; ++d) {
    const double h = problem.spacing[d];
    parameters.scale[d] = 1 / (h * h);
    if (h <= 0 || !std::isnormal(parameters.scale[d])) {
      throw ArgumentError(fmt::format("a spacing must be positive and finite, but is {}", h));
    }
    const Axis& axis = subdomain.grid[axis_of(d, rank, subdomain.left)];
    parameters.period[d] = axis.wraps() ? axis.unknowns().size() : 0;
    const int last = axis.extent - 2;
    if (axis.source(0) == 1) parameters.mirrored_below[d] = 1;
    if (axis.source(last + 1) == last) parameters.mirrored_above[d] = last;
  }
  return parameters;
}

}  // namespace

MultigridSpec spec_of(const ErasedProblem& problem, const MultigridOptions& options) {
  const auto number = [](const ErasedProblem::Term& term) {
    const double* const value = std::get_if<double>(&term);
    return value != nullptr ? std::optional(*value) : std::nullopt;
  };
  return {options, number(problem.c), number(problem.a), problem.spacing};
}

EllipticParameters make_parameters(const ExecutorContext& context, const ErasedProblem& problem,
                                   Ordering ordering, std::optional<double> omega,
                                   const Storage& field, bool left, const GridOptions& options) {
  RankGroup group(options.ranks);
  const Subdomain subdomain =
      make_subdomain(group, field, {.ordering = ordering, .left = left}, options);
  EllipticParameters parameters;
  group.run_collective([&] { parameters = checked_parameters(problem, omega, field, subdomain); });
  const auto number = [](const ErasedProblem::Term& term) {
    const double* const value = std::get_if<double>(&term);
    return value != nullptr ? *value : std::numeric_limits<double>::infinity();
  };
  group.require_same({{"omega", omega.value_or(0)},
                      {"the shift", number(problem.c)},
                      {"the conductivity", number(problem.a)},
                      {"the spacing", parameters.scale[0]},
                      {"the spacing", parameters.scale[1]},
                      {"the spacing", parameters.scale[2]}});
  parameters.omega = omega ? *omega
                           : best_omega(spectrum_of(problem, shift_of(context, group, problem),
                                                    parameters, subdomain),
                                        ordering);
  return parameters;
}

}  // namespace millrace::detail::grid
