#pragma once

/// \file
/// `WindowSpec`: the array, the access pattern and the direction that a window was made with.

#include <atomic>
#include <memory>
#include <millrace/core/detail/storage.hpp>
#include <millrace/loops/access.hpp>

namespace millrace::detail {

/// The direction of a window's clause, and whether the clause had `no_init`.
struct AccessMode {
  Direction direction = Direction::to;
  bool no_init = false;
};

/// The immutable state that all copies of a window share.
///
/// The reference count is intrusive because windows are copied to the device, where a
/// `std::shared_ptr` cannot be used.
struct WindowSpec {
  Storage storage;
  Access access;
  AccessMode mode;
  /// The lowest rank of a loop that can use this window.
  int loop_rank = 0;
  /// Whether all offsets into the array fit in an int.
  bool narrow = false;
  mutable std::atomic<long> owners = 1;

  /// Allocates a spec with a reference count of 1.
  /// \throws ArgumentError if `access` does not suit the array.
  static const WindowSpec* make(Storage storage, const Access& access, const AccessMode& mode);

  [[nodiscard]] const std::string& label() const {
    return access.label.empty() ? storage.label : access.label;
  }
  /// These add and drop a reference. Dropping the last one deletes the spec.
  void retain() const noexcept;
  void release() const noexcept;
};

/// Owns one reference to a `WindowSpec`.
using SharedWindowSpec = std::shared_ptr<const WindowSpec>;

/// Takes over an existing reference to `spec`, without adding one.
SharedWindowSpec adopt(const WindowSpec* spec);

}  // namespace millrace::detail
