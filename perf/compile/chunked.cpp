// One chunked loop. compare.py times its compilation against that of plain.cpp.
#include <millrace/millrace.hpp>

namespace millrace::perf {

using HostVector = Kokkos::View<double*, Kokkos::HostSpace>;

// NOLINTNEXTLINE(misc-use-internal-linkage): an unused internal function would not be compiled.
void smooth_in_chunks(const HostVector& a_host, const HostVector& b_host) {
  const auto a = window(to(a_host), {.halo = 1});
  const auto b = window(from(b_host));
  parallel_for_chunked(
      "smooth", Kokkos::RangePolicy(1, a.extent_int(0) - 1),
      KOKKOS_LAMBDA(int i) { b(i) = (a(i - 1) + a(i) + a(i + 1)) / 3; });
}

}  // namespace millrace::perf
