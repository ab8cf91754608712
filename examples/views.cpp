// Runs and checks the code that README.md, docs/views.md and docs/fusion.md quote.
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

/// Lets a uniform field diffuse out through two walls, and returns what is left of it.
double total_after(int steps, int n) {
  const Kokkos::MDRangePolicy cells({0, 1}, {n, n - 1});
  const Kokkos::MDRangePolicy faces({0, 1}, {n, n});
  const mr::View<double**> u("u", n, n);
  const mr::View<double**> flux("flux", n, n);
  mr::parallel_for_chunked("fill", cells, KOKKOS_LAMBDA(int i, int j) { u(i, j) = 1; });
  double total = 0;

  for (int step = 0; step < steps; ++step) {
    mr::parallel_for_chunked(
        "flux", faces, KOKKOS_LAMBDA(int i, int j) { flux(i, j) = u(i, j) - u(i, j - 1); });
    mr::parallel_for_chunked(
        "update", cells,
        KOKKOS_LAMBDA(int i, int j) { u(i, j) += (flux(i, j + 1) - flux(i, j)) / 4; });
    mr::discard(flux);            // the only hint: the next step overwrites it
    mr::parallel_reduce_chunked(  // all three loops run here
        "total", cells, KOKKOS_LAMBDA(int i, int j, double& sum) { sum += u(i, j); }, total);
  }
  return total;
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
  const bool right = views_example::largest_after(5, 1500, 1400) == 5 &&
                     // Each wall takes 1/4 of a cell from each row, and then 3/16.
                     views_example::total_after(2, 1500) == 1500 * (1498 - 0.875) &&
                     views_example::sorts(1000);
  return right ? EXIT_SUCCESS : EXIT_FAILURE;
}
