// The temperatures as a C program would hold them, and the mapper that copies them to a device.
#pragma once

#include <millrace/core/direction.hpp>
#include <millrace/core/index.hpp>
#include <millrace/core/mapper.hpp>
#include <tuple>

namespace millrace::heat {

struct Field {
  /// The numbers of rows and columns of unknowns. `data` also holds a border around them.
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
