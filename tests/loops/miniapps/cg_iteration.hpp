// Preconditioned conjugate gradients for an implicit step of heat conduction. The arrays are flat
// and padded, each loop runs over all their elements, and its body skips the border.
#pragma once

#include <Kokkos_Core.hpp>
#include <cmath>
#include <millrace/millrace.hpp>

namespace millrace::test::cg {

/// The extents with the border. Element `k` is in row `k / columns`.
struct Padded {
  int rows;
  int columns;

  [[nodiscard]] KOKKOS_FUNCTION constexpr int size() const { return rows * columns; }
  [[nodiscard]] KOKKOS_FUNCTION bool is_inner(int k) const {
    const int column = k % columns;
    return k >= columns && k < size() - columns && column != 0 && column != columns - 1;
  }
};

/// The four bodies, for the types of arrays that are read, written or both, and of a scalar.
template <class In, class Out, class InOut, class Scalar>
struct Bodies {
  /// z = M r
  struct Precondition {
    Padded grid;
    In inverse_diagonal, r;
    Out z;

    KOKKOS_FUNCTION void operator()(int k) const {
      if (grid.is_inner(k)) z[k] = inverse_diagonal[k] * r[k];
    }
  };

  /// p = z + beta p
  struct NewDirection {
    Padded grid;
    double beta;
    In z;
    InOut p;

    KOKKOS_FUNCTION void operator()(int k) const {
      if (grid.is_inner(k)) p[k] = z[k] + (beta * p[k]);
    }
  };

  /// w = A p, and p . w
  struct Multiply {
    Padded grid;
    In west, south, p;
    Out w;

    KOKKOS_FUNCTION void operator()(int k, double& pw) const {
      if (!grid.is_inner(k)) return;
      const int row = grid.columns;
      const double own = p[k];
      const double product = own + (west[k] * (own - p[k - 1])) + (west[k + 1] * (own - p[k + 1])) +
                             (south[k] * (own - p[k - row])) +
                             (south[k + row] * (own - p[k + row]));
      w[k] = product;
      pw += own * product;
    }
  };

  /// u += alpha p, r -= alpha w, and r . M r
  struct Descend {
    Padded grid;
    double rz;
    Scalar pw;
    In inverse_diagonal, p, w;
    InOut u, r;

    KOKKOS_FUNCTION void operator()(int k, double& next_rz) const {
      if (!grid.is_inner(k)) return;
      const double alpha = rz / pw();
      u[k] += alpha * p[k];
      r[k] -= alpha * w[k];
      next_rz += r[k] * inverse_diagonal[k] * r[k];
    }
  };
};

template <class Array, class Scalar>
struct Solver {
  Padded grid;
  /// `west` and `south` are the conductances to the element before and to the row before.
  Array u, r, p, w, z, west, south, inverse_diagonal;
  Scalar pw;
  double rz = 0;
  double beta = 0;

  void conclude(double next_rz) {
    beta = next_rz / rz;
    rz = next_rz;
  }
};

using Vector = Kokkos::View<double*>;
using ViewSolver = Solver<Vector, Kokkos::View<double>>;
using WindowSolver = Solver<Window<double, 1>, Window<double, 0>>;

/// The value in the border of each array except `p`, whose border is the boundary condition.
inline constexpr double padding = -0.125;

inline double right_side(int k) { return 1 + std::sin(0.01 * k) + (0.1 * (k % 7)); }

/// A solver that starts from u = 0.
inline WindowSolver problem(const Padded& grid) {
  const auto array = [&](const char* label) { return Window<double, 1>(label, grid.size()); };
  WindowSolver s{grid,
                 array("u"),
                 array("r"),
                 array("p"),
                 array("w"),
                 array("z"),
                 array("west"),
                 array("south"),
                 array("inverse_diagonal"),
                 Window<double, 0>("pw")};
  for (int k = 0; k < grid.size(); ++k) {
    s.west[k] = 2 + std::cos(0.3 * k);
    s.south[k] = 1.5 + std::sin(0.07 * k);
  }
  for (int k = 0; k < grid.size(); ++k) {
    if (grid.is_inner(k)) {
      s.inverse_diagonal[k] =
          1 / (1 + s.west[k] + s.west[k + 1] + s.south[k] + s.south[k + grid.columns]);
      s.r[k] = right_side(k);
      s.rz += s.r[k] * s.inverse_diagonal[k] * s.r[k];
    } else {
      s.u[k] = s.r[k] = s.w[k] = s.z[k] = s.inverse_diagonal[k] = padding;
    }
  }
  return s;
}

/// The same values in Views.
inline ViewSolver on_device(const WindowSolver& s) {
  const auto copy = [](const Window<double, 1>& from) {
    const Vector to(from.label(), from.size());
    Kokkos::deep_copy(to, from.host<Vector::array_layout>());
    return to;
  };
  return {s.grid,
          copy(s.u),
          copy(s.r),
          copy(s.p),
          copy(s.w),
          copy(s.z),
          copy(s.west),
          copy(s.south),
          copy(s.inverse_diagonal),
          Kokkos::View<double>("pw"),
          s.rz,
          s.beta};
}

inline void iterate(ViewSolver& s) {
  using B = Bodies<Vector, Vector, Vector, Kokkos::View<double>>;
  const int n = s.grid.size();
  double rz = 0;
  Kokkos::parallel_for("precondition", n, B::Precondition{s.grid, s.inverse_diagonal, s.r, s.z});
  Kokkos::parallel_for("new direction", n, B::NewDirection{s.grid, s.beta, s.z, s.p});
  Kokkos::parallel_reduce("multiply", n, B::Multiply{s.grid, s.west, s.south, s.p, s.w}, s.pw);
  Kokkos::parallel_reduce(
      "descend", n, B::Descend{s.grid, s.rz, s.pw, s.inverse_diagonal, s.p, s.w, s.u, s.r}, rz);
  s.conclude(rz);
}

/// The bodies of one iteration, on windows.
struct Iteration {
  using B = Bodies<Window<const double, 1>, Window<WriteOnly<double>, 1>, Window<double, 1>,
                   Window<const double, 0>>;
  B::Precondition precondition;
  B::NewDirection new_direction;
  B::Multiply multiply;
  B::Descend descend;

  Iteration(const WindowSolver& s, const Window<double, 1>& z)
      : precondition{s.grid, s.inverse_diagonal, s.r, z},
        new_direction{s.grid, s.beta, z, s.p},
        multiply{s.grid, window(s.west, {.halo = Halo(0, 1)}),
                 window(s.south, {.halo = Halo(0, s.grid.columns)}),
                 window(s.p, {.halo = s.grid.columns}), s.w},
        descend{s.grid, s.rz, s.pw, s.inverse_diagonal, s.p, s.w, s.u, s.r} {}
};

inline void iterate(const Executor& exec, WindowSolver& s) {
  const Iteration bodies(s, s.z);
  const int n = s.grid.size();
  double rz = 0;
  parallel_for_chunked(exec, "precondition", n, bodies.precondition);
  parallel_for_chunked(exec, "new direction", n, bodies.new_direction);
  parallel_reduce_chunked(exec, "multiply", n, bodies.multiply, s.pw());
  parallel_reduce_chunked(exec, "descend", n, bodies.descend, rz);
  s.conclude(rz);
}

/// One iteration with `z` as scratch. Pass `rz` to `conclude` when it has run.
inline Chain<int> chain_of(const WindowSolver& s, double& rz) {
  const Iteration bodies(s, window(alloc(s.z).no_init()));
  return chunked(s.grid.size()) | for_each("precondition", bodies.precondition) |
         for_each("new direction", bodies.new_direction) |
         reduce("multiply", bodies.multiply, s.pw()) | reduce("descend", bodies.descend, rz);
}

}  // namespace millrace::test::cg
