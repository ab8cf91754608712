// Launches exact sweeps and the residual over slices of 32 rows, on host threads or GPU warps.
#include "solvers/sparse/sweeps/multicolour_sweeps.hpp"

#include <millrace/solvers/detail/magnitudes.hpp>
#include <numeric>

#include "core/arithmetic.hpp"

namespace millrace::sparse::detail {
namespace {

/// Assigns a warp to each slice of up to `MaxRanges` ranges. All ranges get equally many teams.
template <class Body, int MaxRanges>
struct OverWarps {
  /// The number of warps in a team.
  static constexpr int warps = 4;
  Body body;
  Kokkos::Array<IntInterval, MaxRanges> ranges = {};
  int teams_each = 0;

  KOKKOS_FUNCTION void operator()(const TeamMember::KokkosMember& team) const {
    const int which = MaxRanges == 1 ? 0 : team.league_rank() / teams_each;
    const IntInterval range = ranges[which];
    const int place = team.league_rank() - (which * teams_each);
    const int slice = first_slice(range) + (place * warps) + team.team_rank();
    if (slice < end_slice(range)) body(TeamMember(team), range, slice);
  }
};

template <class Body>
void over_threads(const HostExec& space, const char* label, const IntInterval& range,
                  const Body& body) {
  constexpr int few = 32;
  const auto take = [=](Index slice) { body(SerialMember{}, range, slice); };
  if (slice_count(range) > few) {
    return Kokkos::parallel_for(
        label, IndexRange<HostExec>(space, first_slice(range), end_slice(range)), take);
  }
  for (Index slice = first_slice(range); slice < end_slice(range); ++slice) take(slice);
}

/// Calls `body` for each slice. No range may be empty. A GPU launch covers up to `MaxRanges`.
template <int MaxRanges, class Body>
void over_slices(const HostOrDevice& where, const char* label, std::span<const IntInterval> ranges,
                 const Body& body) {
  where.visit([&]<class Space>(const Space& space) {
    if constexpr (std::same_as<Space, HostExec>) {
      for (const IntInterval& range : ranges) over_threads(space, label, range, body);
    } else {
      using Kernel = OverWarps<Body, MaxRanges>;
      while (!ranges.empty()) {
        Kernel kernel{body};
        const int count = std::min<int>(ranges.size(), MaxRanges);
        for (int s = 0; s < count; ++s) {
          kernel.ranges[s] = ranges[s];
          kernel.teams_each = std::max<int>(
              kernel.teams_each, millrace::detail::ceil_div(slice_count(ranges[s]), Kernel::warps));
        }
        Kokkos::parallel_for(
            label,
            Kokkos::TeamPolicy<Space>(space, count * kernel.teams_each, Kernel::warps, lanes),
            kernel);
        ranges = ranges.subspan(count);
      }
    }
  });
}

template <class Body>
void over_slices(const HostOrDevice& where, const char* label, const IntInterval& range,
                 const Body& body) {
  if (!range.empty()) over_slices<1>(where, label, std::span(&range, 1), body);
}

template <class T>
struct RelaxSlice {
  PermutedSystem<T> system;
  Iterates<T> x;

  template <class Member>
  KOKKOS_FUNCTION void operator()(const Member& member, const IntInterval& range, int slice) const {
    const T* from = x.from;
    T* to = x.to;
    system.relax(
        member, slice, range, [=](int at) { return from[at]; },
        [=](int at, T value) { to[at] = value; }, x.from_zero);
  }
};

template <class T>
void relax_share(const RelaxSlice<T>& relax, const IntInterval& range, Index share, Index shares) {
  const Index last = range.empty() ? 0 : slice_count(range) * (share + 1) / shares;
  for (Index slice = slice_count(range) * share / shares; slice < last; ++slice) {
    relax(SerialMember{}, range, first_slice(range) + slice);
  }
}

/// Stores the sum of `own` over the lanes of a slice.
template <class Member>
KOKKOS_FORCEINLINE_FUNCTION void store_sum([[maybe_unused]] const Member& member, double own,
                                           double* place) {
  if constexpr (std::same_as<Member, SerialMember>) {
    *place = own;
  } else {
    double all = 0;
    Kokkos::parallel_reduce(
        Kokkos::ThreadVectorRange(member.team, lanes),
        [&](int /*lane*/, double& sum) { sum += own; }, all);
    if (member.number == 0) *place = all;
  }
}

template <class T, bool Scales>
struct SquareResidual {
  PermutedSystem<T> system;
  const T* x;
  SquareTerm<T> term;
  double* squares;
  double* scaled_squares;

  template <class Member>
  KOKKOS_FUNCTION void operator()(const Member& member, const IntInterval& range,
                                  int number) const {
    const Slice slice(system.offsets, number);
    SquareSums own;
    sum_rows<double>(
        member, slice, 0, end_lane(range, number), system.entries.from(slice.first_slot),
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
    store_sum(member, own.plain, squares + number);
    if (Scales) store_sum(member, own.scaled, scaled_squares + number);
  }
};

struct Element {
  const double* values;
  KOKKOS_FUNCTION double operator()(Index i) const { return values[i]; }
};

}  // namespace

template <class T>
void ExactKernels<T>::relax(const HostOrDevice& where, const PermutedSystem<T>& system,
                            const IntInterval& range, const Iterates<T>& x) {
  over_slices(where, "millrace::relax", range, RelaxSlice<T>{system, x});
}

template <class T>
void ExactKernels<T>::relax_independent(const HostOrDevice& where, const PermutedSystem<T>& system,
                                        std::span<const IntInterval> ranges, const Iterates<T>& x) {
  over_slices<16>(where, "millrace::relax", ranges, RelaxSlice<T>{system, x});
}

template <class T>
void ExactKernels<T>::relax_colour(const HostOrDevice& where, const PermutedSystem<T>& system,
                                   const RowPermutation& perm, int colour, const Iterates<T>& x) {
  // Each block is split into shares, so that a few large blocks still keep all threads busy.
  const Index shares = where.concurrency() / std::gcd<Index>(where.concurrency(), perm.blocks);
  const auto take_share = [&](Index number) {
    relax_share(RelaxSlice<T>{system, x}, perm.segment(number / shares, colour), number % shares,
                shares);
  };
  Kokkos::parallel_for("millrace::relax",
                       IndexRange<HostExec>(where.host(), 0, perm.blocks * shares), take_share);
  where.fence();
}

template <class T>
void ExactKernels<T>::wavefront(const HostOrDevice& where, const PermutedSystem<T>& system,
                                const RowPermutation& perm, const ColourSequence& sequence,
                                Index sweeps, const Iterates<T>& x) {
  const Index phases = sweeps * sequence.phases();
  const Index threads = where.concurrency();
  for (Index step = 0; step < perm.blocks + (2 * (phases - 1)); ++step) {
    // A thread updates the same share of every band, and so finds that share in its own cache.
    const auto take_share = [&](Index thread) {
      const Index end = std::min(phases, (step / 2) + 1);
      for (Index phase = std::max<Index>(0, (step - perm.blocks + 2) / 2); phase < end; ++phase) {
        const IntInterval range =
            perm.segment(step - (2 * phase), sequence.colour(phase % sequence.phases()));
        relax_share(RelaxSlice<T>{system, x.after(phase)}, range, thread, threads);
      }
    };
    Kokkos::parallel_for("millrace::wavefront",
                         IndexRange<HostExec>(where.host(), 0, threads, Kokkos::ChunkSize(1)),
                         take_share);
    where.fence();
  }
}

template <class T>
void ExactKernels<T>::square_residual(const HostOrDevice& where, const PermutedSystem<T>& system,
                                      const IntInterval& range, const T* x,
                                      const ResidualPartials& squares) {
  const SquareTerm<T> term{nullptr, system.diagonal, 1 / squares.unit, 1 / squares.scaled_unit};
  if (squares.scaled_of_slice == nullptr) {
    return over_slices(where, "millrace::residual", range,
                       SquareResidual<T, false>{system, x, term, squares.of_slice, nullptr});
  }
  over_slices(where, "millrace::residual", range,
              SquareResidual<T, true>{system, x, term, squares.of_slice, squares.scaled_of_slice});
}

Norms ResidualPartials::norms(const HostOrDevice& where, Index slices) const {
  const auto norm = [&](const double* squares) {
    return squares != nullptr ? std::sqrt(where.sum(slices, Element{squares})) : 0;
  };
  return {norm(of_slice), norm(scaled_of_slice)};
}

template struct ExactKernels<float>;
template struct ExactKernels<double>;

}  // namespace millrace::sparse::detail
