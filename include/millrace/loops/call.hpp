#pragma once

/// \file
/// `call_chunked`, which streams windows and passes each chunk to a host function as Kokkos Views,
/// for example to call a library such as Kokkos Kernels.

#include <millrace/core/detail/text.hpp>
#include <millrace/loops/detail/launch/arguments.hpp>
#include <utility>

namespace millrace {
namespace detail {

/// A kernel that records every element of a box of a window as written.
template <class Accessor>
struct SetAllWritten {
  Accessor accessor;
  Index offset;
  typename Accessor::Point lengths;

  KOKKOS_FUNCTION void operator()(Index number) const {
    accessor.set_written(offset, lengths, number);
  }
};

}  // namespace detail

/// One chunk of `call_chunked`: its iterations, its instance, and Views of its data on the device.
template <execution_space Space = Kokkos::DefaultExecutionSpace>
class Chunk {
 public:
  /// For the library's own use.
  Chunk(const detail::Loop& loop, Space space, const detail::Box& range)
      : loop_(&loop), space_(std::move(space)), range_(range) {}

  /// Work on the chunk's Views must be enqueued on this instance, or be complete when the callback
  /// returns.
  [[nodiscard]] const Space& space() const { return space_; }
  /// The chunk's half-open range of iterations along loop index `d`.
  [[nodiscard]] Index begin(int d = 0) const { return range_[d].begin; }
  [[nodiscard]] Index end(int d = 0) const { return range_[d].end; }

  /// A View of the elements that the chunk's iterations touch through `window`, halo included,
  /// indexed from zero. The callback must have captured the window by value.
  /// \throws ArgumentError if those elements do not have this layout, or wrap around the array's
  /// end.
  template <strided_layout Layout = Kokkos::LayoutStride, class T, int Rank>
  [[nodiscard]] auto view(const Window<T, Rank>& window) const {
    static_assert(
        Window<T, Rank>::direction != Direction::from,
        "millrace: a View cannot tell which elements of a `from` window are written; call "
        "`overwrite` to write them all, or declare the window with `tofrom`");
    return part<Layout>(window);
  }

  /// Like `view`, for a `from` window. The callback must write every element, and must not read one
  /// before writing it.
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
    const auto& accessor = window.accessor();
    const auto name = [&] { return detail::named("window", window.label()); };
    if (accessor.owner) throw ArgumentError("a callback must capture " + name() + " by value");
    const detail::Box box = detail::touched_by(*loop_, window.use(), range_);

    detail::SetAllWritten<std::remove_cvref_t<decltype(accessor)>> all{accessor, 0, {}};
    Kokkos::Array<Index, Rank> corner{};
    detail::StridedArray array = detail::storage_at(accessor.data, Rank).array;
    for (int d = 0; d != Rank; ++d) {
      corner[d] = box[d].begin + accessor.origin(d);
      all.lengths[d] = array.extents[d] = box[d].size();
      array.strides[d] = accessor.stride(d) * array.element_bytes;
    }
    if (!box.empty()) {
      if (!accessor.locate(corner, all.lengths, all.offset)) {
        throw AccessError("a callback used " + name() + ", which is not bound");
      }
      array.data = reinterpret_cast<std::byte*>(accessor.data + all.offset);
      if (accessor.write_mask != nullptr) {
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

/// The `Work` (see typed_loop.hpp) of `call_chunked` and of the chain stage `call`.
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

  static void call(const auto& args) { call_whole(args, args.body); }

  template <Indexing How>
  static void run_in_place(const auto& args, WindowVisitor& visitor) {
    call_whole(args, visitor.copy(args.body));
  }

  static void launch(const auto& args, WindowVisitor& visitor, const ChunkLaunch& step) {
    const Chunk chunk(args.loop, args.policy.space(), step.range);
    visitor.copy(args.body)(chunk);
  }

 private:
  template <class Policy, class Body>
  static void call_whole(const LoopArguments<Policy, Body>& args, const Body& body) {
    const Box all = PolicyTraits<Policy>::iterations(args.policy).box;
    const Chunk chunk(args.loop, args.policy.space(), all);
    if (!all.empty()) body(chunk);
  }
};

}  // namespace detail

/// Streams the windows that a host function captures, and calls the function with each `Chunk` in
/// order: `call_chunked([executor,] [label,] range, [only,] callback)`. If nothing needs streaming,
/// a single chunk covers the whole range.
/// \throws Error, or a class derived from it, or what the callback throws.
template <class... Arguments>
  requires loop_arguments<Arguments...>
void call_chunked(const Arguments&... arguments) {
  detail::parse<detail::CallWork>(detail::RunNow{}, arguments...);
}

/// Explains the order of the arguments in a compile error.
template <class... Arguments>
  requires(!loop_arguments<Arguments...>)
void call_chunked(const Arguments&... arguments) {
  detail::refuse_loop(arguments...);
}

}  // namespace millrace
