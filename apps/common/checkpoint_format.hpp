#pragma once

/// \file
/// The bytes of a checkpoint, as docs/apps.md lays them out. Every release reads all older
/// versions.

#include <bit>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "common/plane.hpp"

namespace millrace::apps {

/// All that comes before the field.
struct CheckpointHeader {
  /// Such as "heat".
  std::string app;
  GridSize size;
  /// The checksums of the field with which the run began, and of the one in the file.
  std::uint32_t first_checksum = 0;
  std::uint32_t checksum = 0;
  /// The app's own, as words that each hold an integer or the bits of a double.
  std::vector<Index> state;
};

inline Index word_of(double number) { return std::bit_cast<Index>(number); }

/// Takes the words of a state in turn. Each call throws if there is none, or it is out of range.
class StateReader {
 public:
  /// `name` is the file's.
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

/// The CRC-32 of zlib.
std::uint32_t checksum_of(std::span<const std::byte> bytes);

/// Whether a file starts as a checkpoint of any version does.
bool is_checkpoint(std::span<const std::byte> file);

/// Throws with the cause, and `name`, unless `file` has a whole header of `app`, and after it
/// exactly the bytes of a field. It does not read those.
CheckpointHeader parse_checkpoint(std::span<const std::byte> file, const std::string& name,
                                  std::string_view app);

std::string encode_checkpoint(const CheckpointHeader& header);

}  // namespace millrace::apps
