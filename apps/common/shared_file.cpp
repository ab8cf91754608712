#include "common/shared_file.hpp"

#include <fcntl.h>
#include <unistd.h>

namespace millrace::apps {

SharedFile::SharedFile(World& world, const std::filesystem::path& path, std::size_t bytes)
    : world_(&world), name_(path), bytes_(bytes) {
  std::string temporary;
  if (world.leads()) temporary = output_.emplace(path).temporary();
  temporary = world.broadcast(temporary);
  file_ = File(open(temporary.c_str(), O_RDWR));
  if (file_.descriptor() < 0) throw_errno("cannot write " + name_ + ", which all ranks must reach");
  if (world.leads()) file_.reserve(bytes, name_);
  world.agree();
  if (!world.leads()) unfinished_.emplace(temporary);
}

Mapping SharedFile::map() const { return Mapping::write(file_, bytes_, name_); }

void SharedFile::write(std::size_t offset, std::span<const std::byte> bytes) const {
  for (std::size_t done = 0; done < bytes.size();) {
    const ssize_t count = pwrite(file_.descriptor(), bytes.data() + done, bytes.size() - done,
                                 static_cast<off_t>(offset + done));
    if (count < 0) throw_errno("cannot write " + name_);
    done += count;
  }
}

void SharedFile::commit() {
  if (fsync(file_.descriptor()) != 0) throw_errno("cannot write " + name_);
  if (unfinished_) unfinished_->forget();
  world_->agree();
  if (output_) output_->commit();
  world_->agree();
}

}  // namespace millrace::apps
