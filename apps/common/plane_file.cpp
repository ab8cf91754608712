#include "common/plane_file.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "common/npy.hpp"
#include "common/png.hpp"

namespace millrace::apps {
namespace {

template <class T>
Plane plane_of(const NpyArray& array, const std::string& name) {
  const auto* data = reinterpret_cast<const T*>(array.data.data());
  Plane plane = Plane::zeros(array.format.shape[0], array.format.shape[1]);
  for (Index i = 0; i < plane.rows; ++i) {
    for (Index j = 0; j < plane.columns; ++j) {
      plane(i, j) =
          data[array.format.fortran_order ? i + (j * plane.rows) : (i * plane.columns) + j];
      if (std::isfinite(plane(i, j))) continue;
      throw std::runtime_error(fmt::format("{}: the value at ({}, {}) is {}, which is not finite",
                                           name, i, j, plane(i, j)));
    }
  }
  return plane;
}

}  // namespace

Plane read_plane(const std::filesystem::path& path, int copies) {
  const Mapping file = Mapping::read(path);
  const NpyArray array = parse_npy(file.bytes(), path);
  const std::vector<Index>& shape = array.format.shape;
  if (shape.size() != 2 || array.data.empty()) {
    throw std::runtime_error(fmt::format("{}: the shape ({}) is not that of a 2D grid",
                                         path.string(), fmt::join(shape, ", ")));
  }
  require_planes(shape[0], shape[1], copies);
  return array.format.scalar == Scalar::float32 ? plane_of<float>(array, path)
                                                : plane_of<double>(array, path);
}

PlaneFile::PlaneFile(const std::filesystem::path& path, Index rows, Index columns)
    : file_(path), is_picture_(extension_of(path) == ".png") {
  if (is_picture_) {
    check_png_size(rows, columns);
    return;
  }
  const ArrayFormat format{.shape = {rows, columns}};
  const std::string header = npy_header(format);
  array_ = file_.map(header.size() + format.data_bytes());
  std::ranges::copy(std::as_bytes(std::span(header)), array_.bytes().begin());
}

void PlaneFile::save(const Plane& plane, const std::optional<ColourScale>& scale) {
  if (is_picture_) {
    file_.write(encode_png(plane, scale ? *scale : ColourScale::spanning(plane.values)));
  } else {
    const auto data = std::as_bytes(std::span(plane.values));
    std::ranges::copy(data, array_.bytes().last(data.size()).begin());
  }
  file_.commit();
}

}  // namespace millrace::apps
