// Runs and checks the code that README.md and docs/views.md quote.
#include <Kokkos_Sort.hpp>
#include <cstdlib>
#include <iostream>
#include <millrace/millrace.hpp>

namespace views_example {
namespace {

namespace mr = millrace;

/// Spreads a uniform source for some steps, and returns the largest value.
double largest_after(int steps, int nx, int ny) {
  const Kokkos::MDRangePolicy cells({1, 1}, {nx - 1, ny - 1});

  using Field = mr::View<double**>;  // was Kokkos::View<double**>
  Field u("u", nx, ny);
  Field next("next", nx, ny);
  for (int step = 0; step < steps; ++step) {
    mr::parallel_for_chunked(  // was Kokkos::parallel_for
        "step", cells, KOKKOS_LAMBDA(int i, int j) {
          next(i, j) = 1 + ((u(i - 1, j) + u(i + 1, j) + u(i, j - 1) + u(i, j + 1)) / 4);
        });
    std::swap(u, next);
  }

  auto host = mr::create_mirror_view(u);  // a plain Kokkos View
  mr::deep_copy(host, u);
  std::cout << mr::report();

  mr::discard(next);

  return *std::max_element(host.data(), host.data() + host.size());
}

bool sorts(int n) {
  const mr::View<int*> keys("keys", n);
  mr::parallel_for_chunked(n, KOKKOS_LAMBDA(int i) { keys(i) = n - 1 - i; });

  {
    auto lent = mr::lend(keys);
    Kokkos::sort(lent.view());
  }

  int misplaced = 0;
  mr::parallel_reduce_chunked(
      n, KOKKOS_LAMBDA(int i, int& count) { count += keys(i) != i ? 1 : 0; }, misplaced);
  return misplaced == 0;
}

}  // namespace
}  // namespace views_example

int main(int argc, char** argv) {
  const Kokkos::ScopeGuard guard(argc, argv);
  namespace mr = millrace;

  mr::set_device_budget(std::size_t{24} << 20U);

  // The middle is further from the border than the steps reach.
  const bool right = views_example::largest_after(5, 1500, 1400) == 5 && views_example::sorts(1000);
  return right ? EXIT_SUCCESS : EXIT_FAILURE;
}
