// Ports a heat equation from plain Kokkos to millrace Views and to windows, in the steps of
// docs/porting.md.
#include <cmath>
#include <iostream>
#include <millrace/millrace.hpp>
#include <string>
#include <utility>

namespace mr = millrace;

namespace porting {
namespace {

constexpr int nx = 300;
constexpr int ny = 200;
constexpr int n = nx * ny;
constexpr int steps = 10;

using Array = Kokkos::View<double*>;
using HostArray = Kokkos::View<double*, Kokkos::HostSpace>;

template <class Now, class Heat, class Next>
struct Diffuse {
  Now now;
  Heat heat;
  Next next;

  KOKKOS_FUNCTION void operator()(int k) const {
    const bool inner = k >= nx && k < n - nx && k % nx != 0 && k % nx != nx - 1;
    next(k) =
        inner ? ((now(k - 1) + now(k + 1) + now(k - nx) + now(k + nx)) / 4) + heat(k) : now(k);
  }
};

template <class Now, class Next>
struct Change {
  Now now;
  Next next;

  KOKKOS_FUNCTION void operator()(int k, double& sum) const {
    sum += Kokkos::abs(next(k) - now(k));
  }
};

/// The host data. Each version leaves the last temperatures in `temperature`.
struct Plate {
  HostArray temperature{"temperature", n};
  HostArray spare{"spare", n};
  HostArray source{"source", n};

  Plate() {
    for (int k = 0; k < n; ++k) {
      temperature(k) = 20 + (k % 13);
      source(k) = 0.01 * (k % 7);
    }
  }
};

Array on_device(const HostArray& host) {
  const Array array(host.label(), n);
  Kokkos::deep_copy(array, host);
  return array;
}

double plain(const Plate& plate) {
  double change = 0;
  Array now = on_device(plate.temperature);
  Array next = on_device(plate.spare);
  const Array heat = on_device(plate.source);
  for (int step = 0; step < steps; ++step) {
    Kokkos::parallel_for("diffuse", n, Diffuse{now, heat, next});
    Kokkos::parallel_reduce("change", n, Change{now, next}, change);
    std::swap(now, next);
  }
  Kokkos::deep_copy(plate.temperature, now);
  return change;
}

template <class Field, class Heat>
double advance(const mr::Executor& exec, Field& now, Field& next, const Heat& heat) {
  double change = 0;
  for (int step = 0; step < steps; ++step) {
    mr::parallel_for_chunked(exec, "diffuse", n, Diffuse{now, heat, next});
    mr::parallel_reduce_chunked(exec, "change", n, Change{now, next}, change);
    std::swap(now, next);
  }
  return change;
}

double renamed(const mr::Executor& /*exec*/, const Plate& plate) {
  double change = 0;
  mr::View<double*> now("now", n);
  mr::View<double*> next("next", n);
  const mr::View<double*> heat("heat", n);
  mr::deep_copy(now, plate.temperature);
  mr::deep_copy(heat, plate.source);
  for (int step = 0; step < steps; ++step) {
    mr::parallel_for_chunked("diffuse", n, Diffuse{now, heat, next});
    mr::parallel_reduce_chunked("change", n, Change{now, next}, change);
    std::swap(now, next);
  }
  mr::deep_copy(plate.temperature, now);
  return change;
}

double one_streamed(const mr::Executor& exec, const Plate& plate) {
  Array now = on_device(plate.temperature);
  Array next = on_device(plate.spare);
  const auto heat = mr::window(mr::to(plate.source));
  const double change = advance(exec, now, next, heat);
  Kokkos::deep_copy(plate.temperature, now);
  return change;
}

// After an even number of swaps, `now` refers to `plate.temperature` again.
static_assert(steps % 2 == 0);

double all_streamed(const mr::Executor& exec, const Plate& plate) {
  const auto heat = mr::window(mr::to(plate.source));
  double change = 0;
  auto now = mr::window(mr::to(plate.temperature), {.halo = nx});
  auto next = mr::window(mr::from(plate.spare));
  for (int step = 0; step < steps; ++step) {
    mr::parallel_for_chunked(exec, "diffuse", n, Diffuse{now, heat, next});
    mr::parallel_reduce_chunked(exec, "change", n, Change{now, mr::window(mr::to(next))}, change);
    swap(now, next);
  }
  return change;
}

double chained(const mr::Executor& exec, const Plate& plate) {
  const auto heat = mr::window(mr::to(plate.source));
  double change = 0;
  auto now = mr::window(mr::to(plate.temperature), {.halo = nx});
  auto next = mr::window(mr::from(plate.spare));
  for (int step = 0; step < steps; ++step) {
    const auto work = mr::chunked(n) | mr::for_each("diffuse", Diffuse{now, heat, next}) |
                      mr::reduce("change", Change{now, mr::window(mr::to(next))}, change);
    mr::sync_wait(exec, work);
    swap(now, next);
  }
  return change;
}

/// Whether `version` gives the result of plain Kokkos, and in each time step uploads `up` arrays
/// and downloads `down` arrays.
bool agrees(const mr::Executor& exec, const std::string& name,
            double (*version)(const mr::Executor&, const Plate&), double up, double down) {
  const Plate expected;
  const Plate actual;
  exec.reset_statistics();
  bool same = std::abs((version(exec, actual) / plain(expected)) - 1) < 1e-12;
  for (int k = 0; k < n; ++k) {
    same = same && std::abs(actual.temperature(k) - expected.temperature(k)) < 1e-12;
  }
  const double unit = sizeof(double) * n * steps;
  const double went_up = exec.statistics().bytes_to_device / unit;
  const double came_down = exec.statistics().bytes_from_device / unit;
  std::cout << name << ": " << (same ? "same" : "wrong") << " result, " << went_up
            << " arrays up and " << came_down << " down in a step\n";
  return same && went_up == up && came_down == down;
}

/// Whether a halo that is too small for the neighbouring rows causes an `AccessError`.
bool finds_a_short_halo(const mr::Executor& exec) {
  const Plate plate;
  const auto heat = mr::window(mr::to(plate.source));
  const auto next = mr::window(mr::from(plate.spare));
  const auto now = mr::window(mr::to(plate.temperature), {.halo = 1});
  try {
    mr::parallel_for_chunked(exec, "diffuse", n, Diffuse{now, heat, next});
  } catch (const mr::AccessError& error) {
    std::cout << error.what() << '\n';
    return true;
  }
  return false;
}

}  // namespace
}  // namespace porting

int main(int argc, char** argv) try {
  const Kokkos::ScopeGuard guard(argc, argv);
  const mr::Executor exec({.memory_limit = 256 << 10, .staging = mr::Staging::always});
  const bool right = porting::agrees(exec, "renamed", porting::renamed, 0, 0) &&
                     porting::agrees(exec, "one streamed", porting::one_streamed, 1, 0) &&
                     porting::agrees(exec, "all streamed", porting::all_streamed, 4, 1) &&
                     porting::agrees(exec, "chained", porting::chained, 2, 1) &&
                     porting::finds_a_short_halo(exec);
  return right ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
