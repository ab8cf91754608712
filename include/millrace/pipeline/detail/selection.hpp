#pragma once

#include <millrace/pipeline/detail/binding.hpp>
#include <vector>

namespace millrace::detail {

/// The arrays that one loop uses, of all that its body holds.
class Selection {
 public:
  /// The array of `declaration` has that one's access in the loop, and this direction.
  /// \throws ArgumentError if the array is listed already, or cannot be written.
  void add(const Declaration& declaration, const Intent& intent);

  /// What a window in the body is to the loop.
  /// \throws ArgumentError if its type does not allow the direction.
  [[nodiscard]] Use apply(Use use) const;

 private:
  struct Entry {
    SharedDeclaration declaration;
    Intent intent;
  };

  [[nodiscard]] const Entry* find(const Declaration& declaration) const;

  std::vector<Entry> entries_;
};

}  // namespace millrace::detail
