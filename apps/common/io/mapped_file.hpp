// Owning wrappers of a file descriptor and of a memory-mapped file.
#pragma once

#include <cstddef>
#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <utility>

namespace millrace::apps {

/// Throws a `std::system_error` for the current `errno`, with the message `what`.
[[noreturn]] void throw_errno(const std::string& what);

/// An open file descriptor.
class File {
 public:
  explicit File(int descriptor = -1) : descriptor_(descriptor) {}
  File(File&& other) noexcept : descriptor_(std::exchange(other.descriptor_, -1)) {}
  File& operator=(File&& other) noexcept {
    std::swap(descriptor_, other.descriptor_);
    return *this;
  }
  ~File();

  [[nodiscard]] int descriptor() const { return descriptor_; }
  /// Reserves `bytes` of disk for a new file, so that no later write can fail for lack of space.
  void reserve(std::size_t bytes, const std::string& name) const;

 private:
  int descriptor_;
};

/// A range of memory from mmap, with or without a file behind it.
class MappedFile {
 public:
  MappedFile() = default;

  /// Maps a whole regular file as read-only.
  static MappedFile read(const std::filesystem::path& path);
  /// Reserves `bytes` for a new file, and maps them.
  static MappedFile write(const File& file, std::size_t bytes, const std::string& name);
  /// Maps zero-filled memory that has no file.
  static MappedFile anonymous(std::size_t bytes);

  [[nodiscard]] std::span<std::byte> bytes() const {
    return {data_.get(), data_.get_deleter().size};
  }

 private:
  struct Unmap {
    std::size_t size;
    void operator()(std::byte* data) const noexcept;
  };

  MappedFile(std::size_t bytes, int protection, int flags, int descriptor, const std::string& name);

  std::unique_ptr<std::byte, Unmap> data_{nullptr, Unmap{0}};
};

}  // namespace millrace::apps
