#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "common/mapping.hpp"
#include "common/signals.hpp"

namespace millrace::apps {

/// A file that takes the place of `path` only when it is complete.
///
/// Until `commit` it is a temporary file beside `path`, which an error or an interrupt removes.
/// One that a killed process left is removed by the next that writes to `path`.
class OutputFile {
 public:
  /// Throws at once if `path` could not be written, so that no work is lost later.
  explicit OutputFile(const std::filesystem::path& path);

  [[nodiscard]] const std::string& temporary() const { return temporary_.name(); }
  [[nodiscard]] Mapping map(std::size_t bytes) const;
  void commit();
  /// Commits it with `text` as its content.
  void save(std::string_view text);

 private:
  std::filesystem::path path_;
  /// Its lock shows that the temporary file is in use.
  File file_;
  Unfinished temporary_;
};

}  // namespace millrace::apps
