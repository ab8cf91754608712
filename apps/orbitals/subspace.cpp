#include "orbitals/subspace.hpp"

#include "orbitals/algebra.hpp"
#include "orbitals/eigensystem.hpp"

namespace millrace::orbitals {
namespace {

/// Sets each pair of mirrored entries to `entry(below, above)` and to its counterpart.
template <class Entry>
void combine_with_adjoint(const HostMatrix& m, const Entry& entry) {
  for (int j = 0; j < m.extent_int(0); ++j) {
    for (int i = j; i < m.extent_int(0); ++i) {
      const Complex below = m(i, j);
      const Complex above = m(j, i);
      m(i, j) = entry(below, Kokkos::conj(above));
      m(j, i) = entry(above, Kokkos::conj(below));
    }
  }
}

}  // namespace

void rotate_subspace(const Resident& state) {
  Descriptor& d = state.host.descriptor;
  const DeviceMatrix trial = state.whole(d.trial);
  multiply("C", trial, "N", trial, state.whole(d.overlap));
  multiply("C", trial, "N", state.whole(d.h_trial), state.whole(d.hamiltonian));
  update(state.exec, from(d.overlap), from(d.hamiltonian));

  // With <φ|φ> = L L†, the orbitals φ L⁻† are orthonormal, and their Hamiltonian is
  // L⁻¹ <φ|H|φ> L⁻†. Its eigenvectors Q join L⁻† in one rotation, so that φ is read only once.
  factor_cholesky(d.overlap);
  solve_lower("N", d.overlap, d.hamiltonian);
  combine_with_adjoint(d.hamiltonian, [](Complex, Complex adjoint) { return adjoint; });
  solve_lower("N", d.overlap, d.hamiltonian);
  combine_with_adjoint(d.hamiltonian,
                       [](Complex own, Complex adjoint) { return (own + adjoint) / 2; });
  find_eigenvectors(d.hamiltonian, d.rotation);
  solve_lower("C", d.overlap, d.rotation);

  update(state.exec, to(d.rotation));
  multiply("N", trial, "N", state.whole(d.rotation), state.whole(state.host.psi));
}

}  // namespace millrace::orbitals
