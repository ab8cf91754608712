// Checks the shape and the values of a .npy array, and converts it to a `Field2D`.
#include "common/io/npy_grid.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "common/io/throw_error.hpp"

namespace millrace::apps {

NpyGrid::NpyGrid(const std::filesystem::path& path, bool has_border, bool may_be_3d)
    : name_(path),
      file_(MappedFile::read(path)),
      array_(parse_npy(file_.bytes(), name_)),
      origin_(has_border ? 0 : 1) {
  const auto refuse_shape = [&](const char* fault) {
    throw_error("{}: the shape ({}) {}", name_, fmt::join(array_.format.shape, ", "), fault);
  };
  const std::size_t rank = array_.format.shape.size();
  if ((rank != 2 && (rank != 3 || !may_be_3d)) || array_.data.empty()) {
    refuse_shape(may_be_3d ? "is not that of a 2D or 3D grid" : "is not that of a 2D grid");
  }
  if (std::ranges::min(array_.format.shape) <= 2 * (1 - origin_))
    refuse_shape("leaves no unknowns inside the border");
}

GridSize NpyGrid::size() const {
  const Index border = 2 * (1 - origin_);
  const std::vector<Index>& shape = array_.format.shape;
  return {shape[0] - border, shape[1] - border, shape.size() > 2 ? shape[2] - border : 0};
}

template <class Use>
void NpyGrid::for_each_cell(const LocalRows& local, const Use& use) const {
  const Index rows = array_.format.shape[0];
  const Index lines = array_.format.shape[1];
  const Index depth = size().depth();
  const Index columns = lines * depth;
  const Index end = std::min(local.stored().end - origin_, rows);
  for (Index i = std::max<Index>(local.stored().begin - origin_, 0); i < end; ++i) {
    for (Index j = 0; j < columns; ++j) {
      const Index offset = array_.format.fortran_order
                               ? i + (((j / depth) + (j % depth * lines)) * rows)
                               : (i * columns) + j;
      const double value = array_.format.scalar == Scalar::float32
                               ? reinterpret_cast<const float*>(array_.data.data())[offset]
                               : reinterpret_cast<const double*>(array_.data.data())[offset];
      if (!std::isfinite(value)) {
        const std::array at{i, j / depth, j % depth};
        throw_error("{}: the value at ({}) is {}, which is not finite", name_,
                    fmt::join(std::span(at).first(array_.format.shape.size()), ", "), value);
      }
      use(i + origin_, j + origin_, value);
    }
  }
}

void NpyGrid::copy_to(Field2D& field) const {
  for_each_cell(field.local_rows(), [&](Index i, Index j, double value) { field(i, j) = value; });
}

bool NpyGrid::has_field_layout() const {
  return origin_ == 0 && array_.format.scalar == Scalar::float64 && !array_.format.fortran_order;
}

Field2D NpyGrid::into_field(const LocalRows& local) && {
  if (has_field_layout()) {
    for_each_cell(local, [](Index, Index, double) {});
    return {local, std::move(file_)};
  }
  Field2D copy(local);
  copy_to(copy);
  return copy;
}

}  // namespace millrace::apps
