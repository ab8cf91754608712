// Splits the lines of a text file into words, and parses the numbers among them.
#pragma once

#include <algorithm>
#include <span>
#include <string>
#include <string_view>

namespace millrace::apps {

inline constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";

inline constexpr auto is_blank = [](char c) { return c == ' ' || c == '\t'; };
inline constexpr auto is_line_end = [](char c) { return c == '\n' || c == '\r'; };

inline std::string_view text_in(std::span<const std::byte> bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

/// Removes the first word from `line` and returns it. The result is empty if there is no word.
inline std::string_view take_word(std::string_view& line) {
  const auto* const begin = std::ranges::find_if_not(line, is_blank);
  const auto* const end = std::find_if(begin, line.end(), is_blank);
  line = {end, line.end()};
  return {begin, end};
}

std::string lower_case(std::string text);

/// Returns the start of `text` for an error message, with unprintable bytes replaced by '?'.
std::string excerpt(std::string_view text);

/// Parses a finite decimal number as C or Fortran writes it, and throws for any other word.
double parse_value(std::string_view word);

/// Throws if a file's first line shows that it is UTF-16 or a NumPy array.
void require_text(std::string_view first_line);

}  // namespace millrace::apps
