#include "heat/text_file.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <stdexcept>
#include <string>

#include "common/mapping.hpp"
#include "common/words.hpp"

namespace millrace::heat {
namespace {

using apps::take_word;

/// The lines of a text that are not blank, whichever system ended them.
class Lines {
 public:
  explicit Lines(std::string_view text) : rest_(text) {}

  /// Without its indent. It is empty at the end of the text.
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

/// A plane that has its shape, and no values yet.
apps::Plane parse_header(std::string_view line) {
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
  if (line.starts_with('#') && nx > 0 && ny > 0 && take_word(rest).empty()) return {nx, ny, {}};
  throw std::runtime_error(
      fmt::format("expected '# nx ny' with the numbers of rows and columns, but found '{}'",
                  apps::excerpt(line)));
}

/// Returns how many values the line has.
Index append_values(std::string_view line, apps::Plane& plane) {
  const Index before = std::ssize(plane.values);
  line = line.substr(0, line.find('#'));
  for (auto word = take_word(line); !word.empty(); word = take_word(line)) {
    const double value = apps::parse_value(word);
    if (std::ssize(plane.values) == plane.rows * plane.columns) {
      throw std::runtime_error(
          fmt::format("too many values: the header says {} x {}", plane.rows, plane.columns));
    }
    plane.values.push_back(value);
  }
  return std::ssize(plane.values) - before;
}

/// Rows may be wrapped or joined in any way, except those that betray a mistake.
void parse_rows(Lines& lines, apps::Plane& plane) {
  Index first_width = 0;
  bool looks_transposed = plane.rows != plane.columns && plane.rows > 1 && plane.columns > 1;
  for (auto line = lines.next(); !line.empty(); line = lines.next()) {
    const Index width = append_values(line, plane);
    if (width == 0) continue;
    if (first_width == 0) first_width = width;
    if (first_width == plane.columns && width != plane.columns) {
      throw std::runtime_error(
          fmt::format("expected a row of {} values, but found {}", plane.columns, width));
    }
    looks_transposed = looks_transposed && width == plane.rows;
  }
  if (std::ssize(plane.values) < plane.rows * plane.columns) {
    throw std::runtime_error(fmt::format("truncated: the file ends after {} of {} x {} values",
                                         plane.values.size(), plane.rows, plane.columns));
  }
  if (looks_transposed) {
    throw std::runtime_error(
        fmt::format("the file has {1} rows of {0} values, so its header must be '# {1} {0}'",
                    plane.rows, plane.columns));
  }
}

}  // namespace

apps::Plane parse_text(std::string_view text, const std::string& name, int copies) {
  if (text.starts_with(apps::byte_order_mark)) text.remove_prefix(apps::byte_order_mark.size());
  Lines lines(text);
  try {
    apps::Plane plane = parse_header(lines.next());
    apps::require_planes(plane.rows, plane.columns, copies);
    // A value takes two bytes at least, so a false header gets no more memory than the file could
    // fill.
    plane.values.reserve(std::min<Index>(plane.rows * plane.columns, std::ssize(text) / 2));
    parse_rows(lines, plane);
    return plane;
  } catch (const std::runtime_error& error) {
    throw std::runtime_error(fmt::format("{}, line {}: {}", name, lines.number(), error.what()));
  }
}

apps::Plane read_text(const std::filesystem::path& path, int copies) {
  const apps::Mapping file = apps::Mapping::read(path);
  return parse_text({reinterpret_cast<const char*>(file.bytes().data()), file.bytes().size()}, path,
                    copies);
}

}  // namespace millrace::heat
