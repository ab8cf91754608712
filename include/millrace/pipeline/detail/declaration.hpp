#pragma once

/// \file
/// `WindowSpec`: the array, the access pattern and the direction that a window was made with.

#include <atomic>
#include <memory>
#include <millrace/core/detail/storage.hpp>
#include <millrace/pipeline/access.hpp>

namespace millrace::detail {

/// The direction of a window's clause, and whether the clause had `no_init`.
struct Intent {
  Direction direction = Direction::to;
  bool no_init = false;
};

/// The immutable state that all copies of a window share.
///
/// The reference count is intrusive because windows are copied to the device, where a
/// `std::shared_ptr` cannot be used.
struct Declaration {
  Storage storage;
  Access access;
  Intent intent;
  /// The lowest rank of a loop that can use this window.
  int loop_rank = 0;
  /// Whether all offsets into the array fit in an int.
  bool narrow = false;
  mutable std::atomic<long> owners = 1;

  /// Allocates a spec with a reference count of 1.
  /// \throws ArgumentError if `access` does not suit the array.
  static const Declaration* make(Storage storage, const Access& access, const Intent& mode);

  [[nodiscard]] const std::string& label() const {
    return access.label.empty() ? storage.label : access.label;
  }
  /// These add and drop a reference. Dropping the last one deletes the spec.
  void retain() const noexcept;
  void release() const noexcept;
};

/// Owns one reference to a `WindowSpec`.
using SharedDeclaration = std::shared_ptr<const Declaration>;

/// Takes over an existing reference to `spec`, without adding one.
SharedDeclaration adopt(const Declaration* spec);

}  // namespace millrace::detail
