#pragma once

/// \file
/// The two kernels that scan one chunk: one for sums, and one for any other join. Both leave the
/// running value on the device for the next chunk, so the host never waits between chunks.

#include <algorithm>
#include <millrace/loops/detail/launch/reducer_traits.hpp>

namespace millrace::detail {

/// The body of a `Kokkos::parallel_scan` for a sum. The chunk's first iteration starts from the sum
/// of the earlier chunks, and its last iteration stores the new sum.
template <class Traits>
struct ContinuedScan : BodyWrapper<typename Traits::source_type> {
  Index first;
  Index last;
  /// The sum of the earlier chunks, or null for the first chunk.
  typename Traits::Element* before;
  typename Traits::Element* after;

  template <class I>
  KOKKOS_INLINE_FUNCTION void operator()(I i, typename Traits::Out value, bool final) const {
    step(i, value, final);
  }
  template <class Tag, class I>
  KOKKOS_INLINE_FUNCTION void operator()(const Tag& tag, I i, typename Traits::Out value,
                                         bool final) const {
    step(i, value, final, tag);
  }

 private:
  template <class I, class... Tag>
  KOKKOS_INLINE_FUNCTION void step(I i, typename Traits::Out value, bool final,
                                   const Tag&... tag) const {
    const auto index = static_cast<Index>(i);
    if (index == first && before != nullptr)
      Traits::assign(this->body, value, Traits::value_at(before));
    this->body(tag..., i, value, final);
    if (index == last && final) Traits::assign(this->body, Traits::value_at(after), value);
  }
};

/// How `OrderedScan` divides a chunk: into `count` segments with one thread each, which form groups
/// of `in_group`.
struct ScanSegments {
  static constexpr Index in_group = 128;
  Index count;

  /// The segments for a loop with this many iterations in all, whatever the size of its chunks.
  static ScanSegments of(Index iterations) {
    return {std::clamp<Index>(iterations / 1024, 16, 16384)};
  }

  [[nodiscard]] KOKKOS_FUNCTION Index groups() const { return (count + in_group - 1) / in_group; }
  /// The number of values to store: the total, the prefix before each group and after the last, the
  /// value of each segment and, if values are arrays, a working array for each thread.
  [[nodiscard]] Index values(bool arrays) const {
    return 2 + groups() + (arrays ? 2 * count : count);
  }
};

/// A scan for a join that need not commute, since Kokkos's scan on CUDA joins out of order. Its
/// four kernels reduce each segment, scan the segments of each group, scan the groups, and run each
/// segment again from its prefix with `final` set.
template <class Traits, class Policy>
struct OrderedScan {
  enum class Phase : std::uint8_t { segments, groups, chunk, finals };

  typename Traits::source_type body;
  /// The storage that `ScanSegments::values` describes. Its first value is the total so far.
  typename Traits::Element* values;
  ScanSegments segments;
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
    if constexpr (Traits::is_array) {
      scan_segment(thread, segment(segments.count + thread));
    } else {
      typename Traits::Element value;
      scan_segment(thread, value);
    }
  }

 private:
  using Out = typename Traits::Out;

  [[nodiscard]] KOKKOS_FUNCTION Out at(Index n) const {
    return Traits::value_at(values + (n * Traits::count(body)));
  }
  [[nodiscard]] KOKKOS_FUNCTION Out before_group(Index g) const { return at(1 + g); }
  [[nodiscard]] KOKKOS_FUNCTION Out segment(Index s) const { return at(2 + segments.groups() + s); }

  KOKKOS_FUNCTION void scan_segment(Index s, Out value) const {
    const bool final = phase == Phase::finals;
    Traits::init(body, value);
    if (final) Traits::assign(body, value, before_group(s / ScanSegments::in_group));
    if (final && s % ScanSegments::in_group > 0) Traits::join(body, value, segment(s - 1));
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
    if (!final) Traits::assign(body, segment(s), value);
  }

  /// Replaces each segment's value with the inclusive prefix within group `g`.
  KOKKOS_FUNCTION void join_group(Index g) const {
    const Out all = before_group(g + 1);
    Traits::init(body, all);
    const Index stop = Kokkos::min(segments.count, (g + 1) * ScanSegments::in_group);
    for (Index s = g * ScanSegments::in_group; s < stop; ++s) {
      Traits::join(body, all, segment(s));
      Traits::assign(body, segment(s), all);
    }
  }

  /// Computes the prefix before each group, and adds the chunk to the total.
  KOKKOS_FUNCTION void join_groups() const {
    if (first) Traits::init(body, at(0));
    for (Index g = 0; g <= segments.groups(); ++g) {
      if (g > 0) Traits::join(body, at(0), before_group(g));
      Traits::assign(body, before_group(g), at(0));
    }
  }
};

}  // namespace millrace::detail
