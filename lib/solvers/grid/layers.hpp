#pragma once

#include <millrace/runtime/detail/context.hpp>

#include "runtime/device.hpp"
#include "solvers/grid/part.hpp"

namespace millrace::detail::grid {

/// An array that holds some layers of a grid, from the one numbered `first` on.
struct Layers {
  StridedArray array;
  int dimension = 0;
  int first = 0;

  [[nodiscard]] IntInterval span() const {
    return {first, first + static_cast<int>(array.extents[dimension])};
  }
  /// Some that it holds.
  [[nodiscard]] Layers operator[](IntInterval some) const;
  /// The array as if it began with layer 0.
  [[nodiscard]] StridedArray from_zero() const;
  /// Other layers of this shape at `data`, without gaps and one after another.
  [[nodiscard]] Layers packed(IntInterval others, void* data) const;
  [[nodiscard]] Index layer_bytes() const { return array.bytes() / array.extents[dimension]; }
};

/// The layers in this rank's array, with the border around them.
inline Layers layers_of(const Part& part, const StridedArray& array) {
  return {array, part.dimension(), part.own.begin - part.reach()};
}

/// Copies within the memory that kernels reach, in order with them.
class Mover {
 public:
  /// For memory of the host alone.
  Mover() = default;
  Mover(const Instance& instance, Device& device);

  void copy(const StridedArray& to, const StridedArray& from) const;
  /// The layers `some`, if there are any.
  void copy(const Layers& to, const Layers& from, IntInterval some) const;
  /// Fills `some` of the layers with copies of the one numbered `model`.
  void repeat(const Layers& layers, int model, IntInterval some) const;
  /// Lets `layers` begin at `first`, and keeps those from there up to `end`.
  void slide(Layers& layers, int first, int end) const;
  /// Waits for the copies, and for the kernels.
  void fence() const;

 private:
  const Instance* instance_ = nullptr;
  /// Null on the host.
  Device::Lease queues_;
};

}  // namespace millrace::detail::grid
