#pragma once

/// \file
/// The type-erased form of an `only` clause.

#include <millrace/loops/detail/window/binding.hpp>
#include <vector>

namespace millrace::detail {

/// The arrays that one loop uses, out of all those that its body captures windows on.
class Selection {
 public:
  /// Lists the array of `spec`, with the access pattern of `spec` and the direction of `mode`.
  /// \throws ArgumentError if the array is already listed, or is const and the direction is not
  /// `to`.
  void add(const WindowSpec& spec, const AccessMode& mode);

  /// Gives `use` the access pattern and the direction of its array's entry, or sets `unlisted`.
  /// \throws ArgumentError if the window's type does not allow that direction.
  [[nodiscard]] WindowUse apply(WindowUse use) const;

 private:
  struct Entry {
    SharedWindowSpec spec;
    AccessMode mode;
  };

  [[nodiscard]] const Entry* find(const WindowSpec& spec) const;

  std::vector<Entry> entries_;
};

}  // namespace millrace::detail
