// Decides when a checkpoint is due, and has each rank write its rows into the file.
#include "common/checkpoint/writer.hpp"

#include <fmt/core.h>

#include "common/cli/run_app.hpp"
#include "common/field/field_statistics.hpp"
#include "common/io/shared_file.hpp"

namespace millrace::apps {

CheckpointWriter::CheckpointWriter(MpiSession& mpi, CheckpointFlags flags, std::string app,
                                   std::uint32_t first_checksum)
    : mpi_(&mpi), flags_(std::move(flags)) {
  header_.app = std::move(app);
  header_.first_checksum = first_checksum;
}

bool CheckpointWriter::is_due() {
  const std::chrono::duration<double> passed = std::chrono::steady_clock::now() - saved_at_;
  return mpi_->any(passed.count() >= flags_.interval || stop().stop_requested());
}

void CheckpointWriter::save(const Field2D& field, std::vector<Index> state) {
  const LocalRows& local = field.local_rows();
  header_.size = {local.nx, local.ny};
  header_.checksum = checksum_of(*mpi_, field);
  header_.state = std::move(state);
  const std::string header = encode_checkpoint(header_);

  SharedFile file(*mpi_, flags_.file, header.size() + local.offset_of(local.nx + 2));
  if (mpi_->is_root()) file.write(0, std::as_bytes(std::span(header)));
  file.write(header.size() + local.offset_of(local.owned().begin),
             std::as_bytes(field.values(local.owned())));
  file.commit();
  saved_at_ = std::chrono::steady_clock::now();
}

void CheckpointWriter::end_if_interrupted(const std::string& saved) {
  if (!mpi_->any(stop().stop_requested())) return;
  throw Interrupted(fmt::format("interrupted, and saved at {}; go on with --resume {}", saved,
                                flags_.file.string()));
}

}  // namespace millrace::apps
