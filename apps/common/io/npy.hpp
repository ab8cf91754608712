// NumPy's .npy format, versions 1 to 3, for arrays of float32, float64 and complex128.
#pragma once

#include <cstddef>
#include <cstdint>
#include <millrace/core/index.hpp>
#include <span>
#include <string>
#include <vector>

namespace millrace::apps {

/// The element type of an array. The value of each enumerator is the element's size in bytes.
enum class Scalar : std::uint8_t { float32 = 4, float64 = 8, complex128 = 16 };

/// Returns NumPy's name for the type, such as "float64".
std::string dtype_of(Scalar scalar);

/// The contents of a .npy header.
struct ArrayFormat {
  Scalar scalar = Scalar::float64;
  bool fortran_order = false;
  std::vector<Index> shape;

  /// Throws if the array would be larger than any memory.
  [[nodiscard]] std::size_t data_bytes() const;
};

struct NpyArray {
  ArrayFormat format;
  std::span<const std::byte> data;
};

/// Finds the array in the bytes of a file. Throws, naming the file as `name`, unless the file holds
/// a valid array of an `accepted` type.
NpyArray parse_npy(std::span<const std::byte> file, const std::string& name,
                   const std::vector<Scalar>& accepted = {Scalar::float32, Scalar::float64});

/// Returns the bytes of a .npy file that come before the data.
std::string npy_header(const ArrayFormat& format);

}  // namespace millrace::apps
