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

  using Point = Kokkos::Array<Index, Rank>;
  struct Place {
    T* element;
    /// Null unless writes are tracked.
    Mark* mark;
  };

  /// The element at `first`.
  T* data = nullptr;
  PerDimension<Stride, Rank> strides = {};
  /// The indices that may be used now.
  PerDimension<Index, Rank> first = {};
  PerDimension<Index, Rank> count = {};
  /// So many more from 0, which follow the array's last index in memory.
  PerDimension<Index, Rank> wrapped = {};
  /// Those of the whole array.
  PerDimension<Index, Rank> extents = {};
  Mark* marks = nullptr;
  Fault* fault = nullptr;
  const Declaration* declaration = nullptr;
  /// What a watched assignment notes.
  Assigned tag = {};
  /// Whether its elements have a mapper.
  bool nested = false;
  /// Whether this copy counts among the owners of `declaration`.
  bool owner = false;

  [[gnu::noinline]] void bind(const Binding& binding) {
    data = reinterpret_cast<T*>(binding.data);
    marks = reinterpret_cast<Mark*>(binding.marks);
    fault = binding.fault;
    tag = binding.tag;
    for (int d = 0; d != PerDimension<Index, Rank>::length; ++d) {
      strides[d] = Stride{binding.strides[d] / static_cast<Index>(sizeof(T))};
      first[d] = binding.box[d].begin;
      count[d] = binding.box[d].size();
      wrapped[d] = binding.wrapped[d];
    }
  }

  /// Stands for the whole of the declared array, where it is.
  [[gnu::noinline]] void declare(const Declaration* declared) {
    const StridedArray& array = declared->storage.array;
    bind({.box = array.bounds(), .data = array.data, .strides = array.strides});
    extents = count;
    declaration = declared;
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
      return {data + (Index{0} + ... + (index * stride(D))), nullptr};
    }
    if ((Rank > 0 || count[0] > 0) && (... && is_below(Unsigned(index) - first[D], count[D]))) {
      return place((Index{0} + ... + ((index - first[D]) * stride(D))));
    }
    KOKKOS_IF_ON_HOST((const KeptIndexing kept; return stray_on_host(index...);))
    KOKKOS_IF_ON_DEVICE((return stray({index...});))
  }

  [[nodiscard]] KOKKOS_FORCEINLINE_FUNCTION Index stride(int d) const {
    return static_cast<Index>(strides[d]);
  }

  /// The offset from `data` of a box that is not empty, or -1 unless it is held in one piece.
  [[nodiscard]] KOKKOS_FORCEINLINE_FUNCTION Index offset_of(const Point& corner,
                                                            const Point& lengths) const {
    Index offset = 0;
    bool held = Rank > 0 || count[0] > 0;
    for (int d = 0; d != Rank; ++d) {
      const bool wraps = is_below(corner[d], wrapped[d]);
      const Unsigned start = Unsigned(corner[d]) - (wraps ? 0 : first[d]);
      const Index room = wraps ? wrapped[d] : count[d];
      held = held && is_below(start, room) && lengths[d] <= room - static_cast<Index>(start);
      offset += held ? (static_cast<Index>(start) + (wraps ? count[d] : 0)) * stride(d) : 0;
    }
    return held ? offset : -1;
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
      if (nested && dummy != nullptr && data != nullptr) return data;
    }
    return static_cast<T*>(dummy);
  }

 private:
  /// Its arithmetic folds both bounds into one test, and cannot overflow.
  using Unsigned = std::uint64_t;
  KOKKOS_FORCEINLINE_FUNCTION static bool is_below(Unsigned value, Unsigned end) {
    return value < end;
  }

  [[nodiscard]] KOKKOS_FORCEINLINE_FUNCTION Place place(Index offset) const {
    return {data + offset, marks != nullptr ? marks + offset : nullptr};
  }

  /// Not forced inline, or a body would be too large for a loop in place to inline.
  template <std::size_t... D, class... I>
  [[nodiscard]] T* watched(std::index_sequence<D...> /*dimensions*/, I... index) const {
    if (Rank == 0) watch(Index{0}, 0, count[0]);
    (watch(index, first[D], count[D]), ...);
    return data + (Index{0} + ... + ((index - first[D]) * stride(D)));
  }

  /// For an index that has wrapped around, or is wrong.
  [[nodiscard]] KOKKOS_FORCEINLINE_FUNCTION Place stray(const Point& index) const {
    Point ones;
    for (int d = 0; d != Rank; ++d) ones[d] = 1;
    const Index offset = offset_of(index, ones);
    return offset >= 0 ? place(offset) : Place{dummy_for(index), nullptr};
  }

  template <class... I>
  MILLRACE_HINT_PURE [[nodiscard, gnu::noinline, gnu::cold]] Place stray_on_host(I... index) const {
    return stray({index...});
  }
};

}  // namespace millrace::detail
