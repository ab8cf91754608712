#pragma once

/// \file
/// The plain data inside a `Window`, and the code that turns indices into an element's address.

#include <Kokkos_Core.hpp>
#include <cstdint>
#include <millrace/loops/detail/window/binding.hpp>
#include <millrace/loops/detail/window/bounds_checks.hpp>
#include <millrace/loops/write_only.hpp>
#include <utility>

namespace millrace::detail {

/// A fixed-size array that also allows rank 0. Unlike `Kokkos::Array`, it reaches its elements
/// without a further call. Such a call would keep g++ from dropping the checks before it decides
/// whether to inline a body.
template <class T, int Rank>
struct PerDimension {
  static constexpr int length = Rank > 0 ? Rank : 1;
  T values[length];  // NOLINT(modernize-avoid-c-arrays)

  KOKKOS_FORCEINLINE_FUNCTION T& operator[](std::size_t d) { return values[d]; }
  KOKKOS_FORCEINLINE_FUNCTION const T& operator[](std::size_t d) const { return values[d]; }
};

/// The trivially copyable state of a window: the memory that it refers to now, and its bounds.
template <class T, int Rank>
struct WindowAccessor {
  // Strides have their own type, so that a store to an array of integers cannot alias one.
  enum class Stride : Index {};

  static constexpr int rank = Rank;
  using Point = Kokkos::Array<Index, Rank>;
  struct ElementRef {
    T* element;
    /// Null unless writes are tracked.
    WrittenFlag* written;
  };

  /// The address that the element with all indices zero would have, so that an access does not need
  /// to subtract `first`.
  T* data = nullptr;
  PerDimension<Stride, Rank> strides = {};
  /// The indices [first, first + count) are accessible in the current chunk.
  PerDimension<Index, Rank> first = {};
  PerDimension<Index, Rank> count = {};
  /// For a dimension whose bit in `wrapping` is clear, this is the array's first index. Otherwise
  /// it is the number of indices from the array's start that follow its last index in the buffer.
  /// Read it through `origin` and `wrapped`.
  PerDimension<Index, Rank> origin_or_wrapped = {};
  /// The extents of the whole array.
  PerDimension<Index, Rank> extents = {};
  /// Indexed like `data`, or null if writes are not tracked.
  WrittenFlag* write_mask = nullptr;
  BoundsFault* fault = nullptr;
  const WindowSpec* spec = nullptr;
  /// The bit that an assignment sets in a launch with deferred checks.
  AssignedWindows tag = {};
  /// Bit d is set if the current chunk wraps around the end of the periodic dimension d.
  std::uint8_t wrapping = 0;
  /// The rank of the array, which for a DynRankView may be less than `Rank`.
  std::uint8_t array_rank = 0;
  /// Whether the elements have a mapper.
  bool nested = false;
  /// Whether this copy owns a reference to `spec`.
  bool owner = false;

  /// Points the window at the memory of `binding`.
  [[gnu::noinline]] void bind(const Binding& binding) {
    fault = binding.fault;
    tag = binding.tag;
    wrapping = 0;
    Unsigned offset = 0;
    for (int d = 0; d != PerDimension<Index, Rank>::length; ++d) {
      const Index own_origin = spec != nullptr ? spec->storage.origin[d] : 0;
      strides[d] = Stride{binding.strides[d] / static_cast<Index>(sizeof(T))};
      first[d] = binding.box[d].begin + own_origin;
      count[d] = binding.box[d].size();
      origin_or_wrapped[d] = binding.wrapped[d] > 0 ? binding.wrapped[d] : own_origin;
      if (binding.wrapped[d] > 0) {
        wrapping |= 1U << static_cast<unsigned>(d);
        extents[d] = binding.box[d].end;  // The period, even if MPI ranks split the array.
      }
      offset += Unsigned(first[d]) * Unsigned(stride(d));
    }
    data = before<T>(binding.data, offset);
    write_mask = before<WrittenFlag>(binding.write_mask, offset);
  }

  /// Points the window at the whole array of a spec, at that array's own address.
  [[gnu::noinline]] void bind_whole_array(const WindowSpec* whole) {
    const StridedArray& array = whole->storage.array;
    spec = whole;
    bind({.box = array.bounds(), .data = array.data, .strides = array.strides});
    extents = count;
    array_rank = static_cast<std::uint8_t>(array.rank);
  }

  /// The element at `index`, with the bounds checks that the current indexing mode asks for.
  template <std::size_t... D, class... I>
  [[nodiscard]] KOKKOS_FORCEINLINE_FUNCTION ElementRef
  at([[maybe_unused]] std::index_sequence<D...> dimensions, I... index) const {
#ifdef __CUDA_ARCH__
    if (indexing() == Indexing::narrow) {
      return {data + (0 + ... + (static_cast<int>(index) * static_cast<int>(strides[D]))), nullptr};
    }
    if constexpr (Rank > 0 && Rank <= most_branch_free_rank) {
      if (indexing() == Indexing::branch_free) return at_branch_free(dimensions, index...);
    }
#else
    if (indexing() == Indexing::deferred_check) {
      KOKKOS_IF_ON_HOST((return {at_deferred(dimensions, index...), nullptr};))
    }
#endif
    if (indexing() != Indexing::checked) {
#ifdef __CUDA_ARCH__
      if (indexing() == Indexing::deferred_check) (note_if_outside(index, first[D], count[D]), ...);
#endif
      return {data + (Index{0} + ... + (index * stride(D))), nullptr};
    }
    if ((Rank > 0 || count[0] > 0) && (... && is_below(Unsigned(index) - first[D], count[D]))) {
      return element_at((Index{0} + ... + (index * stride(D))));
    }
    KOKKOS_IF_ON_HOST((const PreserveIndexing kept; return slow_path_on_host(index...);))
    KOKKOS_IF_ON_DEVICE((return slow_path({index...});))
  }

  [[nodiscard]] KOKKOS_FORCEINLINE_FUNCTION Index stride(int d) const {
    return static_cast<Index>(strides[d]);
  }

  /// The array's first index. In a dimension that wraps, `first + count` is the array's end.
  [[nodiscard]] KOKKOS_FORCEINLINE_FUNCTION Index origin(int d) const {
    return wraps(d) ? first[d] + count[d] - extents[d] : origin_or_wrapped[d];
  }
  /// The number of indices from the array's start that follow its last index in the buffer.
  [[nodiscard]] KOKKOS_FORCEINLINE_FUNCTION Index wrapped(int d) const {
    return wraps(d) ? origin_or_wrapped[d] : 0;
  }

  /// Whether a non-empty box is accessible, and is not split by a periodic boundary. If so, its
  /// corner is `offset` elements from `data`.
  [[nodiscard]] KOKKOS_FORCEINLINE_FUNCTION bool locate(const Point& corner, const Point& lengths,
                                                        Index& offset) const {
    bool in_bounds = Rank > 0 || count[0] > 0;
    offset = 0;
    for (int d = 0; d != Rank; ++d) {
      // An index that has wrapped is stored one period further on.
      const Unsigned from_first = Unsigned(corner[d]) - first[d];
      const Unsigned past_last = from_first + extents[d] - count[d];
      const bool has_wrapped = is_below(past_last, wrapped(d));
      const Unsigned start = has_wrapped ? past_last : from_first;
      const Index room = has_wrapped ? wrapped(d) : count[d];
      in_bounds =
          in_bounds && is_below(start, room) && lengths[d] <= room - static_cast<Index>(start);
      offset += in_bounds ? (corner[d] + (has_wrapped ? extents[d] : 0)) * stride(d) : 0;
    }
    return in_bounds;
  }

  /// Records the `number`-th element of the box at `offset` as written.
  KOKKOS_FUNCTION void set_written(Index offset, const Point& lengths, Index number) const {
    for (int d = 0; d != Rank; ++d) {
      offset += number % lengths[d] * stride(d);
      number /= lengths[d];
    }
    write_mask[offset] = WrittenFlag::set;
  }

  /// Records `index` as out of bounds, and returns an element that the body can use without harm.
  [[nodiscard]] KOKKOS_FORCEINLINE_FUNCTION T* dummy_for(const Point& index) const {
    void* dummy = record_fault<Rank>(fault, spec, index);
    if constexpr (std::is_class_v<T> || std::is_pointer_v<T>) {
      // The dummy's pointers are invalid, so a struct with a mapper gets a real element instead. A
      // chunk with a fault is never written back.
      Index offset = 0;
      for (int d = 0; d != Rank; ++d) offset += first[d] * stride(d);
      if (nested && dummy != nullptr && count[0] > 0) return data + offset;
    }
    return static_cast<T*>(dummy);
  }

 private:
  /// Unsigned arithmetic tests both bounds in one comparison, and its overflow is well defined.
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

  [[nodiscard]] KOKKOS_FORCEINLINE_FUNCTION ElementRef element_at(Index offset) const {
    return {data + offset, write_mask != nullptr ? write_mask + offset : nullptr};
  }

#ifdef __CUDA_ARCH__
  template <std::size_t... D, class... I>
  __device__ __forceinline__ ElementRef at_branch_free(std::index_sequence<D...> /*dimensions*/,
                                                       I... index) const {
    using Word = std::uint32_t;
    const bool is_inside = (... & (Word(index) - Word(first[D]) < Word(count[D])));
    const auto offset = static_cast<int>((... + (Word(index) * Word(stride(D)))));
    return {element_or_dummy(is_inside, data + offset, fault, static_cast<int>(index)...),
            is_inside & (write_mask != nullptr) ? write_mask + offset : nullptr};
  }
#endif

  /// An access with a deferred check. Forcing this inline would make a body look too large to
  /// inline into a loop that runs in place.
  template <std::size_t... D, class... I>
  [[nodiscard]] T* at_deferred(std::index_sequence<D...> /*dimensions*/, I... index) const {
    if (Rank == 0) check_deferred(Index{0}, 0, count[0]);
    (check_deferred(index, first[D], count[D]), ...);
    return data + (Index{0} + ... + (index * stride(D)));
  }

  /// Handles an index outside [first, first + count), which has wrapped around or is out of bounds.
  [[nodiscard]] KOKKOS_FORCEINLINE_FUNCTION ElementRef slow_path(const Point& index) const {
    Point ones;
    for (int d = 0; d != Rank; ++d) ones[d] = 1;
    Index offset = 0;
    return locate(index, ones, offset) ? element_at(offset) : ElementRef{dummy_for(index), nullptr};
  }

  template <class... I>
  MILLRACE_HINT_PURE [[nodiscard, gnu::noinline, gnu::cold]] ElementRef slow_path_on_host(
      I... index) const {
    return slow_path({index...});
  }
};

}  // namespace millrace::detail
