// Runs and checks the code that README.md and docs/{loops,windows,chains,mappers}.md quote.
#include <Kokkos_OffsetView.hpp>
#include <algorithm>
#include <iostream>
#include <list>
#include <millrace/millrace.hpp>
#include <numeric>
#include <vector>

#ifdef MILLRACE_HAS_KOKKOS_KERNELS
#include <KokkosBlas2_gemv.hpp>
#endif

// The quoted code leaves out `const` and parentheses that would only make the pages longer.
// NOLINTBEGIN(misc-const-correctness,modernize-avoid-c-arrays,readability-math-missing-parentheses)

namespace mr = millrace;

struct Mesh {
  int n;
  double* cells;
  std::vector<double> weights;
};
template <>
struct millrace::mapper<Mesh> {
  static auto describe(Mesh& m) { return std::tuple{mr::tofrom(m.cells, m.n), mr::to(m.weights)}; }
};

struct Vec {
  std::size_t len;
  double* data;
};
template <>
struct millrace::mapper<Vec> {
  static auto describe(Vec& v) { return std::tuple{mr::tofrom(v.data, v.len)}; }
};
struct Points {
  Vec* x;
  Vec scratch;
  double unused[500000];
};
template <>
struct millrace::mapper<Points> {
  static auto describe(Points& p) {
    return std::tuple{mr::tofrom(p.x, 1), mr::alloc(p.scratch), mr::skip(p.unused)};
  }
};

struct Samples {
  std::list<double> list;
};
template <>
struct millrace::mapper<Samples> {  // holds a std::list<double>
  using device_type = std::vector<float>;
  static device_type allocate(const Samples& s) { return device_type(s.list.size()); }
  static void pack_to(const Samples& s, device_type& twin) {
    std::ranges::copy(s.list, twin.begin());
  }
  static void unpack_from(const device_type& twin, Samples& s) {
    std::ranges::copy(twin, s.list.begin());
  }
};

namespace guide {
namespace {

constexpr int n = 1000;
using Host = Kokkos::View<double*, Kokkos::HostSpace>;

/// A host array with the values 0, 1, 2 and so on.
Host ramp() {
  const Host values("ramp", n);
  std::iota(values.data(), values.data() + n, 0.0);
  return values;
}

bool smooths() {
  const Host a_host = ramp();
  const Host b_host("b", n);
  {
    const Kokkos::View<double*> a("a", n);
    const Kokkos::View<double*> b("b", n);
    // Kokkos: copy everything in, run, copy everything out.
    Kokkos::deep_copy(a, a_host);
    Kokkos::parallel_for(
        "smooth", Kokkos::RangePolicy(1, n - 1),
        KOKKOS_LAMBDA(int i) { b(i) = (a(i - 1) + a(i) + a(i + 1)) / 3; });
    Kokkos::deep_copy(b_host, b);
  }
  const double plain = std::exchange(b_host(7), 0);

  // millrace: say what an iteration touches.
  namespace mr = millrace;
  auto a = mr::window(mr::to(a_host), {.halo = 1});
  auto b = mr::window(mr::from(b_host));
  mr::parallel_for_chunked(
      "smooth", Kokkos::RangePolicy(1, n - 1),
      KOKKOS_LAMBDA(int i) { b(i) = (a(i - 1) + a(i) + a(i + 1)) / 3; });
  return plain == 7 && b_host(7) == 7;
}

bool takes_options() {
  const mr::Window<double, 1> counts("counts", n);
  const auto body = KOKKOS_LAMBDA(int i) { counts(i) += 1; };

  mr::Executor exec(Kokkos::DefaultExecutionSpace{}, {.memory_limit = 64 << 20});
  mr::parallel_for_chunked(exec, "usual", n, body);
  mr::parallel_for_chunked(exec.with({.chunk = 4096}), "this one differs", n, body);
  return counts(n - 1) == 2;
}

bool splits_a_range() {
  const int range = 10000;
  const Kokkos::View<int> count("count");
  const auto body = KOKKOS_LAMBDA(int /*i*/) { Kokkos::atomic_inc(&count()); };

  for (const auto& policy : mr::chunks(range, 4096)) Kokkos::parallel_for(policy, body);
  return Kokkos::create_mirror_view_and_copy(Kokkos::HostSpace{}, count)() == range;
}

bool calls_a_library([[maybe_unused]] const mr::Executor& exec) {
#ifdef MILLRACE_HAS_KOKKOS_KERNELS
  const int rows = n;
  const Kokkos::View<double**, Kokkos::LayoutRight, Kokkos::HostSpace> twos("twos", rows, n);
  std::fill_n(twos.data(), twos.size(), 2);
  const auto matrix = mr::window(mr::to(twos));
  const auto x = mr::window(mr::to(ramp()), {.dims = {mr::whole()}});
  const auto y = mr::window(mr::from(Host("y", rows)));

  mr::call_chunked(exec, "product", rows, [=](const mr::Chunk<>& chunk) {
    KokkosBlas::gemv(chunk.space(), "N", 1.0, chunk.view<Kokkos::LayoutRight>(matrix),
                     chunk.view<Kokkos::LayoutRight>(x), 0.0,
                     chunk.overwrite<Kokkos::LayoutRight>(y));
  });
  return y.host()(rows - 1) == n * (n - 1);
#else
  return true;
#endif
}

bool runs_algorithms(const mr::Executor& exec) {
  const std::vector<double> in(n, 3);
  std::vector<double> out(n);
  const auto square = KOKKOS_LAMBDA(double x) { return x * x; };

  mr::transform(exec, in, out, square);  // or (exec, first, second, out, operation)
  double squares = mr::transform_reduce(exec, in, 0.0, std::plus{}, square);
  double dot = mr::transform_reduce(exec, in, out, 0.0);  // or with a join and an operation
  mr::inclusive_scan(exec, in, out);                      // or with a join, and then init
  return squares == 9 * n && dot == 27 * n && out.back() == 3 * n;
}

using Field = mr::Window<double, 2>;  // was Kokkos::View<double**>

struct Gas {
  Field density;
  Field energy;
  Field pressure;

  void update(const mr::Executor& exec, const Kokkos::MDRangePolicy<Kokkos::Rank<2>>& cells) const {
    mr::parallel_for_chunked(
        exec, "pressure", cells,
        mr::only(mr::window(mr::to(density), {.halo = 1}), mr::to(energy), mr::from(pressure)),
        KOKKOS_CLASS_LAMBDA(int i, int j) {
          pressure(i, j) = 0.2 * (density(i - 1, j) + density(i + 1, j)) * energy(i, j);
        });
  }
};

bool updates_a_class(const mr::Executor& exec) {
  const int nx = 300;
  const int ny = 8;

  Field density("density", nx, ny);  // owns a host array of zeros
  density(3, 4) = 1;                 // on the host
  auto view = density.host();        // for deep_copy, subview and data()

  const Gas gas{density, Field("energy", nx, ny), Field("pressure", nx, ny)};
  gas.energy(4, 4) = 5;
  gas.update(exec, {{1, 0}, {nx - 1, ny}});
  const double streamed = std::exchange(gas.pressure(4, 4), 0);
  {
    mr::DataRegion region(exec, mr::to(gas.density), mr::to(gas.energy), mr::from(gas.pressure));
    gas.update(exec, {{1, 0}, {nx - 1, ny}});
  }
  return view(3, 4) == 1 && streamed == 1 && gas.pressure(4, 4) == 1;
}

bool multiplies_rows(const mr::Executor& exec) {
  const std::vector offsets{0, 2, 3};
  const std::vector columns{0, 7, 9};
  const std::vector values{1.0, 2.0, 3.0};
  const Host x_host = ramp();
  const mr::Window<double, 1> y("y", 2);

  auto rows = mr::window(mr::to(offsets), {.halo = mr::Halo(0, 1)});
  auto column = mr::window(mr::to(columns), {.dims = {mr::crs_rows(offsets)}});
  auto value = mr::window(mr::to(values), {.dims = {mr::crs_rows(offsets)}});
  auto x = mr::window(mr::to(x_host), {.dims = {mr::whole()}});  // or a halo, for a band
  mr::parallel_for_chunked(
      exec, 2, KOKKOS_LAMBDA(int i) {
        for (int k = rows(i); k < rows(i + 1); ++k) y(i) += value(k) * x(column(k));
      });
  return y(0) == 14 && y(1) == 27;
}

bool chains(const mr::Executor& exec) {
  const Kokkos::RangePolicy cells(1, n - 1);
  const auto u = mr::window(ramp(), {.halo = 1});
  const auto f = mr::window(Host("f", n), {.halo = 1});
  const auto flux = KOKKOS_LAMBDA(int i) { f(i) = u(i + 1) - u(i); };
  const auto update = KOKKOS_LAMBDA(int i) { u(i) += (f(i) - f(i - 1)) / 4; };
  const auto measure = KOKKOS_LAMBDA(int i, double& sum) { sum += f(i); };
  double norm = 0;

  auto work = mr::chunked(Kokkos::RangePolicy(1, n - 1)) | mr::for_each("flux", flux) |
              mr::for_each("update", Kokkos::RangePolicy(2, n - 2), update) |
              mr::reduce("norm", measure, norm);
  mr::sync_wait(exec, work);
  const double waited = std::exchange(norm, 0);

  std::stop_source stop;
  mr::Token token = mr::start(exec, work, stop.get_token());
  // Other work, which may call stop.request_stop().
  token.wait();  // throws what sync_wait would
  const double started = std::exchange(norm, 0);

  mr::sync_wait(exec, mr::chunked(cells) | mr::for_each("flux", flux) |
                          mr::for_each("update", update) | mr::reduce("norm", measure, norm));
  return waited == n - 2 && started == n - 2 && norm == n - 2;
}

bool chains_flat_arrays(const mr::Executor& exec) {
  const int nx = 20;
  const int ny = 50;
  std::vector<double> field(std::size_t{nx} * ny);
  std::vector<double> result(field.size());
  std::iota(field.begin(), field.end(), 0);

  const auto rows = mr::window(field, {.dims = {mr::follow(0, {.stride = nx})}});
  const auto first_rows = mr::window(field, {.dims = {mr::fixed(0, 2 * nx)}});
  const auto u = mr::window(mr::to(field), {.halo = nx});
  const auto v = mr::window(mr::from(result));

  const auto left = KOKKOS_LAMBDA(int j) { rows[j * nx] = rows[j * nx + 1]; };
  const auto bottom = KOKKOS_LAMBDA(int i) { first_rows[i] = first_rows[i + nx]; };
  const auto smooth = KOKKOS_LAMBDA(int k) { v[k] = (u[k - nx] + u[k + nx]) / 2; };

  mr::sync_wait(exec, mr::chunked(Kokkos::RangePolicy(nx, (ny - 1) * nx)) |
                          mr::for_each("left", Kokkos::RangePolicy(0, ny), left) |
                          mr::for_each("bottom", Kokkos::RangePolicy(0, nx), bottom) |
                          mr::for_each("smooth", smooth));
  return result[nx] == 31 && result[100] == 101;
}

bool maps_a_mesh(const mr::Executor& exec) {
  double cell = 2;
  Mesh mesh{1, &cell, {3}};

  mr::DataRegion region(exec, mr::tofrom(mesh));  // copies back at the end of the scope
  Mesh* on_gpu = region.device(mesh);             // for any Kokkos loop
  Kokkos::parallel_for(
      1, KOKKOS_LAMBDA(int i) { on_gpu->cells[i] *= mr::on_device(on_gpu->weights)[i]; });
  region.close();
  return cell == 6;
}

bool maps_points(const mr::Executor& exec) {
  std::vector<double> values(n);
  std::vector<Vec> vecs{{values.size(), values.data()}};
  static Points points;
  points.x = vecs.data();
  {
    mr::DataRegion region(exec, mr::tofrom(points));  // copies back at the end of the scope
    Points* p = region.device(points);
    Kokkos::parallel_for(n, KOKKOS_LAMBDA(int i) { p->x->data[i] += 1; });
    mr::update(exec, mr::from(points));
  }
  auto p = mr::mapped(points);  // or mr::mapped(mr::to(points))
  mr::parallel_for_chunked(n, KOKKOS_LAMBDA(int i) { p->x->data[i] += 1; });

  auto w = mr::window(vecs);  // a std::vector<Vec>
  mr::parallel_for_chunked(exec, vecs.size(), KOKKOS_LAMBDA(int i) { w(i).data[0] += 1; });
  return values[0] == 3 && values[1] == 2;
}

bool keeps_offsets(const mr::Executor& exec) {
  Kokkos::Experimental::OffsetView<double*, Kokkos::HostSpace> u("u", {-1, n});  // with ghost cells
  auto w = mr::window(mr::to(u), {.halo = 1});  // iteration 0 reads w(-1), w(0) and w(1)
  u(-1) = u(n) = 1;
  double sum = 0;
  mr::parallel_reduce_chunked(
      exec, n, KOKKOS_LAMBDA(int i, double& part) { part += w(i - 1) + w(i + 1); }, sum);
  return sum == 2;
}

void advance(const Kokkos::View<const double*>& now, const Kokkos::View<double*>& next) {
  Kokkos::parallel_for(now.size(), KOKKOS_LAMBDA(int i) { next(i) = now(i) + 1; });
}

bool swaps_in_a_region(const mr::Executor& exec) {
  const int steps = 3;
  Kokkos::View<double*, Kokkos::HostSpace> now("now", 10);
  Kokkos::View<double*, Kokkos::HostSpace> next("next", 10);
  {
    mr::DataRegion region(exec, mr::tofrom(now), mr::alloc(next));
    for (int step = 0; step < steps; ++step) {
      advance(region.device(now), region.device(next));
      std::swap(now, next);
    }  // at the end of the region, `now` has the result for any number of steps
  }
  return now(9) == steps;
}

bool maps_to_another_type(const mr::Executor& exec) {
  Samples samples{{1, 2}};
  mr::DataRegion region(exec, mr::tofrom(samples));
  const auto floats = region.device(samples);
  Kokkos::parallel_for(2, KOKKOS_LAMBDA(int i) { floats[i] *= 2; });
  region.close();
  return samples.list.back() == 4;
}

bool run() {
  const mr::Executor exec({.chunk = 256, .staging = mr::Staging::always});
  return smooths() && takes_options() && splits_a_range() && calls_a_library(exec) &&
         runs_algorithms(exec) && updates_a_class(exec) && multiplies_rows(exec) && chains(exec) &&
         chains_flat_arrays(exec) && maps_a_mesh(exec) && maps_points(exec) &&
         keeps_offsets(exec) && swaps_in_a_region(exec) && maps_to_another_type(exec);
}

}  // namespace
}  // namespace guide

// NOLINTEND(misc-const-correctness,modernize-avoid-c-arrays,readability-math-missing-parentheses)

int main(int argc, char** argv) {
  const Kokkos::ScopeGuard guard(argc, argv);
  const bool is_right = guide::run();
  std::cout << (is_right ? "right" : "WRONG") << '\n';
  return is_right ? 0 : 1;
}
