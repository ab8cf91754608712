// Converts vectors to and from the .npy and Matrix Market formats.
#include "solve/vector_file.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "common/io/mapped_file.hpp"
#include "common/io/npy.hpp"
#include "common/io/paths.hpp"
#include "common/io/throw_error.hpp"
#include "solve/matrix_market.hpp"

namespace millrace::linear {
namespace {

bool is_vector(const std::vector<Index>& shape, Index length) {
  using Shape = std::vector<Index>;
  return shape == Shape{length} || shape == Shape{length, 1} || shape == Shape{1, length};
}

std::string shape_error(const std::vector<Index>& shape, Index length) {
  return fmt::format("the matrix needs a vector of {} values, but the shape is ({})", length,
                     fmt::join(shape, ", "));
}

template <class T>
std::vector<double> widened(std::span<const std::byte> data) {
  const auto* first = reinterpret_cast<const T*>(data.data());
  return {first, first + (data.size() / sizeof(T))};
}

std::vector<double> read_npy_vector(const std::filesystem::path& path, Index length) {
  const apps::MappedFile file = apps::MappedFile::read(path);
  const apps::NpyArray array = apps::parse_npy(file.bytes(), path);
  if (!is_vector(array.format.shape, length)) {
    throw std::runtime_error(path.string() + ": " + shape_error(array.format.shape, length));
  }
  return array.format.scalar == apps::Scalar::float32 ? widened<float>(array.data)
                                                      : widened<double>(array.data);
}

std::vector<double> read_market_vector(const std::filesystem::path& path, Index length) {
  MarketFile file(path);
  const std::vector<Index> shape{file.header().rows, file.header().columns};
  if (!is_vector(shape, length)) file.throw_size_error(shape_error(shape, length));
  std::vector<double> values(length);
  for (const Entry& entry : file.read_entries()) values[entry.row + entry.column] += entry.value;
  return values;
}

}  // namespace

std::vector<double> read_vector(const std::filesystem::path& path, Index length) {
  std::vector<double> values = apps::extension_of(path) == ".npy"
                                   ? read_npy_vector(path, length)
                                   : read_market_vector(path, length);
  const auto bad = std::ranges::find_if_not(values, [](double v) { return std::isfinite(v); });
  if (bad == values.end()) return values;
  apps::throw_error("{}: the value of row {} is not finite", path.string(),
                    bad - values.begin() + 1);
}

std::string encode_vector(std::span<const double> values, const std::filesystem::path& path) {
  if (apps::extension_of(path) == ".npy") {
    return apps::npy_header({.shape = {std::ssize(values)}})
        .append(reinterpret_cast<const char*>(values.data()), values.size_bytes());
  }
  return fmt::format("%%MatrixMarket matrix array real general\n{} 1\n{}\n", values.size(),
                     fmt::join(values, "\n"));
}

}  // namespace millrace::linear
