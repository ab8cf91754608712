// Host loops over the sites of a lattice, in an order that makes sums reproducible.
#include "qcd/field.hpp"

#include <numeric>
#include <vector>

namespace millrace::qcd {

void for_each_site(const Lattice& lattice, const std::function<void(const Site&)>& visit) {
  using Host = Kokkos::DefaultHostExecutionSpace;
  const Site n = lattice.extents;
  // One thread visits a whole (x, y) plane, in order. `sum_over_sites` relies on that.
  Kokkos::parallel_for("visit sites", Kokkos::RangePolicy<Host>(0, n[2] * n[3]), [&](Index plane) {
    for (Index y = 0; y < n[1]; ++y) {
      for (Index x = 0; x < n[0]; ++x) visit({x, y, plane % n[2], plane / n[2]});
    }
  });
  Host{}.fence();
}

Complex sum_over_sites(const Lattice& lattice, const std::function<Complex(const Site&)>& term) {
  const Site n = lattice.extents;
  std::vector<Complex> planes(n[2] * n[3]);
  for_each_site(lattice,
                [&](const Site& site) { planes[site[2] + (n[2] * site[3])] += term(site); });
  return std::accumulate(planes.begin(), planes.end(), Complex{});
}

Operands make_operands(const Lattice& lattice, bool pinned) {
  return {make_field<Links>("links", lattice, pinned),
          make_field<Spinor>("source", lattice, pinned),
          make_field<Spinor>("result", lattice, pinned)};
}

}  // namespace millrace::qcd
