#pragma once

/// \file
/// The problems that the built-in methods solve: -div(a grad u) + c u = f.

#include <array>
#include <millrace/loops/window.hpp>

namespace millrace {

/// A number, or an array with the field's extents and value type.
template <class T>
concept coefficient = std::is_arithmetic_v<T> || any_view<T> || detail::is_window<T>;

/// The equation -div(a grad u) + c u = f on a grid. `poisson` and `helmholtz` make one.
template <coefficient Source, coefficient Shift, coefficient Conductivity>
struct Elliptic {
  Source f;
  Shift c;
  Conductivity a;
  std::array<double, 3> spacing = {1, 1, 1};

  /// Returns the same problem with the distance `h` between neighbouring cells.
  [[nodiscard]] Elliptic spaced(double h) const { return spaced(h, h, h); }
  /// Returns the same problem with one spacing for each of the field's dimensions.
  [[nodiscard]] Elliptic spaced(double h0, double h1, double h2 = 1) const {
    return {f, c, a, {h0, h1, h2}};
  }
};

namespace detail::grid {

template <class T>
inline constexpr bool is_elliptic = false;
template <class... Terms>
inline constexpr bool is_elliptic<Elliptic<Terms...>> = true;

}  // namespace detail::grid

template <class T>
concept elliptic_problem = detail::grid::is_elliptic<T>;

/// -div(a grad u) = f. Between two cells, `a` is the mean of their values.
template <coefficient Source, coefficient Conductivity = double>
[[nodiscard]] Elliptic<Source, double, Conductivity> poisson(const Source& f,
                                                             const Conductivity& a = 1) {
  return {f, 0, a};
}

/// -div(a grad u) + c u = f.
template <coefficient Source, coefficient Shift, coefficient Conductivity = double>
[[nodiscard]] Elliptic<Source, Shift, Conductivity> helmholtz(const Source& f, const Shift& c,
                                                              const Conductivity& a = 1) {
  return {f, c, a};
}

}  // namespace millrace
