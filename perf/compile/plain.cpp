// The loop of chunked.cpp in plain Kokkos. compare.py times the compilation of both.
#include <Kokkos_Core.hpp>

namespace millrace::perf {

using HostVector = Kokkos::View<double*, Kokkos::HostSpace>;

// NOLINTNEXTLINE(misc-use-internal-linkage): an unused internal function would not be compiled.
void smooth_plainly(const HostVector& a_host, const HostVector& b_host) {
  const Kokkos::DefaultExecutionSpace::memory_space device;
  const auto a = Kokkos::create_mirror_view_and_copy(device, a_host);
  const auto b = Kokkos::create_mirror_view_and_copy(device, b_host);
  Kokkos::parallel_for(
      "smooth", Kokkos::RangePolicy(1, a.extent_int(0) - 1),
      KOKKOS_LAMBDA(int i) { b(i) = (a(i - 1) + a(i) + a(i + 1)) / 3; });
  Kokkos::deep_copy(b_host, b);
}

}  // namespace millrace::perf
