// The least and the largest value of an array of coefficients, for the choice of omega.
#pragma once

#include <millrace/core/detail/storage.hpp>

namespace millrace::detail::grid {

struct MinMax {
  double least;
  double largest;
};

/// Reads an array of floats or doubles in its own memory space, and skips its outermost layer.
MinMax interior_min_max(const Storage& storage);

}  // namespace millrace::detail::grid
