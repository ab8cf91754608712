#pragma once

/// \file
/// Planes from .npy files, and to .npy files or pictures.

#include <filesystem>
#include <optional>

#include "common/colour_map.hpp"
#include "common/output_file.hpp"
#include "common/plane.hpp"

namespace millrace::apps {

/// Reads a 2D .npy array of finite float32 or float64 values, in either order. Throws with the
/// cause if it is none, or if the run's `copies` of it would not fit into memory.
Plane read_plane(const std::filesystem::path& path, int copies);

/// A picture if its name ends in .png, and otherwise a .npy file.
class PlaneFile {
 public:
  /// Throws at once if a plane of this shape could not be written there.
  PlaneFile(const std::filesystem::path& path, Index rows, Index columns);

  /// Puts the file in its place. Without `scale`, a picture's colours span the plane's values.
  void save(const Plane& plane, const std::optional<ColourScale>& scale = {});

 private:
  OutputFile file_;
  bool is_picture_;
  Mapping array_;
};

}  // namespace millrace::apps
