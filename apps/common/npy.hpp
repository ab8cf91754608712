#pragma once

/// \file
/// NumPy's .npy format, versions 1 to 3, for arrays of float32, float64 and complex128.

#include <cstddef>
#include <cstdint>
#include <millrace/core/index.hpp>
#include <span>
#include <string>
#include <vector>

namespace millrace::apps {

/// Each value is the size in bytes.
enum class Scalar : std::uint8_t { float32 = 4, float64 = 8, complex128 = 16 };

/// NumPy's name, such as "float64".
std::string dtype_of(Scalar scalar);

/// What a header says.
struct ArrayFormat {
  Scalar scalar = Scalar::float64;
  bool fortran_order = false;
  std::vector<Index> shape;

  /// Throws if the size is beyond any memory.
  [[nodiscard]] std::size_t data_bytes() const;
};

struct NpyArray {
  ArrayFormat format;
  std::span<const std::byte> data;
};

/// Finds the array in the bytes of a file. Throws with the cause, and `name`, if there is none
/// of an `accepted` type.
NpyArray parse_npy(std::span<const std::byte> file, const std::string& name,
                   const std::vector<Scalar>& accepted = {Scalar::float32, Scalar::float64});

/// The bytes that come before the data.
std::string npy_header(const ArrayFormat& format);

}  // namespace millrace::apps
