// Reads a rank's rows of a grid from a .npy file.
#pragma once

#include <filesystem>

#include "common/field/field2d.hpp"
#include "common/io/npy.hpp"

namespace millrace::apps {

/// A memory-mapped 2D or 3D array of float32 or float64, in C or Fortran order. A rank reads only
/// the rows that it stores, and throws if a value in them is not finite.
class NpyGrid {
 public:
  /// Throws if the file is no such array. `has_border` says whether it includes the border cells.
  /// A file with them may be 3D, if `may_be_3d`.
  NpyGrid(const std::filesystem::path& path, bool has_border, bool may_be_3d = false);

  [[nodiscard]] GridSize size() const;
  void copy_to(Field2D& field) const;

  /// Returns whether the file is laid out as a `Field2D`: float64, in C order, with the border.
  [[nodiscard]] bool has_field_layout() const;
  /// Returns a field that must not be written to. If `has_field_layout`, it is the mapped file.
  [[nodiscard]] Field2D into_field(const LocalRows& local) &&;

 private:
  /// Calls `use` with the grid indices and the value of each cell in the rows that `local` stores.
  template <class Use>
  void for_each_cell(const LocalRows& local, const Use& use) const;

  std::string name_;
  MappedFile file_;
  NpyArray array_;
  /// The row and column in the grid of the array's first element: 0 with a border, and 1 without.
  Index origin_;
};

}  // namespace millrace::apps
