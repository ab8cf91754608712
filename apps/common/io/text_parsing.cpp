// Parses numbers as C and Fortran write them, and quotes bad input in error messages.
#include "common/io/text_parsing.hpp"

#include <cctype>
#include <charconv>
#include <cmath>
#include <cstdlib>
#include <stdexcept>

#include "common/io/throw_error.hpp"

namespace millrace::apps {
namespace {

/// Parses what `from_chars` rejects: a plus sign, Fortran's 1.5D+02, and numbers that underflow.
double parse_unusual(std::string_view word) {
  std::string text(word);
  std::ranges::replace_if(text, [](char c) { return c == 'D' || c == 'd'; }, 'e');
  char* end = nullptr;
  const double value = std::strtod(text.c_str(), &end);
  if (text.empty() || end != text.data() + text.size() ||
      text.find_first_of("xX") != std::string::npos) {
    throw_error(
        "'{}' is not a number{}", excerpt(word),
        *end == ',' || *end == ';' ? "; use decimal points, and spaces between values" : "");
  }
  return value;
}

}  // namespace

std::string lower_case(std::string text) {
  for (char& c : text) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return text;
}

std::string excerpt(std::string_view text) {
  constexpr std::size_t longest = 32;
  std::string start(text.substr(0, longest));
  std::ranges::replace_if(start, [](char c) { return c < ' ' || c > '~'; }, '?');
  return text.size() > longest ? start + "..." : start;
}

double parse_value(std::string_view word) {
  double value = 0;
  const auto [end, error] = std::from_chars(word.begin(), word.end(), value);
  if (error != std::errc{} || end != word.end()) value = parse_unusual(word);
  if (std::isfinite(value)) return value;
  throw_error("'{}' is not finite", excerpt(word));
}

void require_text(std::string_view first_line) {
  if (first_line.starts_with("\xFF\xFE") || first_line.starts_with("\xFE\xFF")) {
    throw std::runtime_error("the file is in UTF-16; save it as UTF-8");
  }
  if (first_line.starts_with("\x93NUMPY")) {
    throw std::runtime_error("this is a NumPy file; name it .npy");
  }
}

}  // namespace millrace::apps
