#pragma once

#include <millrace/core/detail/text.hpp>
#include <millrace/pipeline/detail/arguments.hpp>
#include <utility>

namespace millrace {
namespace detail {

template <class Handle>
struct MarkAll {
  Handle handle;
  Index offset;
  typename Handle::Point lengths;

  KOKKOS_FUNCTION void operator()(Index number) const { handle.mark(offset, lengths, number); }
};

}  // namespace detail

/// One chunk of `call_chunked`: its iterations, its instance, and Views of its data on the device.
template <execution_space Space = Kokkos::DefaultExecutionSpace>
class Chunk {
 public:
  /// For the library's own use.
  Chunk(const detail::Loop& loop, Space space, const detail::Box& range)
      : loop_(&loop), space_(std::move(space)), range_(range) {}

  /// All work on the chunk's Views must go to this instance, or be complete on return.
  [[nodiscard]] const Space& space() const { return space_; }
  /// The iterations along loop index `d`.
  [[nodiscard]] Index begin(int d = 0) const { return range_[d].begin; }
  [[nodiscard]] Index end(int d = 0) const { return range_[d].end; }

  /// What the iterations touch through a window that the callback has captured by value, halo
  /// included, and indexed from zero.
  /// \throws ArgumentError if that part has not this layout, or wraps around.
  template <strided_layout Layout = Kokkos::LayoutStride, class T, int Rank>
  [[nodiscard]] auto view(const Window<T, Rank>& window) const {
    static_assert(
        Window<T, Rank>::direction != Direction::from,
        "millrace: a View cannot tell which elements of a `from` window are written; call "
        "`overwrite` to write them all, or declare the window with `tofrom`");
    return part<Layout>(window);
  }

  /// The same for a `from` window. The callback must write every element, and read none before.
  template <strided_layout Layout = Kokkos::LayoutStride, class T, int Rank>
  [[nodiscard]] auto overwrite(const Window<WriteOnly<T>, Rank>& window) const {
    return part<Layout>(window);
  }

  /// The index, in dimension `d` of the whole array, at which the window's View starts.
  template <class T, int Rank>
  [[nodiscard]] Index origin(const Window<T, Rank>& window, int d = 0) const {
    return detail::touched_by(*loop_, window.use(), range_)[d].begin + window.begin(d);
  }

 private:
  template <class Layout, class T, int Rank>
  [[nodiscard]] auto part(const Window<T, Rank>& window) const {
    const auto& handle = window.handle();
    const auto name = [&] { return detail::named("window", window.label()); };
    if (handle.owner) throw ArgumentError("a callback must capture " + name() + " by value");
    const detail::Box box = detail::touched_by(*loop_, window.use(), range_);

    detail::MarkAll<std::remove_cvref_t<decltype(handle)>> all{handle, 0, {}};
    Kokkos::Array<Index, Rank> corner{};
    detail::StridedArray array = detail::storage_at(handle.data, Rank).array;
    for (int d = 0; d != Rank; ++d) {
      corner[d] = box[d].begin + handle.origin(d);
      all.lengths[d] = array.extents[d] = box[d].size();
      array.strides[d] = handle.stride(d) * array.element_bytes;
    }
    if (!box.empty()) {
      if (!handle.locate(corner, all.lengths, all.offset)) {
        throw AccessError("a callback used " + name() + ", which is not bound");
      }
      array.data = reinterpret_cast<std::byte*>(handle.data + all.offset);
      if (handle.marks != nullptr) {
        using Elements = Kokkos::RangePolicy<Space, Kokkos::IndexType<Index>>;
        Kokkos::parallel_for("millrace::mark", Elements(space_, 0, box.volume()), all);
      }
    }
    using Data = detail::data_type<typename Window<T, Rank>::value_type, Rank>;
    using Where = Kokkos::Device<Space, typename Space::memory_space>;
    return detail::view_of<Kokkos::View<Data, Layout, Where>>(array, window.label());
  }

  const detail::Loop* loop_;
  Space space_;
  detail::Box range_;
};

namespace detail {

struct CallWork : NoResults {
  static constexpr bool is_callback = true;

  template <class... Results>
  static CallWork work(const Results&... /*results*/) {
    static_assert(sizeof...(Results) == 0, "millrace: nothing follows the callback");
    return {};
  }

  template <class Policy, class Body>
  static constexpr bool has_final() {
    static_assert(!is_league<Policy>,
                  "millrace: a callback runs over a count, a RangePolicy or an MDRangePolicy");
    return false;
  }

  static void call(const auto& site) { call_whole(site, site.body); }

  template <Indexing How>
  static void run_in_place(const auto& site, Binder& binder) {
    call_whole(site, binder.copy(site.body));
  }

  static void launch(const auto& site, Binder& binder, const Portion& portion) {
    const Chunk chunk(site.loop, site.policy.space(), portion.range);
    binder.copy(site.body)(chunk);
  }

 private:
  template <class Policy, class Body>
  static void call_whole(const Site<Policy, Body>& site, const Body& body) {
    const Box all = PolicyTraits<Policy>::iterations(site.policy).box;
    const Chunk chunk(site.loop, site.policy.space(), all);
    if (!all.empty()) body(chunk);
  }
};

}  // namespace detail

/// Streams the windows that a host function holds, and calls it with each `Chunk`, in order:
/// `call_chunked([executor,] [label,] range, [only,] callback)`. Where nothing needs streaming, one
/// chunk has the whole range.
/// \throws Error, or a class derived from it, or what the callback throws.
template <class... Arguments>
  requires loop_arguments<Arguments...>
void call_chunked(const Arguments&... arguments) {
  detail::parse<detail::CallWork>(detail::RunNow{}, arguments...);
}

template <class... Arguments>
  requires(!loop_arguments<Arguments...>)
void call_chunked(const Arguments&... arguments) {
  detail::refuse_loop(arguments...);
}

}  // namespace millrace
