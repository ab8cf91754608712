// Streams a matrix through the device with `call_chunked`, several time-skewed sweeps at once.
#include "solvers/sparse/sweeps/streamed_sweeps.hpp"

#include <millrace/loops/call.hpp>
#include <millrace/loops/plan_for.hpp>
#include <millrace/loops/unshared.hpp>
#include <span>

#include "core/arithmetic.hpp"

namespace millrace::sparse::detail {

/// One traversal of the matrix, in slices of 32 rows. Each loop iteration updates `grain` slices in
/// each sweep, `lag` slices behind the previous sweep. An entry reaches at most `reach` slices
/// away.
struct SkewedPass {
  const RowPermutation* perm;
  Index grain;
  Index sweeps;
  Index lag;
  Index reach;
  /// The order of the colours in a chunk. If it is backward, slices also count from the last one.
  Sweep direction;
  ResidualPartials squares;

  /// Returns how many slices the last sweep, or the residual, lags behind the first sweep.
  [[nodiscard]] Index total_lag() const {
    return (squares.of_slice != nullptr ? sweeps : sweeps - 1) * lag;
  }
  [[nodiscard]] Index iterations() const {
    return millrace::detail::ceil_div(perm->slices() + total_lag(), grain);
  }

  [[nodiscard]] std::pair<Index, Index> slices(Index begin, Index end) const {
    const Index all = perm->slices();
    begin = std::clamp<Index>(begin, 0, all);
    end = std::clamp<Index>(end, 0, all);
    return direction == Sweep::backward ? std::pair(all - end, all - begin) : std::pair(begin, end);
  }

  /// Makes a window in which slice s uses the elements [`start(s)`, `start(s + 1) + extra`).
  template <class U, class Start>
  [[nodiscard]] Window<U, 1> window_on(const char* label, U* data, Index size, const Start& start,
                                       Index halo = 0, Index extra = 0) const {
    const auto touched = [=, pass = *this](Index begin, Index end) {
      const auto [low, high] =
          pass.slices((begin * pass.grain) - pass.total_lag() - halo, (end * pass.grain) + halo);
      return std::pair(start(low), start(high) + extra);
    };
    return window(std::span(data, data != nullptr ? size : 0),
                  {.dims = {follow(0, touched)}, .label = label});
  }
};

template <class T>
class ChunkFunctor {
 public:
  ChunkFunctor(const SkewedPass& skewed, const PermutedSystem<T>& system, const Iterates<T>& x)
      : pass_(skewed), omega_(system.omega), is_jacobi_(x.from != x.to) {
    const RowPermutation& perm = *skewed.perm;
    const auto slot = [offsets = system.offsets](Index s) { return slot_of(offsets[s]); };
    const auto row = [](Index slice) { return slice * lanes; };
    offsets_ =
        skewed.window_on("offsets", system.offsets, perm.slices() + 1, std::identity{}, 0, 1);
    columns_ = skewed.window_on("columns", system.entries.columns, perm.slots, slot);
    values_ = skewed.window_on("values", system.entries.values, perm.slots, slot);
    diagonal_ = skewed.window_on("diagonal", system.diagonal, perm.rows, row);
    divisor_ = skewed.window_on("l1 diagonal", system.divisor, perm.rows, row);
    b_ = skewed.window_on("b", system.b, perm.rows, row);
    x_ = skewed.window_on("x", x.from, perm.rows, row, skewed.reach);
    next_x_ = skewed.window_on("next x", is_jacobi_ ? x.to : nullptr, perm.rows, row, skewed.reach);
    squares_ =
        skewed.window_on("residual", skewed.squares.of_slice, perm.slices(), std::identity{});
    scaled_squares_ = skewed.window_on("scaled residual", skewed.squares.scaled_of_slice,
                                       perm.slices(), std::identity{});
  }

  template <class Space>
  void operator()(const Chunk<Space>& chunk) const {
    // Each pointer is shifted by the chunk's origin, so that kernels can use global indices.
    const auto data = [&](const auto& window) {
      auto* part = chunk.view(window).data();
      return window.size() > 0 ? part - chunk.origin(window) : nullptr;
    };
    const PermutedSystem<T> system{data(offsets_),  {data(columns_), data(values_)},
                                   data(diagonal_), data(divisor_),
                                   data(b_),        omega_};
    const Iterates<T> x{data(x_), data(is_jacobi_ ? next_x_ : x_)};
    const HostOrDevice where(chunk.space());
    const auto rows_of = [&](Index sweep) {
      const Index behind = sweep * pass().lag;
      const auto [low, high] = pass().slices((chunk.begin() * pass().grain) - behind,
                                             (chunk.end() * pass().grain) - behind);
      return IntInterval{static_cast<int>(low * lanes),
                         static_cast<int>(std::min<Index>(high * lanes, pass().perm->rows))};
    };
    for (Index sweep = 0; sweep < pass().sweeps; ++sweep) {
      const IntInterval range = rows_of(sweep);
      if (!range.empty()) relax_segments(where, system, range, x.after(sweep));
    }
    if (pass().squares.of_slice == nullptr) return;
    ExactKernels<T>::square_residual(
        where, system, rows_of(pass().sweeps), x.after(pass().sweeps).from,
        {data(squares_), pass().squares.unit, data(scaled_squares_), pass().squares.scaled_unit});
  }

 private:
  void relax_segments(const HostOrDevice& where, const PermutedSystem<T>& system,
                      const IntInterval& range, const Iterates<T>& x) const {
    if (is_jacobi_) return ExactKernels<T>::relax(where, system, range, x);
    const std::vector<int>& starts = pass().perm->starts;
    const int first = segment_of(starts.data(), std::ssize(starts) - 1, range.begin);
    const int last = segment_of(starts.data(), std::ssize(starts) - 1, range.end - 1);
    // Rows of one colour share launches, because many small launches would leave the link idle.
    const int colours = pass().perm->colours;
    const bool has_all = last - first >= colours;
    const ColourSequence sequence{has_all ? colours : last + 1 - first, pass().direction};
    std::vector<IntInterval> parts;
    for (Index phase = 0; phase < sequence.phases(); ++phase) {
      parts.clear();
      const int start = has_all ? first - (first % colours) : first;
      for (int segment = start + sequence.colour(phase); segment <= last; segment += colours) {
        const IntInterval part = range.within({starts[segment], starts[segment + 1]});
        if (!part.empty()) parts.push_back(part);
      }
      ExactKernels<T>::relax_independent(where, system, parts, x);
    }
  }

  [[nodiscard]] const SkewedPass& pass() const { return *pass_; }

  /// `plan_for` would else follow its pointers to the windows' arrays, and plan no buffers for
  /// them.
  Unshared<SkewedPass> pass_;
  T omega_;
  bool is_jacobi_;
  Window<const Index, 1> offsets_;
  Window<const int, 1> columns_;
  Window<const T, 1> values_, diagonal_, divisor_, b_;
  Window<T, 1> x_, next_x_;
  Window<double, 1> squares_, scaled_squares_;
};

namespace {

struct FindReach {
  const Index* offsets;
  const int* columns;
  IntInterval all;

  KOKKOS_FUNCTION void operator()(int number, MaxValue<int>& reach) const {
    const Slice slice(offsets, number);
    const int* first = columns + slice.first_slot;
    const int rows = end_lane(all, number);
    int low = number * lanes;
    int high = low;
    const auto note = [&](const int* run, Index count) {
      for (Index k = 0; k < count; ++k) {
        low = run[k] < low ? run[k] : low;
        high = run[k] > high ? run[k] : high;
      }
    };
    if (slice.ragged) {
      Index count = 0;
      for (int lane = 0; lane < rows; ++lane) count += first[lane];
      note(first + lanes, count);
    } else {
      for (Index k = 0; k < slice.width; ++k) note(first + (k * lanes), rows);
    }
    reach.add(number - (low / lanes));
    reach.add((high / lanes) - number);
  }
};

Index reach_of(const RowPermutation& perm, const int* columns) {
  const FindReach find{perm.offsets.get(), columns, {0, perm.rows}};
  return HostOrDevice().reduce<MaxValue<int>>("millrace::reach", perm.slices(), find).value;
}

}  // namespace

constexpr const char* pass_label = "millrace::streamed_sweeps";

template <class T>
StreamedSweeps<T>::StreamedSweeps(Executor exec, const RowPermutation& perm,
                                  const PermutedSystem<T>& system, const Iterates<T>& x,
                                  const ResidualPartials& squares, Sweep sweep,
                                  Index sweeps_per_pass)
    : exec_(std::move(exec)),
      where_(exec_.context().instance),
      perm_(&perm),
      sweep_(sweep),
      reach_(reach_of(perm, system.entries.columns)) {
  constexpr Index max_depth = 16;

  const Index slice_bytes =
      (perm.slots / perm.slices() * (4 + sizeof(T))) + (4 * sizeof(T) * lanes);
  const Index slices_that_fit = exec_.options().memory_limit / slice_bytes;
  // A coarser grain gives fewer iterations, and the time for planning grows with their number.
  grain_ = std::max<Index>(std::min<Index>(slices_that_fit / 128, perm.slices() / 256), 1);
  // Each of at least two buffers holds a chunk, and all the slices that later sweeps still need.
  const Index retained = slices_that_fit * 2 / 5;
  depth_ = sweeps_per_pass > 0
               ? sweeps_per_pass
               : std::clamp<Index>(retained / std::max<Index>(reach_, 1), 1, max_depth);
  // The backward half of a symmetric sweep cannot start until the forward half has ended.
  if (sweep == Sweep::symmetric) depth_ = 1;
  while (const auto error =
             memory_error(system, x, fuses_residual_ ? squares : ResidualPartials{})) {
    // Drop the residual first: the host can compute it, whereas less depth means more transfers.
    fuses_residual_ = !fuses_residual_;
    if (!fuses_residual_) continue;
    if (depth_ == 1 && grain_ == 1) throw MemoryLimitError(*error);
    (depth_ > 1 ? depth_ : grain_) /= 2;
  }
  async_depth_ = std::max<Index>(depth_, sweeps_per_pass > 0 ? sweeps_per_pass : 4);
}

template <class T>
SkewedPass StreamedSweeps<T>::pass_of(Sweep direction, Index sweeps, bool exact,
                                      const ResidualPartials& squares) const {
  return {.perm = perm_,
          .grain = grain_,
          .sweeps = sweeps,
          .lag = exact ? reach_ : 0,
          .reach = reach_,
          .direction = direction,
          .squares = squares};
}

template <class T>
std::optional<MemoryLimitError> StreamedSweeps<T>::memory_error(
    const PermutedSystem<T>& system, const Iterates<T>& x, const ResidualPartials& squares) const {
  // The directions may need different memory, as the planner groups slices from where it starts.
  std::optional<MemoryLimitError> worst;
  for (const Sweep direction : {Sweep::forward, Sweep::backward}) {
    if (direction != sweep_ && sweep_ != Sweep::symmetric) continue;
    const SkewedPass pass = pass_of(direction, depth_, true, squares);
    try {
      where_.with_range(pass.iterations(), [&](const auto& range) {
        static_cast<void>(plan_for(exec_, pass_label, range, ChunkFunctor<T>(pass, system, x)));
      });
    } catch (const MemoryLimitError& error) {
      if (!worst || error.minimum() > worst->minimum()) worst = error;
    }
  }
  return worst;
}

template <class T>
bool StreamedSweeps<T>::advance(const PermutedSystem<T>& system, const Iterates<T>& x, Index sweeps,
                                bool exact, const ResidualPartials& squares) const {
  exact = exact || async_depth_ == depth_;
  const bool measures = fuses_residual_ && exact && sweeps > 0 && squares.of_slice != nullptr;
  // Asynchronous Jacobi reads the neighbours of a chunk from both arrays, so they must agree.
  if (!exact && x.from != x.to) std::copy_n(x.from, perm_->rows, x.to);
  for (Index done = 0; done < sweeps;) {
    const Index now = std::min(sweeps - done, sweeps_per_pass(exact));
    const auto run = [&](Sweep direction, bool is_last) {
      const SkewedPass pass =
          pass_of(direction, now, exact, measures && is_last ? squares : ResidualPartials{});
      where_.with_range(pass.iterations(), [&](const auto& range) {
        call_chunked(exec_, pass_label, range, ChunkFunctor<T>(pass, system, x.after(done)));
      });
    };
    const bool is_symmetric = exact && sweep_ == Sweep::symmetric;
    if (is_symmetric) run(Sweep::forward, false);
    run(is_symmetric ? Sweep::backward : sweep_, done + now == sweeps);
    done += now;
  }
  return measures;
}

template class StreamedSweeps<float>;
template class StreamedSweeps<double>;

}  // namespace millrace::sparse::detail
