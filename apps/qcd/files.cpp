// Checks the shapes of the input .npy files, and creates the output files.
#include "qcd/files.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "common/io/npy.hpp"
#include "common/io/throw_error.hpp"
#include "qcd/settings.hpp"

namespace millrace::qcd {
namespace {

std::vector<Index> site_shape(FieldKind kind) {
  return kind == FieldKind::links ? std::vector<Index>{4, 3, 3} : std::vector<Index>{4, 3};
}

Lattice lattice_in(const apps::ArrayFormat& format, FieldKind kind, const std::string& name) {
  const std::vector<Index>& shape = format.shape;
  const std::vector<Index> inner = site_shape(kind);
  if (shape.size() != 4 + inner.size() || !std::ranges::equal(std::span(shape).subspan(4), inner)) {
    apps::throw_error("{}: the shape is ({}), but must be (T, Z, Y, X, {})", name,
                      fmt::join(shape, ", "), fmt::join(inner, ", "));
  }
  if (format.fortran_order) {
    throw std::runtime_error(name + ": it is in Fortran order; save numpy.ascontiguousarray of it");
  }
  if (std::ranges::min(shape) < 1 || std::ranges::max(shape) > longest_extent) {
    apps::throw_error("{}: the shape is ({}), but extents must be from 1 to {}", name,
                      fmt::join(shape, ", "), longest_extent);
  }
  return {{shape[3], shape[2], shape[1], shape[0]}};
}

}  // namespace

std::span<const std::byte> FieldFiles::read(const std::filesystem::path& path, FieldKind kind) {
  if (path.empty()) return {};
  const apps::NpyArray array =
      apps::parse_npy(mappings_.emplace_back(apps::MappedFile::read(path)).bytes(), path,
                      {apps::Scalar::complex128});
  const Lattice found = lattice_in(array.format, kind, path);
  if (lattice_ && lattice_->extents != found.extents) {
    apps::throw_error("{}: its lattice is {}, but the other input's is {}", path.string(),
                      fmt::join(found.extents, " x "), fmt::join(lattice_->extents, " x "));
  }
  lattice_ = found;
  return array.data;
}

std::span<std::byte> FieldFiles::create(const std::filesystem::path& path, FieldKind kind,
                                        const Lattice& lattice) {
  if (path.empty()) return {};
  apps::ArrayFormat format{.scalar = apps::Scalar::complex128, .shape = site_shape(kind)};
  format.shape.insert(format.shape.begin(), lattice.extents.rbegin(), lattice.extents.rend());
  const std::string header = apps::npy_header(format);
  const std::span<std::byte> file =
      mappings_.emplace_back(outputs_.emplace_back(path).map(header.size() + format.data_bytes()))
          .bytes();
  std::ranges::copy(std::as_bytes(std::span(header)), file.begin());
  return file.subspan(header.size());
}

void FieldFiles::commit() {
  for (apps::OutputFile& output : outputs_) output.commit();
}

}  // namespace millrace::qcd
