#pragma once

#include <millrace/core/detail/storage.hpp>

namespace millrace::detail::grid {

struct Extremes {
  double least;
  double largest;
};

/// Those of an array of floats or doubles, without its outermost layer, where it lies.
Extremes inner_extremes(const Storage& storage);

}  // namespace millrace::detail::grid
