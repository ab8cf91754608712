// The View types of millrace-orbitals, and its loops over matrices and over blocks of bands.
#pragma once

#include <Kokkos_Core.hpp>
#include <millrace/core/index.hpp>

namespace millrace::orbitals {

using Complex = Kokkos::complex<double>;
using OrbitalSpace = Kokkos::DefaultExecutionSpace;

/// The arrays of the state. A column of a matrix is usually one orbital.
template <class Data>
using HostArray = Kokkos::View<Data, Kokkos::LayoutLeft, Kokkos::HostSpace>;
using HostMatrix = HostArray<Complex**>;

/// Unmanaged Views of the device's copies, which are passed to Kokkos Kernels.
template <class Data>
using DeviceArray =
    Kokkos::View<Data, Kokkos::LayoutLeft, OrbitalSpace::device_type, Kokkos::MemoryUnmanaged>;
using DeviceMatrix = DeviceArray<Complex**>;

/// Returns the real part of conj(a) b.
KOKKOS_INLINE_FUNCTION double real_product(Complex a, Complex b) {
  return (a.real() * b.real()) + (a.imag() * b.imag());
}

/// A range of consecutive orbitals.
struct Block {
  Index first = 0;
  Index count = 0;
};

/// Calls `work(block)` for the blocks of `size` that cover `bands`.
template <class Work>
void for_each_block(Index bands, Index size, const Work& work) {
  for (Index first = 0; first < bands; first += size) {
    work(Block{first, Kokkos::min(size, bands - first)});
  }
}

/// Runs `body(row, column)` on the default instance, which all work of this app uses.
template <class Body>
void for_each_entry(const char* label, Index rows, Index columns, const Body& body) {
  using Order = Kokkos::Rank<2, Kokkos::Iterate::Left, Kokkos::Iterate::Left>;
  using Entries = Kokkos::MDRangePolicy<OrbitalSpace, Kokkos::IndexType<Index>, Order>;
  Kokkos::parallel_for(label, Entries({0, 0}, {rows, columns}, {256, 1}), body);
}

}  // namespace millrace::orbitals
