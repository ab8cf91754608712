#pragma once

/// \file
/// Cheap tests of whether a host array is mapped to any device.

#include <millrace/core/detail/strided_array.hpp>

namespace millrace::detail {

/// Whether any device holds a separate copy of some element of the host array `array`, for a
/// region, an `enter_data` or a running loop.
///
/// It takes no lock while nothing is mapped. Any thread may ask at any time, also from inside a
/// host kernel or a mapper, as it waits for no transfer and for no code of the user's.
bool is_mapped_anywhere(const StridedArray& array);

/// Like `is_mapped_anywhere`, but only for devices whose kernels can also access the host's copy.
bool is_mapped_and_accessible(const StridedArray& array);

}  // namespace millrace::detail
