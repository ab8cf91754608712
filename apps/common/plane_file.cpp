#include "common/plane_file.hpp"

#include "common/npy.hpp"
#include "common/paths.hpp"
#include "common/summaries.hpp"

namespace millrace::apps {

PlaneFile::PlaneFile(World& world, const std::filesystem::path& path, const GridSize& size,
                     bool has_border)
    : world_(&world),
      origin_(has_border ? 0 : 1),
      rows_(size.nx + (has_border ? 2 : 0)),
      columns_(size.ny + (has_border ? 2 : 0)) {
  if (extension_of(path) == ".png") {
    if (world.leads()) picture_.emplace(path);
    check_png_size(rows_, columns_);
    return;
  }
  const ArrayFormat format{.shape = {rows_, columns_}};
  const std::string header = npy_header(format);
  header_bytes_ = header.size();
  array_.emplace(world, path, header_bytes_ + format.data_bytes());
  if (world.leads()) array_->write(0, std::as_bytes(std::span(header)));
}

bool PlaneFile::can_hold(const World& world, const std::filesystem::path& path) {
  return world.size() == 1 && extension_of(path) == ".npy";
}

Plane PlaneFile::held_plane(const Part& part) {
  holds_plane_ = true;
  return {part, array_.value().map()};  // NOLINT(bugprone-unchecked-optional-access)
}

void PlaneFile::save(const Plane& plane, const std::optional<ColourScale>& scale) {
  if (array_) {
    if (!holds_plane_) write_rows(*array_, plane);
    array_->commit();
    return;
  }
  const auto pixels =
      world_->concatenate(pixels_of(plane, scale ? *scale : range_of(*world_, plane)));
  if (picture_) picture_->save(encode_png(pixels, rows_, columns_));
  world_->agree();
}

detail::Interval PlaneFile::rows_of(const Part& part) const {
  return origin_ == 0 ? part.owned() : part.unknowns;
}

std::span<const double> PlaneFile::row_of(const Plane& plane, Index i) const {
  return plane.values({i, i + 1}).subspan(origin_, columns_);
}

void PlaneFile::write_rows(const SharedFile& file, const Plane& plane) const {
  constexpr std::size_t batch_values = 1U << 17U;
  const detail::Interval rows = rows_of(plane.part());
  std::size_t offset = header_bytes_ + ((rows.begin - origin_) * columns_ * sizeof(double));
  std::vector<double> batch;
  for (Index i = rows.begin; i < rows.end; ++i) {
    const auto row = row_of(plane, i);
    batch.insert(batch.end(), row.begin(), row.end());
    if (batch.size() < batch_values && i + 1 < rows.end) continue;
    file.write(offset, std::as_bytes(std::span(batch)));
    offset += batch.size() * sizeof(double);
    batch.clear();
  }
}

std::vector<std::uint8_t> PlaneFile::pixels_of(const Plane& plane, const ColourScale& scale) const {
  const detail::Interval rows = rows_of(plane.part());
  std::vector<std::uint8_t> pixels;
  pixels.reserve(rows.size() * columns_);
  for (Index i = rows.begin; i < rows.end; ++i) {
    for (const double value : row_of(plane, i)) pixels.push_back(scale.index_of(value));
  }
  return pixels;
}

}  // namespace millrace::apps
