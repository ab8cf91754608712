// Encodes the header of a checkpoint, and parses it with a precise error for each kind of damage.
#include "common/checkpoint/format.hpp"

#include <zlib.h>

#include <array>
#include <cstring>
#include <stdexcept>

#include "common/io/text_parsing.hpp"
#include "common/io/throw_error.hpp"

namespace millrace::apps {
namespace {

static_assert(std::endian::native == std::endian::little && sizeof(Index) == 8);

constexpr std::string_view checkpoint_magic = "\x89MILLCKP";
constexpr std::uint64_t checkpoint_version = 1;

/// The start of a file. The app's state follows, and then one word with the checksum of both.
struct Preamble {
  std::array<char, 8> magic;
  std::uint64_t version;
  std::array<char, 16> app;
  Index nx;
  Index ny;
  std::uint32_t first_checksum;
  std::uint32_t checksum;
  std::uint64_t words;
};
static_assert(sizeof(Preamble) == 64);

template <class T>
T value_at(std::span<const std::byte> file, std::size_t offset) {
  if (file.size() < offset + sizeof(T)) {
    throw_error("truncated: the file ends in its header, at byte {}", file.size());
  }
  T value;
  std::memcpy(&value, file.data() + offset, sizeof(T));
  return value;
}

void check_kind(std::span<const std::byte> file) {
  const std::string_view text = text_in(file);
  if (text.empty()) throw std::runtime_error("the file is empty");
  if (text.starts_with("\x93NUMPY")) {
    throw std::runtime_error("this is a NumPy file, not a checkpoint; give it as --input");
  }
  if (!checkpoint_magic.starts_with(text.substr(0, checkpoint_magic.size()))) {
    throw std::runtime_error("this is not a checkpoint, or its first bytes are damaged");
  }
  const auto version = value_at<std::uint64_t>(file, offsetof(Preamble, version));
  if (version != checkpoint_version) {
    throw_error(
        "the format version is {}, but this release reads only {}; the checkpoint is "
        "from a newer one, or damaged",
        version, checkpoint_version);
  }
}

void check_field_bytes(const GridSize& size, std::size_t bytes) {
  constexpr Index most_cells = Index{1} << 56U;
  if (size.nx < 1 || size.ny < 1 || size.nx > most_cells / size.ny) {
    throw_error("damaged: {} x {} is no grid", size.nx, size.ny);
  }
  const std::size_t expected = LocalRows::whole(size).offset_of(size.nx + 2);
  if (bytes == expected) return;
  throw_error("{}: a grid of {} x {} needs {} bytes, but the file has {}",
              bytes < expected ? "truncated" : "too long", size.nx, size.ny, expected, bytes);
}

CheckpointHeader checked_header(std::span<const std::byte> file, std::string_view app) {
  check_kind(file);
  const auto preamble = value_at<Preamble>(file, 0);
  if (preamble.words >= (file.size() - sizeof(Preamble)) / sizeof(Index)) {
    throw std::runtime_error("truncated or damaged: the header is longer than the file");
  }
  const std::size_t end = sizeof(Preamble) + (preamble.words * sizeof(Index));
  if (value_at<std::uint64_t>(file, end) != checksum_of(file.first(end))) {
    throw std::runtime_error("damaged: the header does not match its checksum");
  }
  CheckpointHeader header{
      .app = {preamble.app.data(), strnlen(preamble.app.data(), preamble.app.size())},
      .size = {preamble.nx, preamble.ny},
      .first_checksum = preamble.first_checksum,
      .checksum = preamble.checksum,
      .state = {}};
  if (header.app != app) {
    throw_error("this is a checkpoint of millrace-{}, not of millrace-{}", excerpt(header.app),
                app);
  }
  check_field_bytes(header.size, file.size() - end - sizeof(Index));
  for (std::size_t offset = sizeof(Preamble); offset < end; offset += sizeof(Index)) {
    header.state.push_back(value_at<Index>(file, offset));
  }
  return header;
}

}  // namespace

Index StateReader::integer(const char* what, Index least, Index most) {
  const Index value = take(what);
  require(value >= least && value <= most, what);
  return value;
}

double StateReader::real(const char* what, double least, double most) {
  const auto value = std::bit_cast<double>(take(what));
  require(value >= least && value <= most, what);
  return value;
}

void StateReader::require(bool holds, const char* what) const {
  if (!holds) throw_error("{}: damaged: it has no valid {}", name_, what);
}

Index StateReader::take(const char* what) {
  require(!at_end(), what);
  const Index word = words_.front();
  words_ = words_.subspan(1);
  return word;
}

std::uint32_t checksum_of(std::span<const std::byte> bytes) {
  return crc32_z(0, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
}

bool is_checkpoint(std::span<const std::byte> file) {
  return text_in(file).starts_with(checkpoint_magic);
}

CheckpointHeader parse_checkpoint(std::span<const std::byte> file, const std::string& name,
                                  std::string_view app) {
  try {
    return checked_header(file, app);
  } catch (const std::runtime_error& error) {
    throw_error("{}: {}", name, error.what());
  }
}

std::string encode_checkpoint(const CheckpointHeader& header) {
  Preamble preamble{.magic = {},
                    .version = checkpoint_version,
                    .app = {},
                    .nx = header.size.nx,
                    .ny = header.size.ny,
                    .first_checksum = header.first_checksum,
                    .checksum = header.checksum,
                    .words = header.state.size()};
  checkpoint_magic.copy(preamble.magic.data(), preamble.magic.size());
  header.app.copy(preamble.app.data(), preamble.app.size());
  std::string bytes(text_in(std::as_bytes(std::span(&preamble, 1))));
  bytes += text_in(std::as_bytes(std::span(header.state)));
  const std::uint64_t checksum = checksum_of(std::as_bytes(std::span(bytes)));
  return bytes += text_in(std::as_bytes(std::span(&checksum, 1)));
}

}  // namespace millrace::apps
