// Checks a checkpoint against the command line and its checksums, and loads its field.
#include "common/checkpoint_reader.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <stdexcept>

#include "common/reject.hpp"
#include "common/summaries.hpp"

namespace millrace::apps {

CheckpointReader::CheckpointReader(const std::filesystem::path& path, std::string_view app)
    : name_(path),
      file_(Mapping::read(path)),
      header_(parse_checkpoint(file_.bytes(), name_, app)) {}

void CheckpointReader::refuse(const std::string& what) const {
  reject("{} does not suit this command line: it is of a run {}", name_, what);
}

void CheckpointReader::require_size(const GridSize& size) const {
  if (size == header_.size) return;
  refuse(fmt::format("with {} x {} unknowns, not {} x {}", header_.size.nx, header_.size.ny,
                     size.nx, size.ny));
}

void CheckpointReader::load(World& mpi, Plane& field, bool has_initial) && {
  if (has_initial && checksum_of(mpi, field) != header_.first_checksum) {
    refuse("from another first field; without --input and --size it can go on");
  }
  const Plane saved(field.part(), std::move(file_));
  std::ranges::copy(saved.values(field.part().held()), field.values().begin());
  if (checksum_of(mpi, field) == header_.checksum) return;
  throw std::runtime_error(name_ + ": damaged: the field does not match its checksum");
}

}  // namespace millrace::apps
