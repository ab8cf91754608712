#pragma once

#include <filesystem>

#include "common/npy.hpp"
#include "common/plane.hpp"

namespace millrace::apps {

/// A mapped 2D .npy array of float32 or float64, in either order. Only the rows that a part holds
/// are read, and they must be finite.
class NpyGrid {
 public:
  /// Throws with the cause if the file is no such array.
  NpyGrid(const std::filesystem::path& path, bool has_border);

  [[nodiscard]] GridSize size() const;
  void copy_to(Plane& plane) const;

  /// Whether the file has the form of a plane.
  [[nodiscard]] bool is_plane() const;
  /// A plane only to read from, which is the file itself if `is_plane`.
  [[nodiscard]] Plane plane(const Part& part) &&;

 private:
  /// Calls `use` with the grid's indices and the value of each cell that `part` holds.
  template <class Use>
  void for_each_cell(const Part& part, const Use& use) const;

  std::string name_;
  Mapping file_;
  NpyArray array_;
  /// The grid's row and column of the array's first element.
  Index origin_;
};

}  // namespace millrace::apps
