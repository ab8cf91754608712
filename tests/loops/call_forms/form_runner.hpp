// The interface through which one text of a call form runs under Kokkos and under millrace.
#pragma once

#include "loops/call_forms/trial.hpp"

namespace millrace::test::forms {

/// Unmanaged, so that a body without windows compiles to one kernel for Kokkos and millrace alike.
template <int Rank, class Layout = Kokkos::LayoutRight, class Where = Space>
using Plain = Kokkos::View<detail::data_type<Number, Rank>, Layout, Where,
                           Kokkos::MemoryTraits<Kokkos::Unmanaged>>;
template <int Rank, class Layout = Kokkos::LayoutRight>
using PlainOnHost = Plain<Rank, Layout, Kokkos::DefaultHostExecutionSpace>;

template <int Rank, class Layout>
struct Shape {
  Layout layout;
  Index count;
};

template <class Layout = Kokkos::LayoutRight, class... Extent>
Shape<sizeof...(Extent), Layout> shape(Extent... extents) {
  return {Layout(extents...), (Index{1} * ... * extents)};
}

/// Stands in for a `Chunk` when a form runs on Views. Its Views are the whole arrays.
struct WholeChunk {
  Space instance;
  std::array<Index, 2> lower;
  std::array<Index, 2> upper;

  [[nodiscard]] const Space& space() const { return instance; }
  [[nodiscard]] Index begin(int d = 0) const { return lower[d]; }
  [[nodiscard]] Index end(int d = 0) const { return upper[d]; }
  [[nodiscard]] static Index origin(const auto& /*view*/, int /*d*/ = 0) { return 0; }
  template <class Layout = Kokkos::LayoutStride, class View>
  [[nodiscard]] static View view(const View& whole) {
    return whole;
  }
  template <class Layout = Kokkos::LayoutStride, class View>
  [[nodiscard]] static View overwrite(const View& whole) {
    return whole;
  }
};

/// Makes a form's arrays, as windows or as Views, and runs its loops.
template <bool HasWindows>
class FormRunner : public Trial {
 public:
  using Trial::Trial;
  static constexpr bool has_windows = HasWindows;
  template <class T, int Rank, class Layout>
  using Array = std::conditional_t<HasWindows, Window<T, Rank>, Plain<Rank, Layout>>;

  template <int Rank, class Layout>
  auto in(const Shape<Rank, Layout>& form, const Access& access = {}) {
    return array<Direction::to>(form, arbitrary(form.count), access);
  }
  auto in(const Numbers& values, const Access& access = {}) {
    return array<Direction::to>(shape(std::ssize(values)), values, access);
  }
  template <int Rank, class Layout>
  auto out(const Shape<Rank, Layout>& form, const Access& access = {}) {
    return array<Direction::from>(form, arbitrary(form.count), access);
  }
  template <int Rank, class Layout>
  auto in_out(const Shape<Rank, Layout>& form, const Access& access = {}) {
    return array<Direction::tofrom>(form, arbitrary(form.count), access);
  }

  template <class... Arguments>
  void parallel_for(const Arguments&... arguments) {
    if constexpr (!HasWindows) {
      if (is_oracle()) return Kokkos::parallel_for(arguments...);
    }
    run([&](const auto&... exec) { parallel_for_chunked(exec..., arguments...); });
  }

  // NOLINTBEGIN(*-avoid-c-arrays): a label or a result may be one.
  template <class... Arguments>
  void parallel_reduce(Arguments&&... arguments) {
    if constexpr (!HasWindows) {
      if (is_oracle()) return Kokkos::parallel_reduce(std::forward<Arguments>(arguments)...);
    }
    reduce_chunked(std::forward<Arguments>(arguments)...);
  }

  /// Always calls millrace, for a kind of result that only some versions of Kokkos accept.
  template <class... Arguments>
  void reduce_chunked(Arguments&&... arguments) {
    run([&](const auto&... exec) {
      parallel_reduce_chunked(exec..., std::forward<Arguments>(arguments)...);
    });
  }

  template <class... Arguments>
  void parallel_scan(Arguments&&... arguments) {
    if constexpr (!HasWindows) {
      if (is_oracle()) return Kokkos::parallel_scan(arguments...);
    }
    run([&](const auto&... exec) { parallel_scan_chunked(exec..., arguments...); });
  }
  // NOLINTEND(*-avoid-c-arrays)

  /// The oracle calls `callback` once, with `all`, which has the iterations of `range`.
  template <class Range, class Callback>
  void call(const Range& range, [[maybe_unused]] const WholeChunk& all, const Callback& callback) {
    if constexpr (HasWindows) {
      run([&](const auto&... exec) { call_chunked(exec..., "callback", range, callback); });
    } else if (is_oracle()) {
      callback(all);
    } else {
      const auto on_views = [callback](const Chunk<>& chunk) {
        callback(WholeChunk{
            chunk.space(), {chunk.begin(), chunk.begin(1)}, {chunk.end(), chunk.end(1)}});
      };
      run([&](const auto&... exec) { call_chunked(exec..., range, on_views); });
    }
  }

 private:
  template <Direction D, int Rank, class Layout>
  auto array(const Shape<Rank, Layout>& form, const Numbers& values,
             [[maybe_unused]] const Access& access) {
    Number* const data = keep(values);
    const Plain<Rank, Layout> on_device(data, form.layout);
    if constexpr (HasWindows) {
      return resident() ? open<D>(on_device, access)
                        : open<D>(PlainOnHost<Rank, Layout>(data, form.layout), access);
    } else {
      return on_device;
    }
  }

  template <Direction D, class View>
  static auto open(const View& view, const Access& access) {
    if constexpr (D == Direction::to) {
      return window(to(view), access);
    } else if constexpr (D == Direction::from) {
      return window(from(view), access);
    } else {
      return window(tofrom(view), access);
    }
  }
};

using OnViews = FormRunner<false>;
using OnWindows = FormRunner<true>;

/// The types that `in`, `out` and `in_out` return.
template <class Runner, int Rank = 1, class Layout = Kokkos::LayoutRight>
using In = typename Runner::template Array<const Number, Rank, Layout>;
template <class Runner, int Rank = 1, class Layout = Kokkos::LayoutRight>
using Out = typename Runner::template Array<WriteOnly<Number>, Rank, Layout>;
template <class Runner, int Rank = 1, class Layout = Kokkos::LayoutRight>
using InOut = typename Runner::template Array<Number, Rank, Layout>;

}  // namespace millrace::test::forms
