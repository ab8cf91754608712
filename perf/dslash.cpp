// Times the Dslash of millrace-qcd against plain Kokkos, and against the upload of its inputs.
#include "qcd/dslash.hpp"

#include "qcd/random.hpp"
#include "streaming.hpp"
#include "timing.hpp"

namespace millrace::perf {
namespace {

/// Each run uploads 3 GiB and downloads 0.75 GiB.
template <class Memory>
void dslash(benchmark::State& state) {
  if (!require_gpu(state)) return;
  constexpr bool is_pinned = !std::is_same_v<Memory, Pageable>;
  const qcd::Operands host = qcd::make_operands({{32, 32, 32, 128}}, is_pinned);
  qcd::randomise(host.links, 1);
  qcd::randomise(host.source, 1, qcd::RandomStream::source);
  const qcd::PlainDslash plain(host);
  const Executor exec;

  std::vector<Variant> variants{{"millrace", [&] { qcd::stream_dslash(exec, host); }},
                                {"plain", [&] { plain.apply(); }},
                                {"kernel", [&] { plain.compute(); }}};
  if (is_pinned) variants.push_back({"upload", [&] { plain.upload(); }});
  const auto seconds = time_variants(state, variants);

  const auto peak = static_cast<double>(exec.statistics().peak_bytes);
  state.counters["speedup"] = seconds[1] / seconds[0];
  state.counters["peak_MiB"] = peak / (1U << 20U);
  state.counters["memory_vs_plain"] = peak / static_cast<double>(plain.statistics().peak_bytes);
}

BENCHMARK(dslash<Pageable>)->Apply(rounds<9>);
BENCHMARK(dslash<Pinned>)->Apply(rounds<9>);

}  // namespace
}  // namespace millrace::perf
