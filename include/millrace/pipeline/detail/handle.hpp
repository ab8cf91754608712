#pragma once

#include <Kokkos_Core.hpp>
#include <cstdint>
#include <millrace/pipeline/detail/binding.hpp>
#include <millrace/pipeline/detail/checks.hpp>
#include <millrace/pipeline/write_only.hpp>
#include <utility>

namespace millrace::detail {

/// An array that also exists with length zero. Unlike those of `Kokkos::Array`, its elements are
/// reached without a call, which would keep g++ from dropping the checks before it weighs a body.
template <class T, int Rank>
struct PerDimension {
  static constexpr int length = Rank > 0 ? Rank : 1;
  T values[length];  // NOLINT(modernize-avoid-c-arrays)

  KOKKOS_FORCEINLINE_FUNCTION T& operator[](std::size_t d) { return values[d]; }
  KOKKOS_FORCEINLINE_FUNCTION const T& operator[](std::size_t d) const { return values[d]; }
};

/// The fields of a window as plain data, and the way from an index to an element.
template <class T, int Rank>
struct Handle {
  // A type of its own, so that a store to an array of integers cannot alias a stride.
  enum class Stride : Index {};

  static constexpr int rank = Rank;
  using Point = Kokkos::Array<Index, Rank>;
  struct Place {
    T* element;
    /// Null unless writes are tracked.
    Mark* mark;
  };

  /// Where the element with all indices zero would be, so that no access subtracts `first`.
  T* data = nullptr;
  PerDimension<Stride, Rank> strides = {};
  /// The indices that may be used now.
  PerDimension<Index, Rank> first = {};
  PerDimension<Index, Rank> count = {};
  /// The array's first index, unless the dimension is among `wrapping`. Then it is how many indices
  /// from the first follow the last in memory. Read it through `origin` and `wrapped`.
  PerDimension<Index, Rank> origin_or_wrapped = {};
  /// Those of the whole array.
  PerDimension<Index, Rank> extents = {};
  /// Indexed as `data` is.
  Mark* marks = nullptr;
  Fault* fault = nullptr;
  const Declaration* declaration = nullptr;
  /// What a watched assignment notes.
  Assigned tag = {};
  /// A bit for each dimension.
  std::uint8_t wrapping = 0;
  /// The rank of the array, which for a DynRankView may be less than `Rank`.
  std::uint8_t array_rank = 0;
  /// Whether its elements have a mapper.
  bool nested = false;
  /// Whether this copy counts among the owners of `declaration`.
  bool owner = false;

  [[gnu::noinline]] void bind(const Binding& binding) {
    fault = binding.fault;
    tag = binding.tag;
    wrapping = 0;
    Unsigned offset = 0;
    for (int d = 0; d != PerDimension<Index, Rank>::length; ++d) {
      const Index own_origin = declaration != nullptr ? declaration->storage.origin[d] : 0;
      strides[d] = Stride{binding.strides[d] / static_cast<Index>(sizeof(T))};
      first[d] = binding.box[d].begin + own_origin;
      count[d] = binding.box[d].size();
      origin_or_wrapped[d] = binding.wrapped[d] > 0 ? binding.wrapped[d] : own_origin;
      if (binding.wrapped[d] > 0) {
        wrapping |= 1U << static_cast<unsigned>(d);
        extents[d] = binding.box[d].end;  // The period, also where ranks share the array.
      }
      offset += Unsigned(first[d]) * Unsigned(stride(d));
    }
    data = before<T>(binding.data, offset);
    marks = before<Mark>(binding.marks, offset);
  }

  /// Stands for the whole of the declared array, where it is.
  [[gnu::noinline]] void declare(const Declaration* declared) {
    const StridedArray& array = declared->storage.array;
    declaration = declared;
    bind({.box = array.bounds(), .data = array.data, .strides = array.strides});
    extents = count;
    array_rank = static_cast<std::uint8_t>(array.rank);
  }

  template <std::size_t... D, class... I>
  [[nodiscard]] KOKKOS_FORCEINLINE_FUNCTION Place
  at([[maybe_unused]] std::index_sequence<D...> dimensions, I... index) const {
#ifdef __CUDA_ARCH__
    if (indexing() == Indexing::narrow) {
      return {data + (0 + ... + (static_cast<int>(index) * static_cast<int>(strides[D]))), nullptr};
    }
#else
    if (indexing() == Indexing::watched) {
      KOKKOS_IF_ON_HOST((return {watched(dimensions, index...), nullptr};))
    }
#endif
    if (indexing() != Indexing::checked) {
#ifdef __CUDA_ARCH__
      if (indexing() == Indexing::watched) (note_index(index, first[D], count[D]), ...);
#endif
      return {data + (Index{0} + ... + (index * stride(D))), nullptr};
    }
    if ((Rank > 0 || count[0] > 0) && (... && is_below(Unsigned(index) - first[D], count[D]))) {
      return place((Index{0} + ... + (index * stride(D))));
    }
    KOKKOS_IF_ON_HOST((const KeptIndexing kept; return stray_on_host(index...);))
    KOKKOS_IF_ON_DEVICE((return stray({index...});))
  }

  [[nodiscard]] KOKKOS_FORCEINLINE_FUNCTION Index stride(int d) const {
    return static_cast<Index>(strides[d]);
  }

  /// The array's first index. Where indices wrap, those that are held end with the array.
  [[nodiscard]] KOKKOS_FORCEINLINE_FUNCTION Index origin(int d) const {
    return wraps(d) ? first[d] + count[d] - extents[d] : origin_or_wrapped[d];
  }
  [[nodiscard]] KOKKOS_FORCEINLINE_FUNCTION Index wrapped(int d) const {
    return wraps(d) ? origin_or_wrapped[d] : 0;
  }

  /// Whether a box that is not empty is held in one piece. If so, it lies at `offset` from `data`.
  [[nodiscard]] KOKKOS_FORCEINLINE_FUNCTION bool locate(const Point& corner, const Point& lengths,
                                                        Index& offset) const {
    bool held = Rank > 0 || count[0] > 0;
    offset = 0;
    for (int d = 0; d != Rank; ++d) {
      // An index that has wrapped lies one period further on.
      const Unsigned from_first = Unsigned(corner[d]) - first[d];
      const Unsigned past_last = from_first + extents[d] - count[d];
      const bool has_wrapped = is_below(past_last, wrapped(d));
      const Unsigned start = has_wrapped ? past_last : from_first;
      const Index room = has_wrapped ? wrapped(d) : count[d];
      held = held && is_below(start, room) && lengths[d] <= room - static_cast<Index>(start);
      offset += held ? (corner[d] + (has_wrapped ? extents[d] : 0)) * stride(d) : 0;
    }
    return held;
  }

  /// Marks the `number`-th element of the box at `offset` as written.
  KOKKOS_FUNCTION void mark(Index offset, const Point& lengths, Index number) const {
    for (int d = 0; d != Rank; ++d) {
      offset += number % lengths[d] * stride(d);
      number /= lengths[d];
    }
    marks[offset] = Mark::set;
  }

  /// Records a fault, and returns an element that the body can use without harm.
  [[nodiscard]] KOKKOS_FORCEINLINE_FUNCTION T* dummy_for(const Point& index) const {
    void* dummy = record_fault<Rank>(fault, declaration, index);
    if constexpr (std::is_class_v<T> || std::is_pointer_v<T>) {
      // The dummy's pointers lead nowhere, so a real element stands in. Nothing is written back.
      Index offset = 0;
      for (int d = 0; d != Rank; ++d) offset += first[d] * stride(d);
      if (nested && dummy != nullptr && count[0] > 0) return data + offset;
    }
    return static_cast<T*>(dummy);
  }

 private:
  /// Its arithmetic folds both bounds into one test, and cannot overflow.
  using Unsigned = std::uint64_t;
  KOKKOS_FORCEINLINE_FUNCTION static bool is_below(Unsigned value, Unsigned end) {
    return value < end;
  }

  [[nodiscard]] KOKKOS_FORCEINLINE_FUNCTION bool wraps(int d) const {
    return (wrapping & (1U << static_cast<unsigned>(d))) != 0;
  }

  /// The address `offset` elements before `memory`, or null if that is null.
  template <class Element>
  static Element* before(std::byte* memory, Unsigned offset) {
    const auto address = reinterpret_cast<std::uintptr_t>(memory) - (offset * sizeof(Element));
    // NOLINTNEXTLINE(performance-no-int-to-ptr): it may lie outside the array.
    return memory != nullptr ? reinterpret_cast<Element*>(address) : nullptr;
  }

  [[nodiscard]] KOKKOS_FORCEINLINE_FUNCTION Place place(Index offset) const {
    return {data + offset, marks != nullptr ? marks + offset : nullptr};
  }

  /// Not forced inline, or a body would be too large for a loop in place to inline.
  template <std::size_t... D, class... I>
  [[nodiscard]] T* watched(std::index_sequence<D...> /*dimensions*/, I... index) const {
    if (Rank == 0) watch(Index{0}, 0, count[0]);
    (watch(index, first[D], count[D]), ...);
    return data + (Index{0} + ... + (index * stride(D)));
  }

  /// For an index that has wrapped around, or is wrong.
  [[nodiscard]] KOKKOS_FORCEINLINE_FUNCTION Place stray(const Point& index) const {
    Point ones;
    for (int d = 0; d != Rank; ++d) ones[d] = 1;
    Index offset = 0;
    return locate(index, ones, offset) ? place(offset) : Place{dummy_for(index), nullptr};
  }

  template <class... I>
  MILLRACE_HINT_PURE [[nodiscard, gnu::noinline, gnu::cold]] Place stray_on_host(I... index) const {
    return stray({index...});
  }
};

}  // namespace millrace::detail
