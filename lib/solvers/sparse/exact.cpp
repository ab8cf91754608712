#include "solvers/sparse/exact.hpp"

#include <millrace/solvers/sparse/detail/magnitudes.hpp>
#include <numeric>

#include "core/arithmetic.hpp"

namespace millrace::sparse::detail {
namespace {

/// Gives each slice of up to `Most` spans to a GPU's warp. Each span gets as many teams.
template <class Body, int Most>
struct OverWarps {
  /// In a team.
  static constexpr int warps = 4;
  Body body;
  Kokkos::Array<Span, Most> spans = {};
  int teams_each = 0;

  KOKKOS_FUNCTION void operator()(const Lane::Member& team) const {
    const int which = Most == 1 ? 0 : team.league_rank() / teams_each;
    const Span span = spans[which];
    const int place = team.league_rank() - (which * teams_each);
    const int slice = span.first_slice() + (place * warps) + team.team_rank();
    if (slice < span.end_slice()) body(Lane(team), span, slice);
  }
};

template <class Body>
void over_threads(const Host& space, const char* label, const Span& span, const Body& body) {
  constexpr int few = 32;
  const auto take = [=](Index slice) { body(Alone{}, span, slice); };
  if (span.slices() > few) {
    return Kokkos::parallel_for(label, Range<Host>(space, span.first_slice(), span.end_slice()),
                                take);
  }
  for (Index slice = span.first_slice(); slice < span.end_slice(); ++slice) take(slice);
}

/// No span may be empty. A GPU takes up to `Most` of them in a launch.
template <int Most, class Body>
void over_slices(const Site& site, const char* label, std::span<const Span> spans,
                 const Body& body) {
  site.visit([&]<class Space>(const Space& space) {
    if constexpr (std::same_as<Space, Host>) {
      for (const Span& span : spans) over_threads(space, label, span, body);
    } else {
      using Kernel = OverWarps<Body, Most>;
      while (!spans.empty()) {
        Kernel kernel{body};
        const int count = std::min<int>(spans.size(), Most);
        for (int s = 0; s < count; ++s) {
          kernel.spans[s] = spans[s];
          kernel.teams_each = std::max<int>(
              kernel.teams_each, millrace::detail::ceil_div(spans[s].slices(), Kernel::warps));
        }
        Kokkos::parallel_for(
            label,
            Kokkos::TeamPolicy<Space>(space, count * kernel.teams_each, Kernel::warps, lanes),
            kernel);
        spans = spans.subspan(count);
      }
    }
  });
}

template <class Body>
void over_slices(const Site& site, const char* label, const Span& span, const Body& body) {
  if (!span.empty()) over_slices<1>(site, label, std::span(&span, 1), body);
}

template <class T>
struct RelaxSlice {
  System<T> system;
  Iterates<T> x;

  template <class Who>
  KOKKOS_FUNCTION void operator()(const Who& who, const Span& span, int slice) const {
    const T* from = x.from;
    T* to = x.to;
    system.relax(
        who, slice, span, [=](int at) { return from[at]; },
        [=](int at, T value) { to[at] = value; }, x.from_zero);
  }
};

template <class T>
void relax_share(const RelaxSlice<T>& relax, const Span& span, Index share, Index shares) {
  const Index last = span.empty() ? 0 : span.slices() * (share + 1) / shares;
  for (Index slice = span.slices() * share / shares; slice < last; ++slice) {
    relax(Alone{}, span, span.first_slice() + slice);
  }
}

/// Stores the sum of `own` over the lanes of a slice.
template <class Who>
KOKKOS_FORCEINLINE_FUNCTION void store_sum([[maybe_unused]] const Who& who, double own,
                                           double* place) {
  if constexpr (std::same_as<Who, Alone>) {
    *place = own;
  } else {
    double all = 0;
    Kokkos::parallel_reduce(
        Kokkos::ThreadVectorRange(who.team, lanes), [&](int /*lane*/, double& sum) { sum += own; },
        all);
    if (who.number == 0) *place = all;
  }
}

template <class T, bool Scales>
struct SquareResidual {
  System<T> system;
  const T* x;
  SquareTerm<T> term;
  double* squares;
  double* scaled_squares;

  template <class Who>
  KOKKOS_FUNCTION void operator()(const Who& who, const Span& span, int number) const {
    const Slice slice(system.offsets, number);
    SquareSums own;
    sum_rows<double>(
        who, slice, 0, span.high(number), system.entries.from(slice.first_slot),
        [&](int at) { return x[at]; },
        [&](int lane) {
          const int at = (number * lanes) + lane;
          return system.b[at] - (static_cast<double>(system.diagonal[at]) * x[at]);
        },
        [&](int lane, double rest, double sum) {
          const SquareSums row = term.of(rest - sum, (number * lanes) + lane);
          own.plain += row.plain;
          if (Scales) own.scaled += row.scaled;
        });
    store_sum(who, own.plain, squares + number);
    if (Scales) store_sum(who, own.scaled, scaled_squares + number);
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
  over_slices(site, "millrace::relax", span, RelaxSlice<T>{system, x});
}

template <class T>
void ExactKernels<T>::relax_apart(const Site& site, const System<T>& system,
                                  std::span<const Span> spans, const Iterates<T>& x) {
  over_slices<16>(site, "millrace::relax", spans, RelaxSlice<T>{system, x});
}

template <class T>
void ExactKernels<T>::relax_colour(const Site& site, const System<T>& system, const Layout& layout,
                                   int colour, const Iterates<T>& x) {
  // Blocks are cut, so that a few large ones keep all threads busy.
  const Index shares = site.concurrency() / std::gcd<Index>(site.concurrency(), layout.blocks);
  const auto take_share = [&](Index number) {
    relax_share(RelaxSlice<T>{system, x}, layout.segment(number / shares, colour), number % shares,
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
        relax_share(RelaxSlice<T>{system, x.after(stage)}, span, thread, threads);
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
  const SquareTerm<T> term{nullptr, system.diagonal, 1 / squares.unit, 1 / squares.scaled_unit};
  if (squares.scaled_of_slice == nullptr) {
    return over_slices(site, "millrace::residual", span,
                       SquareResidual<T, false>{system, x, term, squares.of_slice, nullptr});
  }
  over_slices(site, "millrace::residual", span,
              SquareResidual<T, true>{system, x, term, squares.of_slice, squares.scaled_of_slice});
}

Norms Squares::norms(const Site& site, Index slices) const {
  const auto norm = [&](const double* squares) {
    return squares != nullptr ? std::sqrt(site.sum(slices, Element{squares})) : 0;
  };
  return {norm(of_slice), norm(scaled_of_slice)};
}

template struct ExactKernels<float>;
template struct ExactKernels<double>;

}  // namespace millrace::sparse::detail
