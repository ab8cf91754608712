#pragma once

#include <filesystem>
#include <optional>

#include "common/plane.hpp"
#include "common/png.hpp"
#include "common/shared_file.hpp"

namespace millrace::apps {

/// A grid as a picture if the file's name ends in .png, and otherwise as a .npy array. The
/// constructor and `save` are collective.
class PlaneFile {
 public:
  /// Throws at once if the grid could not be written there.
  PlaneFile(World& world, const std::filesystem::path& path, const GridSize& size, bool has_border);

  /// Whether a file with a border can be the field's memory.
  static bool can_hold(const World& world, const std::filesystem::path& path);
  /// Zeros in such a file. `save` must get this plane, and has nothing to copy.
  [[nodiscard]] Plane held_plane(const Part& part);

  /// Puts the file in its place. Without `scale`, a picture's colours span the grid's values.
  void save(const Plane& plane, const std::optional<ColourScale>& scale = {});

 private:
  [[nodiscard]] detail::Interval rows_of(const Part& part) const;
  [[nodiscard]] std::span<const double> row_of(const Plane& plane, Index i) const;
  void write_rows(const SharedFile& file, const Plane& plane) const;
  [[nodiscard]] std::vector<std::uint8_t> pixels_of(const Plane& plane,
                                                    const ColourScale& scale) const;

  World* world_;
  /// The grid's row and column of the file's first cell.
  Index origin_;
  Index rows_;
  Index columns_;
  std::optional<SharedFile> array_;
  std::size_t header_bytes_ = 0;
  bool holds_plane_ = false;
  /// The leader's.
  std::optional<OutputFile> picture_;
};

}  // namespace millrace::apps
