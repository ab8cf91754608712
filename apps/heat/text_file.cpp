// Parses a grid from text, and reports errors with their line numbers.
#include "heat/text_file.hpp"

#include <algorithm>
#include <charconv>
#include <stdexcept>
#include <string>

#include "common/io/text_parsing.hpp"
#include "common/io/throw_error.hpp"

namespace millrace::heat {
namespace {

using apps::take_word;

/// Iterates over the lines of a text that are not blank. A line ends in LF, CR or CR LF.
class Lines {
 public:
  explicit Lines(std::string_view text) : rest_(text) {}

  /// Returns the next line without its indent, or an empty string at the end of the text.
  std::string_view next() {
    while (!rest_.empty()) {
      const auto* const end = std::ranges::find_if(rest_, apps::is_line_end);
      const std::string_view line(std::find_if_not(rest_.begin(), end, apps::is_blank), end);
      rest_ = {end, rest_.end()};
      if (!rest_.empty()) rest_.remove_prefix(rest_.starts_with("\r\n") ? 2 : 1);
      ++number_;
      if (!line.empty()) return line;
    }
    return {};
  }

  [[nodiscard]] Index number() const { return std::max<Index>(number_, 1); }

 private:
  std::string_view rest_;
  Index number_ = 0;
};

apps::GridSize parse_header(std::string_view line) {
  if (line.empty()) throw std::runtime_error("the file is empty");
  apps::require_text(line);
  std::string_view rest = line.substr(1);
  const auto take_extent = [&]() -> Index {
    const std::string_view word = take_word(rest);
    Index extent = 0;
    return std::from_chars(word.begin(), word.end(), extent).ptr == word.end() ? extent : 0;
  };
  const Index nx = take_extent();
  const Index ny = take_extent();
  if (line.starts_with('#') && nx > 0 && ny > 0 && take_word(rest).empty()) return {nx, ny};
  apps::throw_error("expected '# nx ny' with the numbers of rows and columns, but found '{}'",
                    apps::excerpt(line));
}

/// Stores a line's values, which follow `count` earlier ones. Returns how many the line has.
Index read_values(std::string_view line, Index count, apps::Field2D& field) {
  const apps::LocalRows& local = field.local_rows();
  Index index = count;
  line = line.substr(0, line.find('#'));
  for (auto word = take_word(line); !word.empty(); word = take_word(line), ++index) {
    const Index row = (index / local.ny) + 1;
    if (row > local.nx) {
      apps::throw_error("too many values: the header says {} x {}", local.nx, local.ny);
    }
    if (row < local.stored().begin || row >= local.stored().end) continue;
    field(row, (index % local.ny) + 1) = apps::parse_value(word);
  }
  return index - count;
}

/// Rows may be wrapped or joined, unless the line lengths suggest a missing value or a transposed
/// grid.
void parse_rows(Lines& lines, apps::Field2D& field) {
  const Index nx = field.local_rows().nx;
  const Index ny = field.local_rows().ny;
  Index count = 0;
  Index first_width = 0;
  bool looks_transposed = nx != ny && nx > 1 && ny > 1;
  for (auto line = lines.next(); !line.empty(); line = lines.next()) {
    const Index width = read_values(line, count, field);
    if (width == 0) continue;
    count += width;
    if (first_width == 0) first_width = width;
    if (first_width == ny && width != ny) {
      apps::throw_error("expected a row of {} values, but found {}", ny, width);
    }
    looks_transposed = looks_transposed && width == nx;
  }
  if (count < nx * ny) {
    apps::throw_error("truncated: the file ends after {} of {} x {} values", count, nx, ny);
  }
  if (looks_transposed) {
    apps::throw_error("the file has {1} rows of {0} values, so its header must be '# {1} {0}'", nx,
                      ny);
  }
}

/// Calls `read` with the lines of `text`, and adds the file's name and the line to any error.
template <class Read>
void with_lines(std::string_view text, const std::string& name, const Read& read) {
  if (text.starts_with(apps::byte_order_mark)) text.remove_prefix(apps::byte_order_mark.size());
  Lines lines(text);
  try {
    read(lines);
  } catch (const std::runtime_error& error) {
    apps::throw_error("{}, line {}: {}", name, lines.number(), error.what());
  }
}

}  // namespace

TextGrid::TextGrid(std::string_view text, std::string name) : text_(text), name_(std::move(name)) {
  with_lines(text_, name_, [&](Lines& lines) {
    size_ = parse_header(lines.next());
    // This check keeps a wrong header from allocating more memory than the file could fill.
    if (size_.nx <= std::ssize(text_) / size_.ny) return;
    apps::throw_error(
        "a grid of {} x {} needs more values than the file has bytes; it may be truncated",
        size_.nx, size_.ny);
  });
}

void TextGrid::copy_to(apps::Field2D& field) const {
  with_lines(text_, name_, [&](Lines& lines) {
    lines.next();
    parse_rows(lines, field);
  });
}

}  // namespace millrace::heat
