#pragma once

#include <atomic>
#include <millrace/core/detail/storage.hpp>
#include <millrace/pipeline/access.hpp>

namespace millrace::detail {

/// What all copies of a window share. It never changes.
///
/// The count is intrusive because windows travel to the device, where no smart pointer can.
struct Declaration {
  Storage storage;
  Access access;
  /// The fewest indices that a loop must have.
  int loop_rank = 0;
  /// Whether all offsets into the array fit in an int.
  bool narrow = false;
  mutable std::atomic<long> owners = 1;

  /// A declaration with one owner.
  /// \throws ArgumentError if `access` does not suit the array.
  static const Declaration* make(Storage storage, const Access& access, bool written);

  [[nodiscard]] const std::string& label() const {
    return access.label.empty() ? storage.label : access.label;
  }
  void retain() const noexcept;
  void release() const noexcept;
};

}  // namespace millrace::detail
