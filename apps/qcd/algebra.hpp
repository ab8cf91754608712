// The colour and spin types at a lattice site, and their products for host and device code.
#pragma once

#include <Kokkos_Core.hpp>

#include "qcd/lattice.hpp"

namespace millrace::qcd {

using Complex = Kokkos::complex<double>;
using Colour = Kokkos::Array<Complex, 3>;
/// A colour matrix, by rows.
using Matrix = Kokkos::Array<Colour, 3>;
/// The links that leave a site along x, y, z and t.
using Links = Kokkos::Array<Matrix, 4>;
/// A colour vector for each spin.
using Spinor = Kokkos::Array<Colour, 4>;

static_assert(sizeof(Links) == links_bytes);
static_assert(sizeof(Spinor) == spinor_bytes);

/// Returns U v.
KOKKOS_INLINE_FUNCTION Colour times(const Matrix& u, const Colour& v) {
  Colour product;
  for (int a = 0; a < 3; ++a) product[a] = (u[a][0] * v[0]) + (u[a][1] * v[1]) + (u[a][2] * v[2]);
  return product;
}

/// Returns U† v.
KOKKOS_INLINE_FUNCTION Colour adjoint_times(const Matrix& u, const Colour& v) {
  Colour product;
  for (int a = 0; a < 3; ++a) {
    product[a] = (conj(u[0][a]) * v[0]) + (conj(u[1][a]) * v[1]) + (conj(u[2][a]) * v[2]);
  }
  return product;
}

/// Returns u† v.
KOKKOS_INLINE_FUNCTION Complex dot(const Colour& u, const Colour& v) {
  return (conj(u[0]) * v[0]) + (conj(u[1]) * v[1]) + (conj(u[2]) * v[2]);
}

}  // namespace millrace::qcd
