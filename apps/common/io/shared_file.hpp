// An `OutputFile` of which each rank writes a range of bytes.
#pragma once

#include <optional>

#include "common/io/output_file.hpp"
#include "common/mpi/mpi_session.hpp"

namespace millrace::apps {

/// The constructor and `commit` are collective.
class SharedFile {
 public:
  /// Reserves `bytes` of disk.
  SharedFile(MpiSession& mpi, const std::filesystem::path& path, std::size_t bytes);

  /// Maps the whole file. Only a single process may do so, as hosts cannot share a file's pages.
  [[nodiscard]] MappedFile map() const;
  void write(std::size_t offset, std::span<const std::byte> bytes) const;
  void commit();

 private:
  MpiSession* mpi_;
  std::string name_;
  std::size_t bytes_;
  /// Only rank 0 has this.
  std::optional<OutputFile> output_;
  File file_;
  /// The other ranks have this, so that a rank which aborts the job leaves no temporary file.
  std::optional<TempFileGuard> cleanup_;
};

}  // namespace millrace::apps
