// Wraps open, posix_fallocate and mmap, and turns their errors into exceptions.
#include "common/io/mapped_file.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

namespace millrace::apps {

void throw_errno(const std::string& what) {
  throw std::system_error(errno, std::generic_category(), what);
}

File::~File() {
  if (descriptor_ >= 0) close(descriptor_);
}

void File::reserve(std::size_t bytes, const std::string& name) const {
  errno = bytes > 0 ? posix_fallocate(descriptor_, 0, static_cast<off_t>(bytes)) : 0;
  if (errno != 0) throw_errno(fmt::format("cannot reserve {} bytes for {}", bytes, name));
}

MappedFile::MappedFile(std::size_t bytes, int protection, int flags, int descriptor,
                       const std::string& name) {
  if (bytes == 0) return;
  void* data = mmap(nullptr, bytes, protection, flags, descriptor, 0);
  if (data == MAP_FAILED) throw_errno(fmt::format("cannot map {} bytes of {}", bytes, name));
  data_ = {static_cast<std::byte*>(data), Unmap{bytes}};
}

MappedFile MappedFile::read(const std::filesystem::path& path) {
  // Without O_NONBLOCK, opening a pipe would wait for a writer.
  const File file(open(path.c_str(), O_RDONLY | O_NONBLOCK));
  struct stat status{};
  if (file.descriptor() < 0 || fstat(file.descriptor(), &status) != 0) {
    throw_errno("cannot open " + path.string());
  }
  if (!S_ISREG(status.st_mode)) {
    throw std::runtime_error(path.string() + " is not a regular file, so it cannot be mapped");
  }
  return {static_cast<std::size_t>(status.st_size), PROT_READ, MAP_SHARED, file.descriptor(),
          path.string()};
}

MappedFile MappedFile::write(const File& file, std::size_t bytes, const std::string& name) {
  file.reserve(bytes, name);
  MappedFile mapping(bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file.descriptor(), name);
  // Page faults cost more than all the copying. With this hint, some file systems take fewer.
  madvise(mapping.bytes().data(), bytes, MADV_HUGEPAGE);
  return mapping;
}

MappedFile MappedFile::anonymous(std::size_t bytes) {
  return {bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, "memory"};
}

void MappedFile::Unmap::operator()(std::byte* data) const noexcept { munmap(data, size); }

}  // namespace millrace::apps
