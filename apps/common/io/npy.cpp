// Parses and writes the header of a NumPy .npy file.
#include "common/io/npy.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <charconv>
#include <regex>
#include <stdexcept>

#include "common/io/text_parsing.hpp"
#include "common/io/throw_error.hpp"

namespace millrace::apps {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr std::string_view magic = "\x93NUMPY";
/// NumPy's own reader has the same limit.
constexpr std::size_t longest_header = 10000;

void check_magic(std::string_view file) {
  if (file.empty()) throw_error("the file is empty");
  if (file.starts_with("PK"))
    throw_error("this is a zip archive (.npz); unzip it, and give one .npy");
  if (file.starts_with("\x1f\x8b")) throw_error("this file is compressed; gunzip it first");
  if (!magic.starts_with(file.substr(0, magic.size()))) {
    throw_error("this is not a NumPy .npy file; write one with numpy.save");
  }
}

std::string_view header_of(std::string_view file) {
  const auto need = [&](std::size_t bytes) {
    if (file.size() < bytes)
      throw_error("truncated: the file ends in its header, at byte {}", file.size());
  };
  const auto byte = [&](std::size_t i) -> std::size_t {
    return static_cast<unsigned char>(file[i]);
  };
  need(8);
  if (byte(6) < 1 || byte(6) > 3) {
    throw_error("unsupported .npy version {}.{}; 1 to 3 are read", byte(6), byte(7));
  }
  const std::size_t start = byte(6) == 1 ? 10 : 12;
  need(start);
  std::size_t length = 0;
  for (std::size_t i = start; i-- > 8;) length = (length * 256) + byte(i);
  if (length > longest_header) {
    throw_error("the header claims {} bytes; at most {} are read", length, longest_header);
  }
  need(start + length);
  return file.substr(start, length);
}

/// Matches `pattern` against the value of `key` in the header, and returns its first group.
std::string value_of(std::string_view header, std::string_view key, std::string_view pattern) {
  const std::regex entry(fmt::format(R"(['"]{}['"]\s{{0,64}}:\s{{0,64}}{})", key, pattern));
  std::cmatch match;
  if (!std::regex_search(header.data(), header.data() + header.size(), match, entry)) {
    throw_error("the header is damaged: it has no valid '{}'", key);
  }
  return match[1];
}

std::string descr_of(Scalar scalar) {
  return fmt::format("<{}{}", scalar == Scalar::complex128 ? 'c' : 'f', static_cast<int>(scalar));
}

Scalar scalar_of(std::string_view header, const std::vector<Scalar>& accepted) {
  const std::string quoted = value_of(header, "descr", R"((\[|['"][ -~]{1,32}?['"]))");
  const std::string descr = quoted.substr(1, quoted.size() - 2);
  std::vector<std::string> descrs;
  std::vector<std::string> dtypes;
  for (const Scalar scalar : accepted) {
    if (descrs.emplace_back(descr_of(scalar)) == descr) return scalar;
    dtypes.push_back(dtype_of(scalar));
  }
  if (quoted == "[")
    throw_error("unsupported structured dtype; save one {} field", fmt::join(dtypes, " or "));
  throw_error("unsupported {}dtype '{}'; convert it with astype('{}') to {}",
              descr.starts_with('>') ? "big-endian " : "", descr,
              fmt::join(descrs, "') or astype('"), fmt::join(dtypes, " or "));
}

std::vector<Index> shape_of(std::string_view header) {
  // Python 2 wrote large numbers with an L.
  const std::string list = value_of(header, "shape", R"(\(([0-9L, ]{0,512})\))");
  const std::regex number("[0-9]+");
  std::vector<Index> shape;
  for (std::sregex_iterator it(list.begin(), list.end(), number), end; it != end; ++it) {
    const std::string digits = it->str();
    if (std::from_chars(digits.data(), digits.data() + digits.size(), shape.emplace_back()).ec !=
        std::errc{}) {
      throw_error("the extent {} is too large", digits);
    }
  }
  return shape;
}

NpyArray parse(std::span<const std::byte> file, const std::vector<Scalar>& accepted) {
  const std::string_view text = text_in(file);
  check_magic(text);
  const std::string_view header = header_of(text);
  const std::size_t offset = header.data() + header.size() - text.data();
  const NpyArray array{
      .format = {.scalar = scalar_of(header, accepted),
                 .fortran_order = value_of(header, "fortran_order", "(True|False)") == "True",
                 .shape = shape_of(header)},
      .data = file.subspan(offset)};

  const std::size_t expected = array.format.data_bytes();
  if (array.data.size() != expected) {
    throw_error("{}: the shape ({}) needs {} bytes of data, but the file has {}",
                array.data.size() < expected ? "truncated" : "too long",
                fmt::join(array.format.shape, ", "), expected, array.data.size());
  }
  if (offset % static_cast<std::size_t>(array.format.scalar) != 0) {
    throw_error("the data starts at byte {}, which is not aligned; save it again with NumPy",
                offset);
  }
  return array;
}

}  // namespace

std::string dtype_of(Scalar scalar) {
  return fmt::format("{}{}", scalar == Scalar::complex128 ? "complex" : "float",
                     8 * static_cast<int>(scalar));
}

std::size_t ArrayFormat::data_bytes() const {
  constexpr Index most_bytes = Index{1} << 56U;
  // Empty axes do not excuse the others: strides are products of them too.
  auto bytes = static_cast<Index>(scalar);
  for (const Index extent : shape) {
    if (__builtin_mul_overflow(bytes, std::max<Index>(extent, 1), &bytes) || bytes > most_bytes) {
      throw_error("the shape ({}) is too large", fmt::join(shape, ", "));
    }
  }
  return std::ranges::count(shape, 0) > 0 ? 0 : bytes;
}

NpyArray parse_npy(std::span<const std::byte> file, const std::string& name,
                   const std::vector<Scalar>& accepted) {
  try {
    return parse(file, accepted);
  } catch (const std::runtime_error& error) {
    throw_error("{}: {}", name, error.what());
  }
}

std::string npy_header(const ArrayFormat& format) {
  std::string text =
      fmt::format("{{'descr': '{}', 'fortran_order': {}, 'shape': ({}{}), }}",
                  descr_of(format.scalar), format.fortran_order ? "True" : "False",
                  fmt::join(format.shape, ", "), format.shape.size() == 1 ? "," : "");
  // Spaces and a line end bring the data to a multiple of 64 bytes.
  constexpr std::size_t preamble = 10;
  text.append(63 - ((preamble + text.size()) % 64), ' ') += '\n';
  return fmt::format("{}\x01{}{}{}{}", magic, '\0', static_cast<char>(text.size() % 256),
                     static_cast<char>(text.size() / 256), text);
}

}  // namespace millrace::apps
