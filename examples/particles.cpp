// Maps nested data once, runs plain Kokkos loops on it, and then streams it under a memory limit.
#include <iostream>
#include <millrace/millrace.hpp>
#include <vector>

namespace mr = millrace;

struct Track {
  double charge = 1;
  std::vector<double> hits;
};

template <>
struct millrace::mapper<Track> {
  static auto describe(Track& t) { return std::tuple{mr::tofrom(t.hits).label("hits")}; }
};

namespace {

bool run() {
  std::vector<Track> tracks(10000, {.charge = 2, .hits = {1, 2, 3}});
  const mr::Executor exec({.memory_limit = 1 << 18, .staging = mr::Staging::always});
  {
    const mr::DataRegion region(exec, mr::tofrom(tracks).label("tracks"));
    const auto on_gpu = region.device(tracks);
    Kokkos::parallel_for(
        "scale", tracks.size(), KOKKOS_LAMBDA(int i) {
          for (double& hit : mr::on_device(on_gpu[i].hits)) hit *= on_gpu[i].charge;
        });
    std::cout << mr::report(exec);
  }

  const auto streamed = mr::window(mr::to(tracks));
  double sum = 0;
  mr::parallel_reduce_chunked(
      exec, "sum", tracks.size(),
      KOKKOS_LAMBDA(int i, double& partial) {
        for (const double hit : mr::on_device(streamed(i).hits)) partial += hit;
      },
      sum);
  std::cout << "sum " << sum << " in " << exec.statistics().chunks << " chunks\n";
  return sum == 120000;
}

}  // namespace

int main(int argc, char** argv) {
  const Kokkos::ScopeGuard guard(argc, argv);
  return run() ? 0 : 1;
}
