// Reads a Matrix Market file, in coordinate or array format, as a list of entries.
#pragma once

#include <cstdint>
#include <limits>
#include <string>
#include <vector>

#include "solve/line_reader.hpp"

namespace millrace::linear {

/// The limit on rows, columns and entries, because indices and offsets have 32 bits.
inline constexpr Index largest_count = std::numeric_limits<int>::max();

enum class Symmetry : std::uint8_t { general, symmetric, skew };

/// What the banner and the size line say.
struct MarketHeader {
  bool is_array = false;
  bool is_pattern = false;
  Symmetry symmetry = Symmetry::general;
  Index rows = 0;
  Index columns = 0;
  /// The number of entries that the file must list.
  Index entries = 0;
  Index size_line = 0;
};

/// An entry of the matrix. Its indices count from 0.
struct Entry {
  int row = 0;
  int column = 0;
  double value = 0;
};

/// An open file. Every error that it throws gives the file's name and the line.
class MarketFile {
 public:
  /// Reads the header.
  explicit MarketFile(const std::filesystem::path& path,
                      std::size_t buffer_bytes = LineReader::usual_buffer);

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] const MarketHeader& header() const { return header_; }

  /// Reads the entries as they are listed, without mirroring them, and drops the zeros of the array
  /// format. The memory grows with what the file holds, whatever its header claims.
  [[nodiscard]] std::vector<Entry> read_entries();

  /// Throws `cause` as an error in the size line.
  [[noreturn]] void throw_size_error(std::string_view cause) const;

 private:
  [[noreturn]] void refuse_line(Index line, std::string_view cause) const;

  std::string name_;
  LineReader lines_;
  MarketHeader header_;
};

}  // namespace millrace::linear
