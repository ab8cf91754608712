#include "heat/text_file.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstdlib>
#include <stdexcept>
#include <string>

#include "common/mapping.hpp"

namespace millrace::heat {
namespace {

bool is_blank(char c) { return c == ' ' || c == '\t'; }

/// Removes the first word from `line`. It is empty if there is none.
std::string_view take_word(std::string_view& line) {
  const auto* const begin = std::ranges::find_if_not(line, is_blank);
  const auto* const end = std::find_if(begin, line.end(), is_blank);
  line = {end, line.end()};
  return {begin, end};
}

/// The lines of a text that are not blank, whichever system ended them.
class Lines {
 public:
  explicit Lines(std::string_view text) : rest_(text) {}

  /// Without its indent. It is empty at the end of the text.
  std::string_view next() {
    while (!rest_.empty()) {
      const auto* const end =
          std::ranges::find_if(rest_, [](char c) { return c == '\n' || c == '\r'; });
      const std::string_view line(std::find_if_not(rest_.begin(), end, is_blank), end);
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

/// The start of `text`, fit for a terminal.
std::string excerpt(std::string_view text) {
  constexpr std::size_t longest = 32;
  std::string start(text.substr(0, longest));
  std::ranges::replace_if(start, [](char c) { return c < ' ' || c > '~'; }, '?');
  return text.size() > longest ? start + "..." : start;
}

/// A plane that has its shape, and no values yet.
apps::Plane parse_header(std::string_view line) {
  if (line.empty()) throw std::runtime_error("the file is empty");
  if (line.starts_with("\xFF\xFE") || line.starts_with("\xFE\xFF")) {
    throw std::runtime_error("the file is in UTF-16; save it as UTF-8");
  }
  if (line.starts_with("\x93NUMPY")) throw std::runtime_error("this is a NumPy file; name it .npy");
  std::string_view rest = line.substr(1);
  const auto take_extent = [&]() -> Index {
    const std::string_view word = take_word(rest);
    Index extent = 0;
    return std::from_chars(word.begin(), word.end(), extent).ptr == word.end() ? extent : 0;
  };
  const Index nx = take_extent();
  const Index ny = take_extent();
  if (line.starts_with('#') && nx > 0 && ny > 0 && take_word(rest).empty()) return {nx, ny, {}};
  throw std::runtime_error(fmt::format(
      "expected '# nx ny' with the numbers of rows and columns, but found '{}'", excerpt(line)));
}

double parse_value(std::string_view word) {
  std::string text(word);
  // Fortran writes 1.5D+02.
  std::ranges::replace_if(text, [](char c) { return c == 'D' || c == 'd'; }, 'e');
  char* end = nullptr;
  const double value = std::strtod(text.c_str(), &end);
  if (end != text.data() + text.size() || text.find_first_of("xX") != std::string::npos) {
    throw std::runtime_error(fmt::format(
        "'{}' is not a number{}", excerpt(word),
        *end == ',' || *end == ';' ? "; use decimal points, and spaces between values" : ""));
  }
  if (std::isfinite(value)) return value;
  throw std::runtime_error(fmt::format("'{}' is not finite", excerpt(word)));
}

/// Returns how many values the line has.
Index append_values(std::string_view line, apps::Plane& plane) {
  const Index before = std::ssize(plane.values);
  line = line.substr(0, line.find('#'));
  for (auto word = take_word(line); !word.empty(); word = take_word(line)) {
    const double value = parse_value(word);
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

apps::Plane read_text(const std::filesystem::path& path, int copies) {
  const apps::Mapping file = apps::Mapping::read(path);
  std::string_view text(reinterpret_cast<const char*>(file.bytes().data()), file.bytes().size());
  constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
  if (text.starts_with(byte_order_mark)) text.remove_prefix(byte_order_mark.size());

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
    throw std::runtime_error(
        fmt::format("{}, line {}: {}", path.string(), lines.number(), error.what()));
  }
}

}  // namespace millrace::heat
