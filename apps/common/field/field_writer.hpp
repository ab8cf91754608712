// Writes a distributed field as a PNG if the file's name ends in .png, and otherwise as .npy.
#pragma once

#include <filesystem>
#include <optional>

#include "common/field/field2d.hpp"
#include "common/io/png.hpp"
#include "common/io/shared_file.hpp"

namespace millrace::apps {

/// The constructor and `save` are collective.
class FieldWriter {
 public:
  /// Throws at once if the grid could not be written there. A 3D grid must have its border.
  FieldWriter(MpiSession& mpi, const std::filesystem::path& path, const GridSize& size,
              bool has_border);

  /// Returns whether the file, if it includes the border, can serve as the field's memory.
  static bool can_map(const MpiSession& mpi, const std::filesystem::path& path);
  /// Returns a field of zeros that lies in the file. `save` must get this field, and copies
  /// nothing.
  [[nodiscard]] Field2D mapped_field(const LocalRows& local);

  /// Writes and commits the file. Without `scale`, a picture's colours span the field's values.
  void save(const Field2D& field, const std::optional<ColourScale>& scale = {});

 private:
  [[nodiscard]] detail::Interval rows_of(const LocalRows& local) const;
  [[nodiscard]] std::span<const double> row_of(const Field2D& field, Index i) const;
  void write_rows(const SharedFile& file, const Field2D& field) const;
  [[nodiscard]] std::vector<std::uint8_t> pixels_of(const Field2D& field,
                                                    const ColourScale& scale) const;

  MpiSession* mpi_;
  /// The row and column in the grid of the file's first cell: 0 with a border, and 1 without.
  Index origin_;
  Index rows_;
  Index columns_;
  std::optional<SharedFile> array_;
  std::size_t header_bytes_ = 0;
  bool is_mapped_ = false;
  /// Only rank 0 has this.
  std::optional<OutputFile> picture_;
};

}  // namespace millrace::apps
