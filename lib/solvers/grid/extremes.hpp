// The least and the largest value of an array of coefficients, for the choice of omega.
#pragma once

#include <millrace/core/detail/storage.hpp>

namespace millrace::detail::grid {

struct Extremes {
  double least;
  double largest;
};

/// Reads an array of floats or doubles in its own memory space, and skips its outermost layer.
Extremes inner_extremes(const Storage& storage);

}  // namespace millrace::detail::grid
