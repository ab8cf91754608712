#pragma once

#include <list>
#include <optional>
#include <vector>

#include "common/output_file.hpp"
#include "qcd/lattice.hpp"

namespace millrace::qcd {

/// How a field lies in a .npy file: complex128 in C order, of shape (T, Z, Y, X) and then these.
enum class Content : std::uint8_t {
  links,    ///< (4, 3, 3): direction, row and column.
  spinors,  ///< (4, 3): spin and colour.
};

/// The mapped .npy files of a run. For an empty path, each call gives no bytes.
class FieldFiles {
 public:
  /// Throws if the file holds no such field, or one on another lattice than the file before.
  std::span<const std::byte> read(const std::filesystem::path& path, Content content);

  /// The lattice of the files that were read, if any were.
  [[nodiscard]] const std::optional<Lattice>& lattice() const { return lattice_; }

  /// Room for a field, in a file that takes its place at `commit`.
  std::span<std::byte> create(const std::filesystem::path& path, Content content,
                              const Lattice& lattice);
  void commit();

 private:
  std::optional<Lattice> lattice_;
  std::list<apps::OutputFile> outputs_;
  std::vector<apps::Mapping> mappings_;
};

}  // namespace millrace::qcd
