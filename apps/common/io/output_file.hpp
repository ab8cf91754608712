// An output file that atomically replaces its target once it is complete.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "common/cli/signals.hpp"
#include "common/io/mapped_file.hpp"

namespace millrace::apps {

/// Until `commit`, the data lies in a temporary file beside `path`, which an error or a signal
/// removes. If a killed process leaves that file behind, the next writer of `path` removes it.
class OutputFile {
 public:
  /// Throws at once if `path` could not be written, so that no work is lost later.
  explicit OutputFile(const std::filesystem::path& path);

  [[nodiscard]] const std::string& temporary() const { return temporary_.name(); }
  [[nodiscard]] MappedFile map(std::size_t bytes) const;
  void commit();
  /// Writes `text` as the whole content, and commits the file.
  void save(std::string_view text);

 private:
  std::filesystem::path path_;
  /// The lock on this file tells other processes that the temporary file is in use.
  File file_;
  TempFileGuard temporary_;
};

}  // namespace millrace::apps
