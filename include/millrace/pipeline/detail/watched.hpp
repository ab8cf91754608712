#pragma once

/// \file
/// How a CPU runs one chunk of a chain. The chain is right only if each body keeps to its windows,
/// but a branch at each access would cost more than the cache gains. So an access goes ahead and
/// notes whether it was outside. To the optimiser that is one more reduction, and it vectorises.
/// All indices and extents must fit in an int.

#include <millrace/pipeline/detail/policy.hpp>
#include <span>
#include <utility>

namespace millrace::detail {

template <class Policy>
inline constexpr bool can_watch =
    backend_of<typename Policy::execution_space> == BackendKind::host && !is_league<Policy>;

/// A functor over the threads, each of which takes an equal stretch of the chunk. The loops are its
/// own, as a compiler finds a watched body too large to inline into Kokkos's.
template <class Body, class Policy>
struct Watched {
  Body body;
  Portion portion;

  template <class... Values>
  KOKKOS_FUNCTION void operator()(Index thread, Values&&... values) const {
    KOKKOS_IF_ON_HOST((run_share(thread, values...);))
  }

  [[nodiscard]] auto threads(const Policy& policy) const {
    using Space = typename Policy::execution_space;
    return Kokkos::RangePolicy<Space, Kokkos::IndexType<Index>>(policy.space(), 0,
                                                                std::ssize(portion.watches));
  }

 private:
  static constexpr int rank = PolicyTraits<Policy>::rank;
  static constexpr int innermost = PolicyTraits<Policy>::innermost;

  static constexpr Index shortest_strip = 512;

  static std::uint32_t bits(Assigned tags) { return static_cast<std::uint32_t>(tags); }

  static Interval share(const Interval& all, Index thread, Index threads) {
    const Index length = (all.size() + threads - 1) / threads;
    return {all.begin + (thread * length), std::min(all.end, all.begin + ((thread + 1) * length))};
  }

  template <class... Values>
  void run_share(Index thread, Values&... values) const {
    // Long rows are shared by columns, so that a thread finds the rows before in its own cache.
    const Index threads = std::ssize(portion.watches);
    Box box = portion.range;
    Interval mine = share({0, box.volume()}, thread, threads);
    if (box[innermost].size() >= threads * shortest_strip) {
      box[innermost] = share(box[innermost], thread, threads);
      mine = {0, box.volume()};
    }
    const Index end = mine.end;
    host_strayed = {};
    Assigned always = portion.tags;
    for (Index next = mine.begin; next < end;) {
      Indices at{};
      Index rest = next;
      for (int n = 0; n < rank; ++n) {
        const int d = innermost == 0 ? n : rank - 1 - n;
        at[d] = box[d].begin + (rest % box[d].size());
        rest /= box[d].size();
      }
      const Index length = std::min(end - next, box[innermost].end - at[innermost]);
      run_row(at, at[innermost] + length, always, values...);
      next += length;
    }
    portion.watches[thread] = {host_strayed, Assigned{bits(portion.tags) & ~bits(always)}};
  }

  template <class... Values>
  void run_row(Indices at, Index end, Assigned& always, Values&... values) const {
    constexpr std::make_index_sequence<rank> dimensions;
    Index& next = at[innermost];
    for (auto edge = portion.edges.begin(); next < end;) {
      while (edge != portion.edges.end() && edge->end <= next) ++edge;
      const bool is_near = edge != portion.edges.end() && edge->begin <= next;
      const Index stop =
          edge == portion.edges.end() ? end : std::min(end, is_near ? edge->end : edge->begin);
      is_near ? run<true>(dimensions, at, stop, always, values...)
              : run<false>(dimensions, at, stop, always, values...);
      next = stop;
    }
  }

  template <bool NearEdge, std::size_t... D, class... Values>
  [[gnu::flatten]] void run(std::index_sequence<D...> /*dimensions*/, const Indices at, Index stop,
                            Assigned& always, Values&... values) const {
    using I = typename Policy::index_type;
    using Tag = typename Policy::work_tag;
    // A body that takes an int is vectorised only if the loop counts in one.
    const auto begin = static_cast<int>(at[innermost]);
    const auto end = static_cast<int>(stop);
    auto strayed = static_cast<std::uint32_t>(host_strayed);
    std::uint32_t assigned = bits(always);
    for (int i = begin; i < end; ++i) {
      host_strayed = {};
      host_assigned = {};
      const IndexingScope scope(Indexing::watched);
      host_turn = static_cast<Turn>(i);
      host_proxy = static_cast<Turn>(NearEdge ? i : begin);
      if constexpr (std::is_void_v<Tag>) {
        body(static_cast<I>(D == innermost ? i : at[D])..., values...);
      } else {
        body(Tag{}, static_cast<I>(D == innermost ? i : at[D])..., values...);
      }
      strayed |= static_cast<std::uint32_t>(host_strayed);
      assigned &= bits(host_assigned);
    }
    always = Assigned{assigned};
    host_strayed = Strayed{strayed};
  }
};

}  // namespace millrace::detail
