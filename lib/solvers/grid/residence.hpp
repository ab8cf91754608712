#pragma once

#include <millrace/solvers/grid/detail/kernels.hpp>
#include <optional>
#include <vector>

#include "pipeline/lodging.hpp"

namespace millrace::detail::grid {

/// Has a field, and the windows of its update, in the space's memory for one call. What is there
/// already is used where it is. If it is destroyed unfinished, nothing is copied back.
class Residence {
 public:
  /// Binds `kernels`.
  /// \throws ArgumentError if an array does not suit the space, or a window overlaps the field.
  Residence(const Context& context, const Storage& field, Kernels& kernels);

  [[nodiscard]] const StridedArray& field() const { return array_of(0); }
  /// The windows that have the field's extents.
  [[nodiscard]] std::vector<StridedArray> companions() const;

  void finish();

 private:
  void add(const Context& context, const Storage& storage, Direction direction);
  [[nodiscard]] const StridedArray& array_of(std::size_t number) const {
    return stages_[number].uses.front().declaration->storage.array;
  }

  std::vector<SharedDeclaration> declarations_;
  /// One for each array, which covers all of it. The field's is the first.
  std::vector<Stage> stages_;
  std::optional<Lodging> lodging_;
};

}  // namespace millrace::detail::grid
