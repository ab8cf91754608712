#pragma once

#include <cstddef>
#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <utility>

namespace millrace::apps {

/// Throws what `errno` says went wrong with `what`.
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
  /// Gives a new file `bytes` of disk, so that no write can fail later.
  void reserve(std::size_t bytes, const std::string& name) const;

 private:
  int descriptor_;
};

/// Mapped memory, with or without a file behind it.
class Mapping {
 public:
  Mapping() = default;

  /// All of a regular file. Writing to it is a fault.
  static Mapping read(const std::filesystem::path& path);
  /// Reserves `bytes` for a new file, and maps them.
  static Mapping write(const File& file, std::size_t bytes, const std::string& name);
  /// Zeros in memory.
  static Mapping anonymous(std::size_t bytes);

  [[nodiscard]] std::span<std::byte> bytes() const {
    return {data_.get(), data_.get_deleter().size};
  }

 private:
  struct Unmap {
    std::size_t size;
    void operator()(std::byte* data) const noexcept;
  };

  Mapping(std::size_t bytes, int protection, int flags, int descriptor, const std::string& name);

  std::unique_ptr<std::byte, Unmap> data_{nullptr, Unmap{0}};
};

}  // namespace millrace::apps
