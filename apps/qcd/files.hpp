// Reads and writes the gauge links and spinors of millrace-qcd as memory-mapped .npy files.
#pragma once

#include <list>
#include <optional>
#include <vector>

#include "common/io/output_file.hpp"
#include "qcd/lattice.hpp"

namespace millrace::qcd {

/// A file holds complex128 in C order. Its shape is (T, Z, Y, X), followed by the extents below.
enum class FieldKind : std::uint8_t {
  links,    ///< (4, 3, 3): direction, row and column.
  spinors,  ///< (4, 3): spin and colour.
};

/// The mapped files of a run. For an empty path, `read` and `create` return an empty span.
class FieldFiles {
 public:
  /// Throws if the file holds no such field, or if its lattice differs from an earlier file's.
  std::span<const std::byte> read(const std::filesystem::path& path, FieldKind kind);

  /// Returns the lattice of the files that were read, if there were any.
  [[nodiscard]] const std::optional<Lattice>& lattice() const { return lattice_; }

  /// Returns the memory for a field in a new file, which replaces `path` at `commit`.
  std::span<std::byte> create(const std::filesystem::path& path, FieldKind kind,
                              const Lattice& lattice);
  void commit();

 private:
  std::optional<Lattice> lattice_;
  std::list<apps::OutputFile> outputs_;
  std::vector<apps::MappedFile> mappings_;
};

}  // namespace millrace::qcd
