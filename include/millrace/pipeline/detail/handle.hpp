#pragma once

#include <Kokkos_Core.hpp>
#include <cstdint>
#include <millrace/pipeline/detail/binding.hpp>

namespace millrace::detail {

/// An array that also exists with length zero, and has no work in its constructors.
template <class T, int Rank>
using PerDimension = Kokkos::Array<T, (Rank > 0 ? Rank : 1)>;

/// The fields of a window, as plain data.
template <class T, int Rank>
struct Handle {
  // A type of its own, so that a store to an array of integers cannot alias a stride.
  enum class Stride : Index {};

  /// The element at `first`.
  T* data = nullptr;
  PerDimension<Stride, Rank> strides = {};
  /// The indices that may be used now.
  PerDimension<Index, Rank> first = {};
  PerDimension<Index, Rank> count = {};
  /// Those of the whole array.
  PerDimension<Index, Rank> extents = {};
  unsigned char* marks = nullptr;
  Fault* fault = nullptr;
  const Declaration* declaration = nullptr;
  /// Whether its elements have a mapper.
  bool nested = false;
  /// Whether this copy counts among the owners of `declaration`.
  bool owner = false;

  void bind(const Binding& binding) {
    data = reinterpret_cast<T*>(binding.data);
    marks = reinterpret_cast<unsigned char*>(binding.marks);
    fault = binding.fault;
    for (int d = 0; d != static_cast<int>(first.size()); ++d) {
      strides[d] = Stride{binding.strides[d] / static_cast<Index>(sizeof(T))};
      first[d] = binding.box[d].begin;
      count[d] = binding.box[d].size();
    }
  }

  /// Stands for the whole of the declared array, where it is.
  void declare(const Declaration* declared) {
    const StridedArray& array = declared->storage.array;
    bind({.box = array.bounds(), .data = array.data, .strides = array.strides});
    extents = count;
    declaration = declared;
  }
};

}  // namespace millrace::detail
