#pragma once

/// \file
/// What all copies of a millrace View share, and what a View tells the library about itself.

#include <atomic>
#include <memory>
#include <millrace/core/detail/interval.hpp>
#include <mutex>

namespace millrace::detail {

class Device;
class ViewMemory;

/// The reference count is intrusive because Views are copied to the device, where a
/// `std::shared_ptr` cannot be used.
struct ViewAllocation {
  std::shared_ptr<ViewMemory> memory;
  /// `memory` keeps it alive.
  Device* device = nullptr;
  std::atomic<int> owners = 1;
  /// Whether a loop that has been recorded, but is not complete, holds the array.
  std::atomic<bool> is_recorded = false;
  /// A Kokkos View that owns `memory` too, and whose reference count the results of `view()` share.
  /// It is made when it is first needed.
  std::shared_ptr<const void> kokkos_owner;
  std::once_flag has_kokkos_owner;
  /// Returns the reference count of `kokkos_owner`.
  std::atomic<int (*)(const ViewAllocation&)> kokkos_use_count = nullptr;
  /// Whether the Views that own it report each access that is made through them.
  bool sees_all_access = false;
  /// Whether a kernel has made such an access.
  std::atomic<bool> has_unseen_access = false;

  /// Whether it is lent or exposed, or a Kokkos View from a loan has outlived that.
  [[nodiscard]] bool is_used_by_plain_code() const;
};

/// One View in a loop's body.
struct ViewUse {
  ViewAllocation* allocation = nullptr;
  /// From the View's first element to past its last.
  Interval addresses;
  Index element_bytes = 1;
  bool writable = false;
  /// Whether the elements are floats or doubles.
  bool is_real = false;
  /// Whether the elements are neither real nor complex numbers.
  bool may_hold_indices = true;
  /// The largest stride of a dimension that has several indices.
  Index layer_elements = 1;

  bool operator==(const ViewUse&) const = default;
};

}  // namespace millrace::detail
