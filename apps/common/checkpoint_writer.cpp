// Decides when a checkpoint is due, and has each rank write its rows into the file.
#include "common/checkpoint_writer.hpp"

#include <fmt/core.h>

#include "common/run_app.hpp"
#include "common/shared_file.hpp"
#include "common/summaries.hpp"

namespace millrace::apps {

CheckpointWriter::CheckpointWriter(World& mpi, CheckpointFlags flags, std::string app,
                                   std::uint32_t first_checksum)
    : mpi_(&mpi), flags_(std::move(flags)) {
  header_.app = std::move(app);
  header_.first_checksum = first_checksum;
}

bool CheckpointWriter::is_due() {
  const std::chrono::duration<double> passed = std::chrono::steady_clock::now() - saved_at_;
  return mpi_->any(passed.count() >= flags_.interval || stop().stop_requested());
}

void CheckpointWriter::save(const Plane& field, std::vector<Index> state) {
  const Part& local = field.part();
  header_.size = {local.nx, local.ny};
  header_.checksum = checksum_of(*mpi_, field);
  header_.state = std::move(state);
  const std::string header = encode_checkpoint(header_);

  SharedFile file(*mpi_, flags_.file, header.size() + local.offset_of(local.nx + 2));
  if (mpi_->leads()) file.write(0, std::as_bytes(std::span(header)));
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
