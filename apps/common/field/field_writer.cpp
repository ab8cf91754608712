// Writes the ranks' rows into one .npy file, or gathers them on rank 0 for a PNG.
#include "common/field/field_writer.hpp"

#include "common/field/field_statistics.hpp"
#include "common/io/npy.hpp"
#include "common/io/paths.hpp"
#include "common/io/throw_error.hpp"

namespace millrace::apps {

FieldWriter::FieldWriter(MpiSession& mpi, const std::filesystem::path& path, const GridSize& size,
                         bool has_border)
    : mpi_(&mpi),
      origin_(has_border ? 0 : 1),
      rows_(size.nx + (has_border ? 2 : 0)),
      columns_((size.ny + (has_border ? 2 : 0)) * size.depth()) {
  if (extension_of(path) == ".png") {
    if (size.nz > 0)
      throw_error("{}: a picture cannot show a 3D field; write a .npy file", path.string());
    if (mpi.is_root()) picture_.emplace(path);
    check_png_size(rows_, columns_);
    return;
  }
  const ArrayFormat format{.shape = size.shape(has_border ? 1 : 0)};
  const std::string header = npy_header(format);
  header_bytes_ = header.size();
  array_.emplace(mpi, path, header_bytes_ + format.data_bytes());
  if (mpi.is_root()) array_->write(0, std::as_bytes(std::span(header)));
}

bool FieldWriter::can_map(const MpiSession& mpi, const std::filesystem::path& path) {
  return mpi.size() == 1 && extension_of(path) == ".npy";
}

Field2D FieldWriter::mapped_field(const LocalRows& local) {
  is_mapped_ = true;
  return {local, array_.value().map()};  // NOLINT(bugprone-unchecked-optional-access)
}

void FieldWriter::save(const Field2D& field, const std::optional<ColourScale>& scale) {
  if (array_) {
    if (!is_mapped_) write_rows(*array_, field);
    array_->commit();
    return;
  }
  const auto pixels = mpi_->concatenate(pixels_of(field, scale ? *scale : range_of(*mpi_, field)));
  if (picture_) picture_->save(encode_png(pixels, rows_, columns_));
  mpi_->check_errors();
}

detail::Interval FieldWriter::rows_of(const LocalRows& local) const {
  return origin_ == 0 ? local.owned() : local.unknowns;
}

std::span<const double> FieldWriter::row_of(const Field2D& field, Index i) const {
  return field.values({i, i + 1}).subspan(origin_, columns_);
}

void FieldWriter::write_rows(const SharedFile& file, const Field2D& field) const {
  constexpr std::size_t batch_values = 1U << 17U;
  const detail::Interval rows = rows_of(field.local_rows());
  std::size_t offset = header_bytes_ + ((rows.begin - origin_) * columns_ * sizeof(double));
  std::vector<double> batch;
  for (Index i = rows.begin; i < rows.end; ++i) {
    const auto row = row_of(field, i);
    batch.insert(batch.end(), row.begin(), row.end());
    if (batch.size() < batch_values && i + 1 < rows.end) continue;
    file.write(offset, std::as_bytes(std::span(batch)));
    offset += batch.size() * sizeof(double);
    batch.clear();
  }
}

std::vector<std::uint8_t> FieldWriter::pixels_of(const Field2D& field,
                                                 const ColourScale& scale) const {
  const detail::Interval rows = rows_of(field.local_rows());
  std::vector<std::uint8_t> pixels;
  pixels.reserve(rows.size() * columns_);
  for (Index i = rows.begin; i < rows.end; ++i) {
    for (const double value : row_of(field, i)) pixels.push_back(scale.index_of(value));
  }
  return pixels;
}

}  // namespace millrace::apps
