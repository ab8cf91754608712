// Checks the shape and the values of a 2D .npy array, and converts it to a `Field2D`.
#include "common/io/npy_grid.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "common/io/throw_error.hpp"

namespace millrace::apps {

NpyGrid::NpyGrid(const std::filesystem::path& path, bool has_border)
    : name_(path),
      file_(MappedFile::read(path)),
      array_(parse_npy(file_.bytes(), name_)),
      origin_(has_border ? 0 : 1) {
  const auto refuse_shape = [&](const char* fault) {
    throw_error("{}: the shape ({}) {}", name_, fmt::join(array_.format.shape, ", "), fault);
  };
  if (array_.format.shape.size() != 2 || array_.data.empty()) {
    refuse_shape("is not that of a 2D grid");
  }
  if (size().nx < 1 || size().ny < 1) refuse_shape("leaves no unknowns inside the border");
}

GridSize NpyGrid::size() const {
  const Index border = 2 * (1 - origin_);
  return {array_.format.shape[0] - border, array_.format.shape[1] - border};
}

template <class Use>
void NpyGrid::for_each_cell(const LocalRows& local, const Use& use) const {
  const Index rows = array_.format.shape[0];
  const Index columns = array_.format.shape[1];
  const Index end = std::min(local.stored().end - origin_, rows);
  for (Index i = std::max<Index>(local.stored().begin - origin_, 0); i < end; ++i) {
    for (Index j = 0; j < columns; ++j) {
      const Index offset = array_.format.fortran_order ? i + (j * rows) : (i * columns) + j;
      const double value = array_.format.scalar == Scalar::float32
                               ? reinterpret_cast<const float*>(array_.data.data())[offset]
                               : reinterpret_cast<const double*>(array_.data.data())[offset];
      if (!std::isfinite(value)) {
        throw_error("{}: the value at ({}, {}) is {}, which is not finite", name_, i, j, value);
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
