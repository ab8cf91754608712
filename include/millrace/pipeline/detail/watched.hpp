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

/// A functor over the threads, each of which takes an equal stretch of `range`. The loops are its
/// own, as a compiler finds a watched body too large to inline into Kokkos's.
template <class Body, class Policy>
struct Watched {
  Body body;
  Box range;
  /// One for each thread.
  std::span<Strayed> strayed;

  template <class... Values>
  KOKKOS_FUNCTION void operator()(Index thread, Values&&... values) const {
    KOKKOS_IF_ON_HOST((run_share(thread, values...);))
  }

  [[nodiscard]] auto threads(const Policy& policy) const {
    using Space = typename Policy::execution_space;
    return Kokkos::RangePolicy<Space, Kokkos::IndexType<Index>>(policy.space(), 0,
                                                                std::ssize(strayed));
  }

 private:
  static constexpr int rank = PolicyTraits<Policy>::rank;
  static constexpr int innermost = PolicyTraits<Policy>::innermost;

  template <class... Values>
  void run_share(Index thread, Values&... values) const {
    const Index share = ((range.volume() - 1) / std::ssize(strayed)) + 1;
    const Index end = std::min(range.volume(), (thread + 1) * share);
    host_strayed = {};
    for (Index next = thread * share; next < end;) {
      Indices at{};
      Index rest = next;
      for (int n = 0; n < rank; ++n) {
        const int d = innermost == 0 ? n : rank - 1 - n;
        at[d] = range[d].begin + (rest % range[d].size());
        rest /= range[d].size();
      }
      const Index length = std::min(end - next, range[innermost].end - at[innermost]);
      run_row(std::make_index_sequence<rank>{}, at, length, values...);
      next += length;
    }
    strayed[thread] = host_strayed;
  }

  template <std::size_t... D, class... Values>
  [[gnu::flatten]] void run_row(std::index_sequence<D...> /*dimensions*/, const Indices at,
                                Index length, Values&... values) const {
    using I = typename Policy::index_type;
    using Tag = typename Policy::work_tag;
    // A body that takes an int is vectorised only if the loop counts in one.
    const auto end = static_cast<int>(at[innermost] + length);
    for (auto i = static_cast<int>(at[innermost]); i < end; ++i) {
      const IndexingScope scope(Indexing::watched);
      if constexpr (std::is_void_v<Tag>) {
        body(static_cast<I>(D == innermost ? i : at[D])..., values...);
      } else {
        body(Tag{}, static_cast<I>(D == innermost ? i : at[D])..., values...);
      }
    }
  }
};

}  // namespace millrace::detail
