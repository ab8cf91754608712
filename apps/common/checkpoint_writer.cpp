#include "common/checkpoint_writer.hpp"

#include <fmt/core.h>

#include "common/run_app.hpp"
#include "common/shared_file.hpp"
#include "common/summaries.hpp"

namespace millrace::apps {

CheckpointWriter::CheckpointWriter(World& world, CheckpointFlags flags, std::string app,
                                   std::uint32_t first_checksum)
    : world_(&world), flags_(std::move(flags)) {
  header_.app = std::move(app);
  header_.first_checksum = first_checksum;
}

bool CheckpointWriter::is_due() {
  const std::chrono::duration<double> passed = std::chrono::steady_clock::now() - saved_at_;
  return world_->any(passed.count() >= flags_.interval || stop().stop_requested());
}

void CheckpointWriter::save(const Plane& field, std::vector<Index> state) {
  const Part& part = field.part();
  header_.size = {part.nx, part.ny};
  header_.checksum = checksum_of(*world_, field);
  header_.state = std::move(state);
  const std::string header = encode_checkpoint(header_);

  SharedFile file(*world_, flags_.file, header.size() + part.offset_of(part.nx + 2));
  if (world_->leads()) file.write(0, std::as_bytes(std::span(header)));
  file.write(header.size() + part.offset_of(part.owned().begin),
             std::as_bytes(field.values(part.owned())));
  file.commit();
  saved_at_ = std::chrono::steady_clock::now();
}

void CheckpointWriter::end_if_interrupted(const std::string& saved) {
  if (!world_->any(stop().stop_requested())) return;
  throw Interrupted(fmt::format("interrupted, and saved at {}; go on with --resume {}", saved,
                                flags_.file.string()));
}

}  // namespace millrace::apps
