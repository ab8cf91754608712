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
  /// A Kokkos View that owns `memory` too, and whose reference count the results of `view()` share.
  /// It is made when it is first needed.
  std::shared_ptr<const void> kokkos_owner;
  std::once_flag has_kokkos_owner;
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

  bool operator==(const ViewUse&) const = default;
};

}  // namespace millrace::detail
