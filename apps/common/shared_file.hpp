#pragma once

#include <optional>

#include "common/output_file.hpp"
#include "common/world.hpp"

namespace millrace::apps {

/// An `OutputFile` of which each rank writes a part. The constructor and `commit` are collective.
class SharedFile {
 public:
  /// Reserves `bytes` of disk.
  SharedFile(World& world, const std::filesystem::path& path, std::size_t bytes);

  /// All of it, for a single process. Several hosts cannot share the pages of a file.
  [[nodiscard]] Mapping map() const;
  void write(std::size_t offset, std::span<const std::byte> bytes) const;
  void commit();

 private:
  World* world_;
  std::string name_;
  std::size_t bytes_;
  /// The leader's.
  std::optional<OutputFile> output_;
  File file_;
  /// The others', so that a rank which has to end the job leaves nothing.
  std::optional<Unfinished> unfinished_;
};

}  // namespace millrace::apps
