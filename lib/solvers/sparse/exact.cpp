#include "solvers/sparse/exact.hpp"

namespace millrace::sparse::detail {
namespace {

/// In a team. Only a build with a device uses these.
constexpr int warps = 4;

[[maybe_unused]] int teams_for(const Span& span) { return (span.slices() + warps - 1) / warps; }

/// That of a warp in the team numbered `number` among those of `span`.
[[maybe_unused]] KOKKOS_FUNCTION int slice_of(const Span& span, int number,
                                              const Lane::Member& team) {
  return span.first_slice() + (number * warps) + team.team_rank();
}

/// Gives each slice of a span to a GPU's warp, or to a host's thread.
template <class Body>
struct OverSlices {
  Span span;
  Body body;

  KOKKOS_FUNCTION void operator()(Index number) const {
    KOKKOS_IF_ON_HOST((body(Alone{}, span.first_slice() + number);))
    static_cast<void>(number);
  }
  KOKKOS_FUNCTION void operator()(const Lane::Member& team) const {
    const int slice = slice_of(span, team.league_rank(), team);
    if (slice < span.end_slice()) body(Lane(team), slice);
  }
};

template <class Body>
void over_slices(const Site& site, const char* label, const Span& span, const Body& body) {
  if (span.empty()) return;
  const OverSlices<Body> kernel{span, body};
  site.visit([&]<class Space>(const Space& space) {
    if constexpr (std::same_as<Space, Host>) {
      constexpr int few = 32;
      if (span.slices() > few) {
        return Kokkos::parallel_for(label, Range<Host>(space, 0, span.slices()), kernel);
      }
      for (Index slice = 0; slice < span.slices(); ++slice) kernel(slice);
    } else {
      Kokkos::parallel_for(label, Kokkos::TeamPolicy<Space>(space, teams_for(span), warps, lanes),
                           kernel);
    }
  });
}

template <class T>
struct RelaxSlice {
  System<T> system;
  Span span;
  Iterates<T> x;

  template <class Who>
  KOKKOS_FUNCTION void operator()(const Who& who, int slice) const {
    const T* from = x.from;
    T* to = x.to;
    system.relax(
        who, slice, span, [=](int at) { return from[at]; },
        [=](int at, T value) { to[at] = value; }, x.from_zero);
  }
};

/// Gives each of some spans as many teams.
template <class T>
struct RelaxSpans {
  static constexpr int most = 16;
  System<T> system;
  Iterates<T> x;
  Kokkos::Array<Span, most> spans = {};
  int teams_each = 0;

  KOKKOS_FUNCTION void operator()(const Lane::Member& team) const {
    const Span span = spans[team.league_rank() / teams_each];
    const int slice = slice_of(span, team.league_rank() % teams_each, team);
    if (slice < span.end_slice()) RelaxSlice<T>{system, span, x}(Lane(team), slice);
  }
};

template <class T>
void relax_share(const RelaxSlice<T>& relax, Index share, Index shares) {
  const Span& span = relax.span;
  const Index last = span.empty() ? 0 : span.slices() * (share + 1) / shares;
  for (Index slice = span.slices() * share / shares; slice < last; ++slice) {
    relax(Alone{}, span.first_slice() + slice);
  }
}

template <class T>
struct SquareResidual {
  System<T> system;
  Span span;
  const T* x;
  double scale;
  double* squares;

  template <class Who>
  KOKKOS_FUNCTION void operator()(const Who& who, int number) const {
    const Slice slice(system.offsets, number);
    double own = 0;
    sum_rows<double>(
        who, slice, 0, span.high(number), system.entries.from(slice.first_slot),
        [&](int at) { return x[at]; },
        [&](int lane) {
          const int at = (number * lanes) + lane;
          return system.b[at] - (static_cast<double>(system.diagonal[at]) * x[at]);
        },
        [&](int /*lane*/, double rest, double sum) {
          const double residual = (rest - sum) * scale;
          own += residual * residual;
        });
    if constexpr (std::same_as<Who, Alone>) {
      squares[number] = own;
    } else {
      double all = 0;
      Kokkos::parallel_reduce(
          Kokkos::ThreadVectorRange(who.team, lanes),
          [&](int /*lane*/, double& sum) { sum += own; }, all);
      if (who.number == 0) squares[number] = all;
    }
  }
};

struct Element {
  const double* values;
  KOKKOS_FUNCTION double operator()(Index i) const { return values[i]; }
};

}  // namespace

template <class T>
void ExactKernels<T>::relax(const Site& site, const System<T>& system, const Span& span,
                            const Iterates<T>& x) {
  over_slices(site, "millrace::relax", span, RelaxSlice<T>{system, span, x});
}

template <class T>
void ExactKernels<T>::relax_apart(const Site& site, const System<T>& system,
                                  std::span<const Span> spans, const Iterates<T>& x) {
  site.visit([&]<class Space>(const Space& space) {
    if constexpr (std::same_as<Space, Host>) {
      for (const Span& span : spans) relax(site, system, span, x);
    } else {
      while (!spans.empty()) {
        RelaxSpans<T> kernel{system, x};
        const int count = std::min<int>(spans.size(), RelaxSpans<T>::most);
        for (int s = 0; s < count; ++s) {
          kernel.spans[s] = spans[s];
          kernel.teams_each = std::max(kernel.teams_each, teams_for(spans[s]));
        }
        Kokkos::parallel_for(
            "millrace::relax",
            Kokkos::TeamPolicy<Space>(space, count * kernel.teams_each, warps, lanes), kernel);
        spans = spans.subspan(count);
      }
    }
  });
}

template <class T>
void ExactKernels<T>::relax_colour(const Site& site, const System<T>& system, const Layout& layout,
                                   int colour, const Iterates<T>& x) {
  // Blocks are cut, so that a few large ones keep all threads busy.
  const Index shares = site.concurrency() / std::gcd<Index>(site.concurrency(), layout.blocks);
  const auto take_share = [&](Index number) {
    relax_share(RelaxSlice<T>{system, layout.segment(number / shares, colour), x}, number % shares,
                shares);
  };
  Kokkos::parallel_for("millrace::relax", Range<Host>(site.host(), 0, layout.blocks * shares),
                       take_share);
  site.fence();
}

template <class T>
void ExactKernels<T>::wavefront(const Site& site, const System<T>& system, const Layout& layout,
                                const Course& course, Index sweeps, const Iterates<T>& x) {
  const Index stages = sweeps * course.stages();
  const Index threads = site.concurrency();
  for (Index step = 0; step < layout.blocks + (2 * (stages - 1)); ++step) {
    // A thread takes the same part of every band, which it so finds in its own cache.
    const auto take_share = [&](Index thread) {
      const Index end = std::min(stages, (step / 2) + 1);
      for (Index stage = std::max<Index>(0, (step - layout.blocks + 2) / 2); stage < end; ++stage) {
        const Span span =
            layout.segment(step - (2 * stage), course.colour(stage % course.stages()));
        relax_share(RelaxSlice<T>{system, span, x.after(stage)}, thread, threads);
      }
    };
    Kokkos::parallel_for("millrace::wavefront",
                         Range<Host>(site.host(), 0, threads, Kokkos::ChunkSize(1)), take_share);
    site.fence();
  }
}

template <class T>
void ExactKernels<T>::square_residual(const Site& site, const System<T>& system, const Span& span,
                                      const T* x, const Squares& squares) {
  over_slices(site, "millrace::residual", span,
              SquareResidual<T>{system, span, x, 1 / squares.unit, squares.of_slice});
}

double Squares::norm(const Site& site, Index slices) const {
  return std::sqrt(site.sum(slices, Element{of_slice}));
}

template struct ExactKernels<float>;
template struct ExactKernels<double>;

}  // namespace millrace::sparse::detail
