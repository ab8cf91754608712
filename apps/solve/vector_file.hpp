// Reads and writes vectors: as .npy if the file's name ends so, and otherwise as Matrix Market.
#pragma once

#include <filesystem>
#include <millrace/core/index.hpp>
#include <span>
#include <string>
#include <vector>

namespace millrace::linear {

/// Throws unless the file is one column, or one row, of `length` finite numbers.
std::vector<double> read_vector(const std::filesystem::path& path, Index length);

/// Returns the content for a file called `path`, from which exactly these values are read back.
std::string encode_vector(std::span<const double> values, const std::filesystem::path& path);

}  // namespace millrace::linear
