#pragma once

/// \file
/// Vectors in files: NumPy's if the name ends in .npy, and otherwise Matrix Market.

#include <filesystem>
#include <millrace/core/index.hpp>
#include <span>
#include <string>
#include <vector>

namespace millrace::linear {

/// Throws unless the file is one column, or one row, of `length` finite numbers.
std::vector<double> read_vector(const std::filesystem::path& path, Index length);

/// The bytes of a file called `path`, from which the same values are read back.
std::string encode_vector(std::span<const double> values, const std::filesystem::path& path);

}  // namespace millrace::linear
