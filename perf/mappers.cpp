// Times the mapping of nested data and of one large array, to the device and back.
#include <millrace/millrace.hpp>
#include <random>
#include <vector>

#include "space.hpp"
#include "timing.hpp"

namespace millrace::perf {

struct Particle {
  std::size_t length;
  double* values;
};

}  // namespace millrace::perf

template <>
struct millrace::mapper<millrace::perf::Particle> {
  static auto describe(perf::Particle& p) { return std::tuple{tofrom(p.values, p.length)}; }
};

namespace millrace::perf {

template <class Particles>
struct Increment {
  Particles particles;

  KOKKOS_FUNCTION void operator()(Index i) const {
    const Particle& p = particles[i];
    p.values[p.length - 1] += 1;
  }
};

namespace {

using HostArray = Kokkos::View<double*, Kokkos::HostSpace>;
using DeviceArray = Kokkos::View<double*, Space::memory_space>;

/// Structs that each own 512 bytes. They are in the order of those addresses, or shuffled.
class Particles {
 public:
  Particles(Index count, bool shuffled) : arrays_(count, std::vector<double>(64)) {
    for (std::vector<double>& array : arrays_) structs_.push_back({array.size(), array.data()});
    if (shuffled) std::shuffle(structs_.begin(), structs_.end(), std::mt19937(count));
  }

  void through_a_region(const Executor& exec) {
    const DataRegion region(exec, tofrom(structs_));
    Kokkos::parallel_for(structs_.size(), Increment<Particle*>{region.device(structs_.data())});
    ++increments_;
  }

  void through_a_window(const Executor& exec) {
    parallel_for_chunked(exec, structs_.size(), Increment<Window<Particle, 1>>{window(structs_)});
    ++increments_;
  }

  /// The plain Kokkos baseline, with one View for each struct. It initialises no memory, and no
  /// copy fences.
  void through_a_view_for_each() {
    const Space space;
    std::vector<DeviceArray> members;
    members.reserve(structs_.size());
    const Kokkos::View<Particle*> on_device(
        Kokkos::view_alloc(space, Kokkos::WithoutInitializing, "structs"), structs_.size());
    const auto patched = Kokkos::create_mirror(Kokkos::WithoutInitializing, on_device);
    for (const Particle& p : structs_) {
      members.emplace_back(Kokkos::view_alloc(space, Kokkos::WithoutInitializing, "member"),
                           p.length);
      Kokkos::deep_copy(space, members.back(), HostArray(p.values, p.length));
      patched(members.size() - 1) = {p.length, members.back().data()};
    }
    Kokkos::deep_copy(space, on_device, patched);
    Kokkos::parallel_for(structs_.size(), Increment<Particle*>{on_device.data()});
    for (std::size_t i = 0; i < structs_.size(); ++i) {
      Kokkos::deep_copy(space, HostArray(structs_[i].values, structs_[i].length), members[i]);
    }
    space.fence();
    ++increments_;
  }

  void check(benchmark::State& state) const {
    if (std::any_of(arrays_.begin(), arrays_.end(),
                    [&](const auto& array) { return array.back() != increments_; })) {
      state.SkipWithError("a wrong result");
    }
  }

 private:
  std::vector<std::vector<double>> arrays_;
  std::vector<Particle> structs_;
  int increments_ = 0;
};

constexpr Index usual_count = 100000;

Executor staging() { return Executor({.staging = on_host ? Staging::always : Staging::automatic}); }

void map_structs(benchmark::State& state) {
  const Executor exec = staging();
  Particles particles(usual_count, state.range(0) != 0);
  time_variants(state, {{"region", [&] { particles.through_a_region(exec); }},
                        {"window", [&] { particles.through_a_window(exec); }},
                        {"views", [&] { particles.through_a_view_for_each(); }}});
  exec.reset_statistics();
  particles.through_a_region(exec);
  state.counters["transfers"] = static_cast<double>(exec.statistics().transfers);
  particles.check(state);
}

void map_ten_times_the_structs(benchmark::State& state) {
  const Executor exec = staging();
  Particles many(10 * usual_count, state.range(0) != 0);
  Particles usual(usual_count, state.range(0) != 0);
  time_variants(state, {{"million", [&] { many.through_a_region(exec); }},
                        {"tenth", [&] { usual.through_a_region(exec); }}});
  many.check(state);
}

void map_one_array(benchmark::State& state) {
  const Executor exec = staging();
  const HostArray host("host", (on_host ? Index{1} << 28U : Index{1} << 31U) / sizeof(double));
  const DeviceArray allocated_before("device", host.size());
  time_variants(state, {{"region", [&] { DataRegion(exec, tofrom(host)).close(); }},
                        {"deep_copy", [&] {
                           Kokkos::deep_copy(allocated_before, host);
                           Kokkos::deep_copy(host, allocated_before);
                         }}});
}

/// Times a small update, and a launch on data that is already mapped. Each runs 1000 times, so the
/// milliseconds that are reported are microseconds for one call.
void map_small_calls(benchmark::State& state) {
  const Executor exec = staging();
  std::vector<double> values(64);
  std::vector<Particle> one{{values.size(), values.data()}};
  const DataRegion region(exec, tofrom(one));
  const DeviceArray on_device(region.device(values.data()), values.size());
  const auto repeated = [](auto call) {
    return [=] {
      for (int i = 0; i < 1000; ++i) call();
    };
  };
  const Increment<Window<Particle, 1>> by_window{window(one)};
  const Increment<Particle*> by_pointer{region.device(one.data())};
  time_variants(state,
                {{"update", repeated([&] { update(exec, from(values)); })},
                 {"deep_copy", repeated([&] {
                    Kokkos::deep_copy(HostArray(values.data(), values.size()), on_device);
                  })},
                 {"window_launch", repeated([&] { parallel_for_chunked(exec, 1, by_window); })},
                 {"kokkos_launch", repeated([&] { Kokkos::parallel_for(1, by_pointer); })}});
}

BENCHMARK(map_structs)->ArgName("shuffled")->Arg(0)->Arg(1)->Apply(rounds<3>);
BENCHMARK(map_ten_times_the_structs)->ArgName("shuffled")->Arg(0)->Arg(1)->Apply(rounds<9>);
BENCHMARK(map_one_array)->Apply(rounds<9>);
BENCHMARK(map_small_calls)->Apply(rounds<9>);

}  // namespace
}  // namespace millrace::perf
