#pragma once

#include <millrace/solvers/grid/detail/kernels.hpp>
#include <vector>

#include "solvers/residents.hpp"

namespace millrace::detail::grid {

/// Has a field, and the windows of its update, in the space's memory for one call, as `Residents`.
class Residence {
 public:
  /// Binds `kernels`.
  /// \throws ArgumentError if an array does not suit the space, or a window overlaps the field.
  Residence(const Context& context, const Storage& field, Kernels& kernels);

  [[nodiscard]] const StridedArray& field() const { return arrays_.array(0); }
  /// The windows that have the field's extents.
  [[nodiscard]] std::vector<StridedArray> companions() const;

  void finish() { arrays_.finish(); }

 private:
  /// The field is the first.
  Residents arrays_;
};

}  // namespace millrace::detail::grid
