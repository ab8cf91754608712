// Parses the banner, the size line and the entries of a Matrix Market file.
#include "solve/matrix_market.hpp"

#include <charconv>
#include <cmath>
#include <stdexcept>

#include "common/field/host_memory_check.hpp"
#include "common/io/text_parsing.hpp"
#include "common/io/throw_error.hpp"

namespace millrace::linear {
namespace {

using apps::excerpt;
using apps::take_word;
using apps::throw_error;

bool has_words(std::string_view line) { return !take_word(line).empty(); }

/// Returns the next line with data, without its comment, or an empty string at the end of the file.
std::string_view next_data(LineReader& lines) {
  while (const auto line = lines.next()) {
    const std::string_view data = line->substr(0, line->find('%'));
    if (has_words(data)) return data;
  }
  return {};
}

std::string_view first_line(LineReader& lines) {
  while (auto line = lines.next()) {
    if (line->starts_with(apps::byte_order_mark)) line->remove_prefix(apps::byte_order_mark.size());
    if (has_words(*line)) return *line;
  }
  if (lines.cut_short()) throw_error("truncated: the gzip data ends before the banner");
  throw_error("the file is empty");
}

std::string take_keyword(std::string_view& line) {
  return apps::lower_case(excerpt(take_word(line)));
}

MarketHeader parse_banner(std::string_view line) {
  std::string_view rest = line;
  const std::string tag = take_keyword(rest);
  if (tag != "%%matrixmarket" && tag != "%matrixmarket") {
    if (line.starts_with("\x93NUMPY")) throw_error("this is a NumPy file, not Matrix Market");
    apps::require_text(line);
    throw_error(
        "expected a banner such as '%%MatrixMarket matrix coordinate real general', but found '{}'",
        excerpt(line));
  }
  const auto take_one_of = [&](std::initializer_list<std::string_view> words, const char* list) {
    std::string word = take_keyword(rest);
    if (word == "complex" || word == "hermitian") {
      throw_error("the matrix is {}, but only real, integer and pattern matrices are read", word);
    }
    if (std::ranges::count(words, word) == 0) {
      throw_error("expected {} in the banner, but found '{}'", list, word);
    }
    return word;
  };
  MarketHeader header;
  take_one_of({"matrix"}, "'matrix'");
  header.is_array = take_one_of({"coordinate", "array"}, "'coordinate' or 'array'") == "array";
  header.is_pattern = take_one_of({"real", "double", "integer", "unsigned-integer", "pattern"},
                                  "'real', 'integer' or 'pattern'") == "pattern";
  const std::string symmetry = take_one_of({"general", "symmetric", "skew-symmetric"},
                                           "'general', 'symmetric' or 'skew-symmetric'");
  if (symmetry == "symmetric") header.symmetry = Symmetry::symmetric;
  if (symmetry == "skew-symmetric") header.symmetry = Symmetry::skew;
  if (header.is_array && header.is_pattern) throw_error("an array cannot be a pattern");
  return header;
}

/// Parses a whole number, which may be written as a real one, as `numpy.savetxt` does. A huge
/// number is clamped to a value that still exceeds `largest_count`.
Index parse_whole(std::string_view word) {
  Index number = 0;
  const auto [end, error] = std::from_chars(word.begin(), word.end(), number);
  if (error == std::errc{} && end == word.end()) return number;
  const double value = apps::parse_value(word);
  if (value != std::floor(value)) throw_error("'{}' is not a whole number", excerpt(word));
  return static_cast<Index>(std::clamp(value, -1e18, 1e18));
}

/// Returns the first row that the array format lists for `column`.
Index top_of(Index column, Symmetry symmetry) {
  if (symmetry == Symmetry::general) return 0;
  return symmetry == Symmetry::skew ? column + 1 : column;
}

Index values_in_array(const MarketHeader& header) {
  if (header.symmetry == Symmetry::general) return header.rows * header.columns;
  const Index side = header.rows - top_of(0, header.symmetry);
  return side * (side + 1) / 2;
}

void parse_size(std::string_view line, MarketHeader& header) {
  if (line.empty()) throw_error("truncated: the file ends before its size line");
  std::string_view rest = line;
  const auto require_form = [&](bool holds) {
    if (holds) return;
    throw_error("expected the size as 'rows columns{}', but found '{}'",
                header.is_array ? "" : " entries", excerpt(line));
  };
  const auto take_count = [&](const char* things, Index least) {
    const std::string_view word = take_word(rest);
    require_form(!word.empty());
    const Index count = parse_whole(word);
    if (count >= least && count <= largest_count) return count;
    throw_error("the size is too {}: it claims {} {}, but {} to {} are read",
                count < least ? "small" : "large", excerpt(word), things, least, largest_count);
  };
  header.rows = take_count("rows", 1);
  header.columns = take_count("columns", 1);
  header.entries = header.is_array ? values_in_array(header) : take_count("entries", 0);
  require_form(!has_words(rest));
  if (header.symmetry != Symmetry::general && header.rows != header.columns) {
    throw_error("the banner claims a symmetry, but {} x {} is not square", header.rows,
                header.columns);
  }
  if (header.entries > largest_count) {
    throw_error("the size is too large: it claims {} entries, but at most {} are read",
                header.entries, largest_count);
  }
}

int parse_index(std::string_view word, const char* axis, Index extent) {
  const Index index = parse_whole(word);
  if (index >= 1 && index <= extent) return static_cast<int>(index - 1);
  throw_error("{0} {1} is out of range: the {0}s are 1 to {2}", axis, excerpt(word), extent);
}

/// Turns the lines after the header into entries.
class EntryParser {
 public:
  EntryParser(LineReader& lines, const MarketHeader& header)
      : lines_(&lines), header_(header), row_(top_of(0, header.symmetry)) {}

  std::vector<Entry> parse_all() {
    for (; count_ < header_.entries; ++count_) {
      const std::string_view line = next_data(*lines_);
      if (lines_->ended() && (line.empty() || lines_->cut_short())) reject_as_truncated();
      header_.is_array ? parse_array_line(line) : parse_coordinate_line(line);
    }
    if (!next_data(*lines_).empty()) {
      throw_error("too many entries: the size line announces {}", header_.entries);
    }
    if (lines_->cut_short()) {
      throw_error("truncated: the gzip data ends after {0} of {0} entries, without its checksum",
                  count_);
    }
    return std::move(entries_);
  }

 private:
  [[noreturn]] void reject_as_truncated() const {
    throw_error("truncated: the file ends after {} of {} entries", count_, header_.entries);
  }

  /// Parses a value. If the file ends in the middle of it, the error reports the truncation
  /// instead.
  [[nodiscard]] double value_in(std::string_view word) const {
    try {
      return apps::parse_value(word);
    } catch (const std::runtime_error&) {
      const bool may_be_cut =
          std::string_view("eEdD+-.").find(word.back()) != std::string_view::npos;
      if (lines_->ended() && may_be_cut) reject_as_truncated();
      throw;
    }
  }

  void parse_coordinate_line(std::string_view line) {
    std::string_view rest = line;
    const std::string_view row = take_word(rest);
    const std::string_view column = take_word(rest);
    const std::string_view value = header_.is_pattern ? "1" : take_word(rest);
    const bool is_short = column.empty() || value.empty();
    if (is_short && lines_->ended()) reject_as_truncated();
    if (is_short || has_words(rest)) {
      throw_error("expected 'row column{}', but found '{}'", header_.is_pattern ? "" : " value",
                  excerpt(line));
    }
    append({parse_index(row, "row", header_.rows), parse_index(column, "column", header_.columns),
            value_in(value)});
  }

  /// A line with several values is rejected: it may be a row, and would be misread as part of a
  /// column.
  void parse_array_line(std::string_view line) {
    std::string_view rest = line;
    const double value = value_in(take_word(rest));
    if (has_words(rest)) {
      throw_error("expected one value a line, column after column, but found '{}'", excerpt(line));
    }
    if (value != 0) append({static_cast<int>(row_), static_cast<int>(column_), value});
    if (++row_ == header_.rows) row_ = top_of(++column_, header_.symmetry);
  }

  void append(const Entry& entry) {
    if (entries_.size() == entries_.capacity()) {
      const Index room = std::min((4 * std::ssize(entries_)) + 64, header_.entries);
      apps::require_memory(static_cast<double>(room) * sizeof(Entry), "the entries need");
      entries_.reserve(room);
    }
    entries_.push_back(entry);
  }

  LineReader* lines_;
  MarketHeader header_;
  std::vector<Entry> entries_;
  Index count_ = 0;
  /// The row and column of the next value in the array format.
  Index row_;
  Index column_ = 0;
};

}  // namespace

MarketFile::MarketFile(const std::filesystem::path& path, std::size_t buffer_bytes)
    : name_(path.string()), lines_(path, buffer_bytes) {
  try {
    header_ = parse_banner(first_line(lines_));
    parse_size(next_data(lines_), header_);
    header_.size_line = lines_.number();
  } catch (const std::runtime_error& error) {
    refuse_line(lines_.number(), error.what());
  }
}

std::vector<Entry> MarketFile::read_entries() {
  try {
    return EntryParser(lines_, header_).parse_all();
  } catch (const std::runtime_error& error) {
    refuse_line(lines_.number(), error.what());
  }
}

void MarketFile::throw_size_error(std::string_view cause) const {
  refuse_line(header_.size_line, cause);
}

void MarketFile::refuse_line(Index line, std::string_view cause) const {
  throw_error("{}, line {}: {}", name_, line, cause);
}

}  // namespace millrace::linear
