#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "common/mapping.hpp"

namespace millrace::apps {

/// The extension with its dot, in lower case.
std::string extension_of(const std::filesystem::path& path);

/// A file that takes the place of `path` only when it is complete.
///
/// Until `commit` it is a temporary file beside `path`, which an error or an interrupt removes.
class OutputFile {
 public:
  /// Throws at once if `path` could not be written, so that no work is lost later.
  explicit OutputFile(const std::filesystem::path& path);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile();

  [[nodiscard]] Mapping map(std::size_t bytes) const;
  void write(std::string_view text) const;
  void commit();

 private:
  std::filesystem::path path_;
  std::string temporary_;
  File file_;
  bool committed_ = false;
};

}  // namespace millrace::apps
