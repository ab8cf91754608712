// Smooths a host array, and then sums it with at most 4 MiB on the device.
#include <iostream>
#include <millrace/millrace.hpp>
#include <numeric>
#include <vector>

namespace mr = millrace;

int main(int argc, char** argv) try {
  const Kokkos::ScopeGuard guard(argc, argv);
  const int n = 1000000;
  std::vector<double> a_host(n);
  std::vector<double> b_host(n);
  std::iota(a_host.begin(), a_host.end(), 0.0);

  auto a = mr::window(mr::to(a_host), {.halo = 1});  // Iteration i reads a[i-1 .. i+1].
  auto b = mr::window(mr::from(b_host));             // Iteration i writes b[i].
  mr::parallel_for_chunked(
      "smooth", Kokkos::RangePolicy(1, n - 1),
      KOKKOS_LAMBDA(int i) { b(i) = (a(i - 1) + a(i) + a(i + 1)) / 3; });

  // Staging::always streams on a machine without a GPU too.
  const mr::Executor exec(Kokkos::DefaultExecutionSpace{},
                          {.memory_limit = 4 << 20, .staging = mr::Staging::always});
  auto smoothed = mr::window(mr::to(b_host), {.label = "b"});
  auto add = KOKKOS_LAMBDA(int i, double& partial) { partial += smoothed(i); };
  double sum = 0;
  mr::parallel_reduce_chunked(exec, "sum", n, add, sum);

  std::cout << mr::plan_for(exec, "sum", n, add) << "sum " << sum << ", "
            << exec.statistics().bytes_to_device << " bytes uploaded\n";
  return sum == 0.5 * (n - 1) * (n - 2) ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
