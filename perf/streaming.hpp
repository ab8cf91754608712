// The data and the 1D loop that the streaming benchmarks share. It reads 2 GiB and writes 2 GiB.
#pragma once

#include <benchmark/benchmark.h>

#include <millrace/millrace.hpp>

#include "space.hpp"

namespace millrace::perf {

using Pageable = Kokkos::HostSpace;
using Pinned = Kokkos::SharedHostPinnedSpace;
using HostRange = Kokkos::RangePolicy<Kokkos::DefaultHostExecutionSpace>;

inline constexpr Index elements = Index{1} << 28U;

/// Returns false, and skips the benchmark, if the default execution space is not a GPU.
inline bool require_gpu(benchmark::State& state) {
  if (!on_host) return true;
  state.SkipWithError("needs a GPU");
  return false;
}

/// The input and the output. All benchmarks share them, because allocating and touching 4 GiB takes
/// longer than the measurements.
template <class Memory>
struct HostData {
  Kokkos::View<double*, Memory> in{"in", elements};
  Kokkos::View<double*, Memory> out{"out", elements};

  static const HostData& get() {
    static std::unique_ptr<HostData> data;
    if (!data) {
      data = std::make_unique<HostData>();
      Kokkos::parallel_for(HostRange(0, elements),
                           [in = data->in](Index i) { in(i) = 1 + static_cast<double>(i % 977); });
      Kokkos::push_finalize_hook([] { data.reset(); });
    }
    return *data;
  }
};

/// Applies `rounds` multiply-adds to each element.
template <class In, class Out>
struct Polynomial {
  In in;
  Out out;
  int rounds;

  KOKKOS_FUNCTION void operator()(int i) const {
    double x = in(i);
    for (int round = 0; round < rounds; ++round) x = (0.999 * x) + 0.5;
    out(i) = x;
  }
};

template <class In, class Out>
Polynomial<In, Out> polynomial(const In& in, const Out& out, int rounds = 1) {
  return {in, out, rounds};
}

template <class Memory>
void stream_polynomial(const Executor& exec, int rounds = 1) {
  const auto& data = HostData<Memory>::get();
  parallel_for_chunked(exec, "polynomial", elements,
                       polynomial(window(to(data.in)), window(from(data.out)), rounds));
}

}  // namespace millrace::perf
