// Views of consecutive layers of a grid, and copies between them.
#pragma once

#include <millrace/runtime/detail/executor_context.hpp>

#include "runtime/device.hpp"
#include "solvers/grid/subdomain.hpp"

namespace millrace::detail::grid {

/// An array whose indices along `dimension` are the grid's layers from `first` on.
struct SlabView {
  StridedArray array;
  int dimension = 0;
  int first = 0;

  [[nodiscard]] IntInterval range() const {
    return {first, first + static_cast<int>(array.extents[dimension])};
  }
  /// A view of `some` of these layers.
  [[nodiscard]] SlabView operator[](IntInterval some) const;
  /// The array with its pointer moved, so that the grid's own layer numbers index it.
  [[nodiscard]] StridedArray from_zero() const;
  /// A contiguous slab at `data`, with layers of the same shape and the numbers `others`.
  [[nodiscard]] SlabView packed(IntInterval others, void* data) const;
  [[nodiscard]] Index layer_bytes() const { return array.bytes() / array.extents[dimension]; }
};

/// Views one of this rank's arrays, with its border, under the layer numbers of the whole grid.
inline SlabView slab_of(const Subdomain& subdomain, const StridedArray& array) {
  return {array, subdomain.dimension(), subdomain.own.begin - subdomain.radius()};
}

/// Copies within the execution space's memory, in order with the kernels on its instance.
class SlabCopier {
 public:
  /// A default copier works on host memory, on the calling thread.
  SlabCopier() = default;
  SlabCopier(const AnyExecutionSpace& instance, Device& device);

  void copy(const StridedArray& to, const StridedArray& from) const;
  /// Copies the layers `some`, which may be empty.
  void copy(const SlabView& to, const SlabView& from, IntInterval some) const;
  /// Fills `some` of the layers with copies of the one numbered `model`.
  void repeat(const SlabView& layers, int model, IntInterval some) const;
  /// Shifts the contents so that `layers` begins at `first`. Layers from `end` on are lost.
  void slide(SlabView& layers, int first, int end) const;
  /// Waits for the copies, and for the kernels.
  void fence() const;

 private:
  const AnyExecutionSpace* instance_ = nullptr;
  /// It is null on the host.
  Device::QueueLease queues_;
};

}  // namespace millrace::detail::grid
