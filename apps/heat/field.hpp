#pragma once

#include <millrace/core/direction.hpp>
#include <millrace/core/index.hpp>
#include <millrace/core/mapper.hpp>
#include <tuple>

namespace millrace::heat {

/// Temperatures, as a C program would hold them.
struct Field {
  /// The rows and columns of unknowns. `data` has a border around them too.
  Index nx;
  Index ny;
  double dx;
  double dy;
  double* data;
};

}  // namespace millrace::heat

template <>
struct millrace::mapper<millrace::heat::Field> {
  static auto describe(heat::Field& field) {
    return std::tuple{tofrom(field.data, (field.nx + 2) * (field.ny + 2)).label("temperature")};
  }
};
