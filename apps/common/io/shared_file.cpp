// Rank 0 creates and commits a temporary file, and every rank writes into it with pwrite.
#include "common/io/shared_file.hpp"

#include <fcntl.h>
#include <unistd.h>

namespace millrace::apps {

SharedFile::SharedFile(MpiSession& mpi, const std::filesystem::path& path, std::size_t bytes)
    : mpi_(&mpi), name_(path), bytes_(bytes) {
  std::string temporary;
  if (mpi.is_root()) temporary = output_.emplace(path).temporary();
  temporary = mpi.broadcast(temporary);
  file_ = File(open(temporary.c_str(), O_RDWR));
  if (file_.descriptor() < 0) throw_errno("cannot write " + name_ + ", which all ranks must reach");
  if (mpi.is_root()) file_.reserve(bytes, name_);
  mpi.check_errors();
  if (!mpi.is_root()) cleanup_.emplace(temporary);
}

MappedFile SharedFile::map() const { return MappedFile::write(file_, bytes_, name_); }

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
  if (cleanup_) cleanup_->release();
  mpi_->check_errors();
  if (output_) output_->commit();
  mpi_->check_errors();
}

}  // namespace millrace::apps
