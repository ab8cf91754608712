// Checks a checkpoint against the command line and its checksums, and loads its field.
#include "common/checkpoint/reader.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <stdexcept>

#include "common/field/field_statistics.hpp"
#include "common/io/throw_error.hpp"

namespace millrace::apps {

CheckpointReader::CheckpointReader(const std::filesystem::path& path, std::string_view app)
    : name_(path),
      file_(MappedFile::read(path)),
      header_(parse_checkpoint(file_.bytes(), name_, app)) {}

void CheckpointReader::throw_mismatch(const std::string& what) const {
  throw_error("{} does not suit this command line: it is of a run {}", name_, what);
}

void CheckpointReader::require_size(const GridSize& size) const {
  if (size == header_.size) return;
  throw_mismatch(fmt::format("with {} x {} unknowns, not {} x {}", header_.size.nx, header_.size.ny,
                             size.nx, size.ny));
}

void CheckpointReader::load(MpiSession& mpi, Field2D& field, bool has_initial) && {
  if (has_initial && checksum_of(mpi, field) != header_.first_checksum) {
    throw_mismatch("from another first field; without --input and --size it can go on");
  }
  const Field2D saved(field.local_rows(), std::move(file_));
  std::ranges::copy(saved.values(field.local_rows().stored()), field.values().begin());
  if (checksum_of(mpi, field) == header_.checksum) return;
  throw std::runtime_error(name_ + ": damaged: the field does not match its checksum");
}

}  // namespace millrace::apps
