#pragma once

#include <filesystem>
#include <memory>
#include <millrace/core/index.hpp>
#include <optional>
#include <string_view>
#include <vector>

struct gzFile_s;  // NOLINT(readability-identifier-naming): the name is zlib's.

namespace millrace::linear {

/// The lines of a file or a pipe, plain or in gzip, whichever system ended them.
class LineReader {
 public:
  static constexpr std::size_t usual_buffer = std::size_t{1} << 20U;

  /// Throws if the file cannot be opened. A line must be shorter than `buffer_bytes`.
  explicit LineReader(const std::filesystem::path& path, std::size_t buffer_bytes = usual_buffer);

  /// The next line, valid until the call after this one. Throws the cause if it cannot be read.
  std::optional<std::string_view> next();

  /// That of the latest line, from 1.
  [[nodiscard]] Index number() const { return number_; }
  /// Whether the file ended in the latest line, which may therefore be a part of one.
  [[nodiscard]] bool ended() const { return ended_; }
  /// Whether the file has ended, though its gzip stream has not.
  [[nodiscard]] bool cut_short() const { return cut_short_; }

 private:
  /// Returns whether the file had more.
  bool refill();

  std::unique_ptr<gzFile_s, int (*)(gzFile_s*)> file_;
  std::vector<char> buffer_;
  std::string_view unread_;
  Index number_ = 0;
  bool after_return_ = false;
  bool ended_ = false;
  bool cut_short_ = false;
};

}  // namespace millrace::linear
