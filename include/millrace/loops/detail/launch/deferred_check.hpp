#pragma once

/// \file
/// Runs one chunk of a chain on a CPU, with deferred bounds checks.
///
/// A fused chain is correct only if each body stays within its windows, but a branch at each access
/// would cost more than cache blocking gains. So each access goes ahead, and ORs into a flag
/// whether it was out of bounds. The optimiser treats the flag as one more reduction, and still
/// vectorises the loop. All indices and extents must fit in an int.

#include <millrace/loops/detail/launch/policy.hpp>
#include <span>
#include <utility>

namespace millrace::detail {

/// Whether a loop with this policy can run as a `DeferredCheckLoop`.
template <class Policy>
inline constexpr bool can_defer_checks =
    backend_of<typename Policy::execution_space> == BackendKind::host && !is_league<Policy>;

/// A functor with one iteration for each thread, which runs an equal share of the chunk. It has its
/// own loops, because compilers find a body with deferred checks too large to inline into Kokkos's.
template <class Body, class Policy>
struct DeferredCheckLoop {
  Body body;
  ChunkLaunch chunk;

  template <class... Values>
  KOKKOS_FUNCTION void operator()(Index thread, Values&&... values) const {
    KOKKOS_IF_ON_HOST((run_share(thread, values...);))
  }

  /// The policy to launch this functor with.
  [[nodiscard]] auto threads(const Policy& policy) const {
    using Space = typename Policy::execution_space;
    return Kokkos::RangePolicy<Space, Kokkos::IndexType<Index>>(policy.space(), 0,
                                                                std::ssize(chunk.check_results));
  }

 private:
  static constexpr int rank = PolicyTraits<Policy>::rank;
  static constexpr int innermost = PolicyTraits<Policy>::innermost;

  /// The fewest columns for each thread at which rows are split among the threads.
  static constexpr Index shortest_strip = 512;

  static std::uint32_t bits(AssignedWindows tags) { return static_cast<std::uint32_t>(tags); }

  static Interval share(const Interval& all, Index thread, Index threads) {
    const Index length = (all.size() + threads - 1) / threads;
    return {all.begin + (thread * length), std::min(all.end, all.begin + ((thread + 1) * length))};
  }

  template <class... Values>
  void run_share(Index thread, Values&... values) const {
    // Long rows are split by columns, so that a thread finds the earlier rows in its own cache.
    const Index threads = std::ssize(chunk.check_results);
    Box box = chunk.range;
    Interval mine = share({0, box.volume()}, thread, threads);
    if (box[innermost].size() >= threads * shortest_strip) {
      box[innermost] = share(box[innermost], thread, threads);
      mine = {0, box.volume()};
    }
    const Index end = mine.end;
    host_out_of_bounds = {};
    AssignedWindows always_assigned = chunk.tags;
    for (Index next = mine.begin; next < end;) {
      Indices at{};
      Index rest = next;
      for (int n = 0; n < rank; ++n) {
        const int d = innermost == 0 ? n : rank - 1 - n;
        at[d] = box[d].begin + (rest % box[d].size());
        rest /= box[d].size();
      }
      const Index length = std::min(end - next, box[innermost].end - at[innermost]);
      run_row(at, at[innermost] + length, always_assigned, values...);
      next += length;
    }
    chunk.check_results[thread] = {host_out_of_bounds,
                                   AssignedWindows{bits(chunk.tags) & ~bits(always_assigned)}};
  }

  /// Runs the row from `at` up to `end`, in runs that are either near a window's edge or far from
  /// all edges. `always_assigned` keeps only the windows that every iteration assigns to.
  template <class... Values>
  void run_row(Indices at, Index end, AssignedWindows& always_assigned, Values&... values) const {
    constexpr std::make_index_sequence<rank> dimensions;
    Index& next = at[innermost];
    for (auto edge = chunk.edges.begin(); next < end;) {
      while (edge != chunk.edges.end() && edge->end <= next) ++edge;
      const bool is_near = edge != chunk.edges.end() && edge->begin <= next;
      const Index stop =
          edge == chunk.edges.end() ? end : std::min(end, is_near ? edge->end : edge->begin);
      is_near ? run<true>(dimensions, at, stop, always_assigned, values...)
              : run<false>(dimensions, at, stop, always_assigned, values...);
      next = stop;
    }
  }

  template <bool NearEdge, std::size_t... D, class... Values>
  [[gnu::flatten]] void run(std::index_sequence<D...> /*dimensions*/, const Indices at, Index stop,
                            AssignedWindows& always_assigned, Values&... values) const {
    using I = typename Policy::index_type;
    using Tag = typename Policy::work_tag;
    // A body that takes an int is vectorised only if the loop counter is an int too.
    const auto begin = static_cast<int>(at[innermost]);
    const auto end = static_cast<int>(stop);
    auto out_of_bounds = static_cast<std::uint32_t>(host_out_of_bounds);
    std::uint32_t assigned = bits(always_assigned);
    for (int i = begin; i < end; ++i) {
      host_out_of_bounds = {};
      host_assigned = {};
      const IndexingScope scope(Indexing::deferred_check);
      host_inner_index = static_cast<InnerIndex>(i);
      host_check_index = static_cast<InnerIndex>(NearEdge ? i : begin);
      if constexpr (std::is_void_v<Tag>) {
        body(static_cast<I>(D == innermost ? i : at[D])..., values...);
      } else {
        body(Tag{}, static_cast<I>(D == innermost ? i : at[D])..., values...);
      }
      out_of_bounds |= static_cast<std::uint32_t>(host_out_of_bounds);
      assigned &= bits(host_assigned);
    }
    always_assigned = AssignedWindows{assigned};
    host_out_of_bounds = OutOfBoundsFlag{out_of_bounds};
  }
};

}  // namespace millrace::detail
