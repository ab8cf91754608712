// A user's program: a chunked loop, a mapper and a solve, each against its known result.
#include <cstdlib>
#include <iostream>
#include <millrace/millrace.hpp>
#include <millrace/solvers.hpp>
#include <numeric>
#include <vector>

namespace package_user {
struct Samples {
  int count;
  double* values;
};
}  // namespace package_user

template <>
struct millrace::mapper<package_user::Samples> {
  static auto describe(package_user::Samples& samples) {
    return std::tuple{millrace::tofrom(samples.values, samples.count)};
  }
};

namespace package_user {
namespace {

namespace mr = millrace;

bool loop_streams(const mr::Executor& exec) {
  const int n = 100000;
  std::vector<double> ramp(n);
  std::iota(ramp.begin(), ramp.end(), 0.0);
  std::vector<double> slope(n, 2.0);
  const std::vector<double> expected = slope;
  std::fill(slope.begin() + 1, slope.end() - 1, 0.0);

  auto a = mr::window(mr::to(ramp), {.halo = 1});
  auto b = mr::window(mr::from(slope));
  mr::parallel_for_chunked(
      exec, "slope", Kokkos::RangePolicy(1, n - 1),
      KOKKOS_LAMBDA(int i) { b(i) = a(i + 1) - a(i - 1); });
  return slope == expected && exec.statistics().bytes_to_device == n * sizeof(double);
}

bool mapper_round_trips(const mr::Executor& exec) {
  std::vector<double> values{1, 2, 3};
  Samples samples{3, values.data()};
  {
    const mr::DataRegion region(exec, mr::tofrom(samples));
    const Samples* copy = region.device(samples);
    if (copy == &samples) return false;
    Kokkos::parallel_for("scale", 3, KOKKOS_LAMBDA(int i) { copy->values[i] *= copy->count; });
  }
  return values == std::vector<double>{3, 6, 9};
}

/// With a border of ones, Laplace's equation gives ones.
bool solve_converges(const mr::Executor& exec) {
  const int n = 10;
  const Kokkos::View<double**, Kokkos::HostSpace> u("u", n, n);
  for (int i = 0; i < n; ++i) u(i, 0) = u(i, n - 1) = u(0, i) = u(n - 1, i) = 1;

  auto relax = KOKKOS_LAMBDA(mr::Point<double, 2> p) {
    return (p(-1, 0) + p(1, 0) + p(0, -1) + p(0, 1)) / 4;
  };
  const auto report = mr::solve(exec, u, relax, {.tolerance = 1e-10});
  return report.converged() && std::abs(u(n / 2, n / 2) - 1) < 1e-8;
}

bool all_is_right() {
  const mr::Executor exec({.memory_limit = 256 << 10, .staging = mr::Staging::always});
  const bool loop = loop_streams(exec);
  const bool mapper = mapper_round_trips(exec);
  const bool solve = solve_converges(exec);
  std::cout << std::boolalpha << "loop " << loop << ", mapper " << mapper << ", solve " << solve
            << '\n';
  return loop && mapper && solve;
}

}  // namespace
}  // namespace package_user

int main(int argc, char** argv) {
  const Kokkos::ScopeGuard guard(argc, argv);
  return package_user::all_is_right() ? EXIT_SUCCESS : EXIT_FAILURE;
}
