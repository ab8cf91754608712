#pragma once

/// \file
/// The two ways to scan one chunk. Both leave the value for the next on the device, so that the
/// host never waits.

#include <algorithm>
#include <millrace/pipeline/detail/rules.hpp>

namespace millrace::detail {

/// For a sum: Kokkos's scan, whose first iteration starts from the value of the chunks before.
template <class Own>
struct Resumed : StandIn<typename Own::source_type> {
  Index first;
  Index last;
  /// Null for the first chunk.
  typename Own::Element* before;
  typename Own::Element* after;

  template <class I>
  KOKKOS_INLINE_FUNCTION void operator()(I i, typename Own::Out value, bool final) const {
    step(i, value, final);
  }
  template <class Tag, class I>
  KOKKOS_INLINE_FUNCTION void operator()(const Tag& tag, I i, typename Own::Out value,
                                         bool final) const {
    step(i, value, final, tag);
  }

 private:
  template <class I, class... Tag>
  KOKKOS_INLINE_FUNCTION void step(I i, typename Own::Out value, bool final,
                                   const Tag&... tag) const {
    const auto index = static_cast<Index>(i);
    if (index == first && before != nullptr) Own::assign(this->body, value, Own::value_at(before));
    this->body(tag..., i, value, final);
    if (index == last && final) Own::assign(this->body, Own::value_at(after), value);
  }
};

/// How a scan in order shares out a chunk: a thread for each segment, and the segments in groups.
struct Segments {
  static constexpr Index in_group = 128;
  Index count;

  /// For a loop of so many `turns`, whatever its chunks.
  static Segments of(Index turns) { return {std::clamp<Index>(turns / 1024, 16, 16384)}; }

  [[nodiscard]] KOKKOS_FUNCTION Index groups() const { return (count + in_group - 1) / in_group; }
  /// The total, what comes before each group, each segment's value, and an array for its thread.
  [[nodiscard]] Index values(bool arrays) const {
    return 2 + groups() + (arrays ? 2 * count : count);
  }
};

/// For any other join, which need not commute. Kokkos's scan on CUDA joins out of order.
template <class Own, class Policy>
struct InOrder {
  enum class Phase : std::uint8_t { segments, groups, chunk, finals };

  typename Own::source_type body;
  /// The first is the total so far.
  typename Own::Element* values;
  Segments segments;
  Index begin;
  Index end;
  bool first;
  Phase phase = Phase::segments;

  void launch(const std::string& label, const typename Policy::execution_space& space) {
    using Threads = Kokkos::RangePolicy<typename Policy::execution_space, Kokkos::IndexType<Index>>;
    for (const auto& [next, threads] : {std::pair(Phase::segments, segments.count),
                                        {Phase::groups, segments.groups()},
                                        {Phase::chunk, 1},
                                        {Phase::finals, segments.count}}) {
      phase = next;
      Kokkos::parallel_for(label, Threads(space, 0, threads), *this);
    }
  }

  KOKKOS_FUNCTION void operator()(Index thread) const {
    if (phase == Phase::groups) return join_group(thread);
    if (phase == Phase::chunk) return join_groups();
    if constexpr (Own::is_array) {
      scan_segment(thread, segment(segments.count + thread));
    } else {
      typename Own::Element value;
      scan_segment(thread, value);
    }
  }

 private:
  using Out = typename Own::Out;

  [[nodiscard]] KOKKOS_FUNCTION Out at(Index n) const {
    return Own::value_at(values + (n * Own::count(body)));
  }
  [[nodiscard]] KOKKOS_FUNCTION Out before_group(Index g) const { return at(1 + g); }
  [[nodiscard]] KOKKOS_FUNCTION Out segment(Index s) const { return at(2 + segments.groups() + s); }

  KOKKOS_FUNCTION void scan_segment(Index s, Out value) const {
    const bool final = phase == Phase::finals;
    Own::init(body, value);
    if (final) Own::assign(body, value, before_group(s / Segments::in_group));
    if (final && s % Segments::in_group > 0) Own::join(body, value, segment(s - 1));
    const Index length = (end - begin + segments.count - 1) / segments.count;
    const Index stop = Kokkos::min(end, begin + ((s + 1) * length));
    for (Index i = begin + (s * length); i < stop; ++i) {
      const auto index = static_cast<typename Policy::index_type>(i);
      if constexpr (std::is_void_v<typename Policy::work_tag>) {
        body(index, value, final);
      } else {
        body(typename Policy::work_tag{}, index, value, final);
      }
    }
    if (!final) Own::assign(body, segment(s), value);
  }

  /// Gives each segment the value of its group up to its end.
  KOKKOS_FUNCTION void join_group(Index g) const {
    const Out all = before_group(g + 1);
    Own::init(body, all);
    const Index stop = Kokkos::min(segments.count, (g + 1) * Segments::in_group);
    for (Index s = g * Segments::in_group; s < stop; ++s) {
      Own::join(body, all, segment(s));
      Own::assign(body, segment(s), all);
    }
  }

  KOKKOS_FUNCTION void join_groups() const {
    if (first) Own::init(body, at(0));
    for (Index g = 0; g <= segments.groups(); ++g) {
      if (g > 0) Own::join(body, at(0), before_group(g));
      Own::assign(body, before_group(g), at(0));
    }
  }
};

}  // namespace millrace::detail
