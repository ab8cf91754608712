// The 7-point stencil, run once as a streamed loop and once as plain Kokkos.
#include "stencil/kernels.hpp"

#include <algorithm>
#include <cmath>
#include <millrace/millrace.hpp>
#include <sstream>

namespace millrace::stencil {
namespace {

using Space = Kokkos::DefaultExecutionSpace;
constexpr bool on_host = std::same_as<Space::memory_space, Kokkos::HostSpace>;

template <class T, class Memory = Kokkos::HostSpace>
using Volume = Kokkos::View<T***, Kokkos::LayoutLeft, Memory>;

template <class Where>
using Cells = Kokkos::MDRangePolicy<Where, Kokkos::IndexType<Index>,
                                    Kokkos::Rank<3, Kokkos::Iterate::Left, Kokkos::Iterate::Left>>;

/// An interior cell becomes the mean of itself and its six neighbours. Border cells are copied, so
/// that one loop writes the whole output. The body is the same for Views and for windows.
template <class In, class Out>
struct Step {
  In in;
  Out out;
  Index last_i, last_j, last_k;

  KOKKOS_FUNCTION void operator()(Index i, Index j, Index k) const {
    if (i == 0 || j == 0 || k == 0 || i == last_i || j == last_j || k == last_k) {
      out(i, j, k) = in(i, j, k);
      return;
    }
    const auto outer = (in(i - 1, j, k) + in(i + 1, j, k)) + (in(i, j, k - 1) + in(i, j, k + 1));
    out(i, j, k) = (outer + (in(i, j - 1, k) + in(i, j + 1, k)) + in(i, j, k)) / 7;
  }
};

template <class In, class Out>
Step<In, Out> step_of(const Problem& problem, const In& in, const Out& out) {
  return {in, out, problem.extents[0] - 1, problem.extents[1] - 1, problem.extents[2] - 1};
}

Cells<Space> cells_of(const Problem& problem) {
  const auto [ni, nj, nk] = problem.extents;
  if (on_host) return {{0, 0, 0}, {ni, nj, nk}};
  return {{0, 0, 0}, {ni, nj, nk}, {64, 2, 2}};
}

template <class T, class Byte>
Volume<T> volume_at(Byte* data, const Problem& problem) {
  const auto [ni, nj, nk] = problem.extents;
  return Volume<T>(reinterpret_cast<T*>(data), ni, nj, nk);
}

/// Steps alternate between the result and the scratch volume, and end in the result.
bool writes_result(int step, const Problem& problem) { return (problem.steps - step) % 2 == 1; }

template <class T>
StreamedRun stream(const Problem& problem, const Options& options) {
  const Executor exec(options);
  const auto step_between = [&](const Volume<const T>& in, const Volume<T>& out) {
    return step_of(problem, window(to(in), {.halo = 1, .label = "input"}),
                   window(from(out), {.label = "output"}));
  };
  Volume<const T> in = volume_at<const T>(problem.input, problem);
  const Volume<T> result = volume_at<T>(problem.result, problem);
  const Plan plan = plan_for(exec, "stencil", cells_of(problem), step_between(in, result));

  const Kokkos::Timer timer;
  if (problem.steps == 0) Kokkos::deep_copy(result, in);
  for (int step = 0; step < problem.steps; ++step) {
    const Volume<T> out =
        writes_result(step, problem) ? result : volume_at<T>(problem.scratch, problem);
    parallel_for_chunked(exec, "stencil", cells_of(problem), step_between(in, out));
    in = out;
  }
  exec.fence();
  const double seconds = timer.seconds();

  std::ostringstream trace;
  if (options.trace) exec.write_trace(trace);
  return {plan, seconds, exec.statistics(), trace.str()};
}

template <class T>
double plain(const Problem& problem) {
  using Memory = Space::memory_space;
  const auto mirror = [](const Volume<T>& host) {
    return Kokkos::create_mirror_view(Kokkos::view_alloc(Memory{}, Kokkos::WithoutInitializing),
                                      host);
  };
  const Volume<const T> input = volume_at<const T>(problem.input, problem);
  const Volume<T> host_result = volume_at<T>(problem.result, problem);
  const Volume<T, Memory> result = mirror(host_result);
  const Volume<T, Memory> scratch = mirror(volume_at<T>(problem.scratch, problem));

  const Kokkos::Timer timer;
  Volume<const T, Memory> in = writes_result(0, problem) ? scratch : result;
  if (on_host && problem.steps > 0) {
    in = Volume<const T, Memory>(input.data(), input.layout());
  } else {
    Kokkos::deep_copy(writes_result(0, problem) ? scratch : result, input);
  }
  for (int step = 0; step < problem.steps; ++step) {
    const Volume<T, Memory> out = writes_result(step, problem) ? result : scratch;
    Kokkos::parallel_for("plain stencil", cells_of(problem), step_of(problem, in, out));
    in = out;
  }
  Kokkos::deep_copy(host_result, result);
  return timer.seconds();
}

template <class T>
bool same(const Problem& a, const Problem& b) {
  const Volume<T> first = volume_at<T>(a.result, a);
  return std::equal(first.data(), first.data() + first.size(), volume_at<T>(b.result, b).data(),
                    [](T x, T y) { return x == y || (std::isnan(x) && std::isnan(y)); });
}

}  // namespace

// NOLINTNEXTLINE(readability-non-const-parameter): the View writes through it.
void make_field(double* field, const std::array<Index, 3>& extents) {
  const Volume<double> volume(field, extents[0], extents[1], extents[2]);
  Kokkos::parallel_for(
      "make field",
      Cells<Kokkos::DefaultHostExecutionSpace>({0, 0, 0}, {extents[0], extents[1], extents[2]}),
      [=](Index i, Index j, Index k) {
        const Index noise = ((i * 73) + (j * 179) + (k * 283)) % 101;
        volume(i, j, k) = std::sin(0.05 * static_cast<double>(i + (2 * j) + (3 * k))) +
                          (0.001 * static_cast<double>(noise));
      });
  Kokkos::fence();
}

StreamedRun run_streamed(const Problem& problem, const Options& options) {
  return problem.scalar == apps::Scalar::float32 ? stream<float>(problem, options)
                                                 : stream<double>(problem, options);
}

double run_plain(const Problem& problem) {
  return problem.scalar == apps::Scalar::float32 ? plain<float>(problem) : plain<double>(problem);
}

bool same_results(const Problem& a, const Problem& b) {
  return a.scalar == apps::Scalar::float32 ? same<float>(a, b) : same<double>(a, b);
}

}  // namespace millrace::stencil
