// Lattice fields in host memory, and parallel host loops over their sites.
#pragma once

#include <functional>
#include <string>

#include "qcd/algebra.hpp"

namespace millrace::qcd {

/// A field is indexed by (x, y, z, t), and each time slice is contiguous.
template <class T, class Memory = Kokkos::HostSpace>
using Field = Kokkos::View<T****, Kokkos::LayoutLeft, Memory>;

/// The arrays of result = D source.
struct Operands {
  Field<Links> links;
  Field<Spinor> source;
  Field<Spinor> result;
};

template <class T>
Lattice lattice_of(const Field<T>& field) {
  return {{field.extent_int(0), field.extent_int(1), field.extent_int(2), field.extent_int(3)}};
}

template <class T>
T& at(const Field<T>& field, const Site& site) {
  return field(site[0], site[1], site[2], site[3]);
}

void for_each_site(const Lattice& lattice, const std::function<void(const Site&)>& visit);

/// The sum has the same bits for any number of threads.
Complex sum_over_sites(const Lattice& lattice, const std::function<Complex(const Site&)>& term);

/// Allocates a field and writes zeros to it, so that no timed run meets a page fault.
template <class T>
Field<T> make_field(const std::string& label, const Lattice& lattice, bool pinned) {
  const auto [nx, ny, nz, nt] = lattice.extents;
  const auto properties = Kokkos::view_alloc(label, Kokkos::WithoutInitializing);
  Field<T> field;
  if (pinned) {
    field = Field<T, Kokkos::SharedHostPinnedSpace>(properties, nx, ny, nz, nt);
  } else {
    field = Field<T>(properties, nx, ny, nz, nt);
  }
  for_each_site(lattice, [&](const Site& site) { at(field, site) = {}; });
  return field;
}

Operands make_operands(const Lattice& lattice, bool pinned);

}  // namespace millrace::qcd
