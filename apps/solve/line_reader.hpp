// Reads the lines of a file or a pipe, plain or gzipped, which may end in LF, CR or CR LF.
#pragma once

#include <filesystem>
#include <memory>
#include <millrace/core/index.hpp>
#include <optional>
#include <string_view>
#include <vector>

struct gzFile_s;  // NOLINT(readability-identifier-naming): the name is zlib's.

namespace millrace::linear {

class LineReader {
 public:
  static constexpr std::size_t usual_buffer = std::size_t{1} << 20U;

  /// Throws if the file cannot be opened. A line must be shorter than `buffer_bytes`.
  explicit LineReader(const std::filesystem::path& path, std::size_t buffer_bytes = usual_buffer);

  /// Returns the next line, which is valid until the next call. Throws if it cannot be read.
  std::optional<std::string_view> next();

  /// Returns the number of the latest line, counted from 1.
  [[nodiscard]] Index number() const { return number_; }
  /// Returns whether the file ended within the latest line, which may therefore be incomplete.
  [[nodiscard]] bool ended() const { return ended_; }
  /// Returns whether the file ended before its gzip stream did.
  [[nodiscard]] bool cut_short() const { return cut_short_; }

 private:
  /// Reads more of the file into the buffer. Returns false at the end of the file.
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
