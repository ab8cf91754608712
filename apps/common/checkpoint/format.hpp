// The file format of checkpoints (see docs/apps.md). Every release reads all older versions.
#pragma once

#include <bit>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "common/field/field2d.hpp"

namespace millrace::apps {

/// Everything in a checkpoint that comes before the field.
struct CheckpointHeader {
  /// The name of the app that wrote the file, such as "heat".
  std::string app;
  GridSize size;
  /// The checksums of the run's initial field, and of the field in the file.
  std::uint32_t first_checksum = 0;
  std::uint32_t checksum = 0;
  /// The app's own state, as 64-bit words that each hold an integer or the bits of a double.
  std::vector<Index> state;
};

inline Index word_of(double number) { return std::bit_cast<Index>(number); }

/// Reads the words of an app's state in order. A call throws if no word is left, or if the value is
/// out of range. `what` names the value in the error message.
class StateReader {
 public:
  /// `name` is the file's name, for error messages.
  StateReader(std::span<const Index> words, std::string name)
      : words_(words), name_(std::move(name)) {}

  [[nodiscard]] bool at_end() const { return words_.empty(); }
  Index integer(const char* what, Index least, Index most);
  double real(const char* what, double least, double most);
  void require(bool holds, const char* what) const;

 private:
  Index take(const char* what);

  std::span<const Index> words_;
  std::string name_;
};

/// Returns the CRC-32 that zlib computes.
std::uint32_t checksum_of(std::span<const std::byte> bytes);

/// Returns whether a file starts with the magic bytes of a checkpoint, of any version.
bool is_checkpoint(std::span<const std::byte> file);

/// Returns the header of `file`, without reading the field. Throws, naming the file as `name`,
/// unless the header is intact, was written by `app`, and is followed by exactly one field.
CheckpointHeader parse_checkpoint(std::span<const std::byte> file, const std::string& name,
                                  std::string_view app);

std::string encode_checkpoint(const CheckpointHeader& header);

}  // namespace millrace::apps
