#pragma once

#include <atomic>
#include <memory>
#include <millrace/core/detail/storage.hpp>
#include <millrace/pipeline/access.hpp>

namespace millrace::detail {

/// The direction that a window was made with.
struct Intent {
  Direction direction = Direction::to;
  bool no_init = false;
};

/// What all copies of a window share. It never changes.
///
/// The count is intrusive because windows travel to the device, where no smart pointer can.
struct Declaration {
  Storage storage;
  Access access;
  Intent intent;
  /// The fewest indices that a loop must have.
  int loop_rank = 0;
  /// Whether all offsets into the array fit in an int.
  bool narrow = false;
  mutable std::atomic<long> owners = 1;

  /// A declaration with one owner.
  /// \throws ArgumentError if `access` does not suit the array.
  static const Declaration* make(Storage storage, const Access& access, const Intent& intent);

  [[nodiscard]] const std::string& label() const {
    return access.label.empty() ? storage.label : access.label;
  }
  void retain() const noexcept;
  void release() const noexcept;
};

/// One owner's share in a declaration.
using SharedDeclaration = std::shared_ptr<const Declaration>;

/// Takes over one of the owners that `declaration` counts.
SharedDeclaration adopt(const Declaration* declaration);

}  // namespace millrace::detail
