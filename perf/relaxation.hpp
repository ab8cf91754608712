// The fields, stencils and plain Kokkos sweeps that the grid solvers' benchmarks share.
#pragma once

#include <millrace/solvers.hpp>

#include "plain_loop.hpp"

namespace millrace::perf::relaxation {

using Plane = Kokkos::View<double**, Kokkos::LayoutRight>;
using Volume = Kokkos::View<double***, Kokkos::LayoutRight>;

/// A read-only View, which lets a GPU issue loads ahead of earlier stores.
template <class Field>
using ReadOnly = Kokkos::View<typename Field::const_data_type, Kokkos::LayoutRight,
                              Kokkos::MemoryTraits<Kokkos::RandomAccess>>;

/// Fills `field` with irregular values between 1 and 2, because zeros can run faster than real
/// data.
template <class Field>
void fill_pseudorandom(const Field& field) {
  double* const data = field.data();
  Kokkos::parallel_for(
      "scramble", Kokkos::RangePolicy<Kokkos::IndexType<Index>>(0, field.size()),
      KOKKOS_LAMBDA(Index i) {
        data[i] = 1 + (static_cast<double>(i * 2654435761 % 1000003) * 1e-6);
      });
}

/// Sets `u` to the initial and boundary values of `millrace-laplace`.
inline void set_laplace(const Plane& u) {
  const int n = u.extent_int(0) - 2;
  Kokkos::deep_copy(Space{}, u, 0);
  Kokkos::parallel_for(
      "borders", n + 2, KOKKOS_LAMBDA(int i) { u(i, n + 1) = u(n + 1, i) = 128.0 * i / n; });
}

struct FivePoint {
  KOKKOS_INLINE_FUNCTION double operator()(const Point<double, 2>& p) const {
    return 0.25 * (p(1, 0) + p(-1, 0) + p(0, 1) + p(0, -1));
  }
};

/// The body of a plain Jacobi sweep.
struct PlainFivePoint {
  ReadOnly<Plane> in;
  Plane out;

  KOKKOS_FORCEINLINE_FUNCTION double operator()(Index /*plane*/, Index i, Index j) const {
    const double value = 0.25 * (in(i + 1, j) + in(i - 1, j) + in(i, j + 1) + in(i, j - 1));
    out(i, j) = value;
    return value - in(i, j);
  }
};

/// One colour of SOR, in place. Its last index counts the cells of that colour in a row.
struct PlainColour {
  Plane u;
  ReadOnly<Plane> f;
  double omega;
  int colour;

  KOKKOS_FORCEINLINE_FUNCTION double operator()(Index /*plane*/, Index i, Index number) const {
    const Index j = (2 * number) - ((i + colour) & 1);  // NOLINT(*-signed-bitwise)
    const double sum = u(i + 1, j) + u(i - 1, j) + u(i, j + 1) + u(i, j - 1) + f(i, j);
    const double change = omega * ((0.25 * sum) - u(i, j));
    u(i, j) += change;
    return change;
  }
};

/// Red-black SOR on an even number of columns.
template <bool Measures>
class PlainSor {
 public:
  PlainSor(const Plane& u, const Plane& f, double omega)
      : red_({u, f, omega, 0}, {1, u.extent_int(0) - 2, (u.extent_int(1) - 2) / 2}),
        black_({u, f, omega, 1}, {1, u.extent_int(0) - 2, (u.extent_int(1) - 2) / 2}),
        form_(fastest_shape(2, [this](const LaunchShape& tried) { red_.run(tried); })) {}

  double sweep() const {  // NOLINT(modernize-use-nodiscard): it may not measure.

    const double of_red = red_.run(form_);
    return std::max(of_red, black_.run(form_));
  }

 private:
  PlainLoop<2, Measures, PlainColour> red_;
  PlainLoop<2, Measures, PlainColour> black_;
  LaunchShape form_;
};

}  // namespace millrace::perf::relaxation
