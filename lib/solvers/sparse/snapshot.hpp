#pragma once

#include <array>
#include <millrace/solvers/sparse/detail/engine.hpp>

#include "solvers/sparse/site.hpp"

namespace millrace::sparse::detail {

/// A host copy of a host matrix. It shows that the matrix is unchanged, without an upload.
class Snapshot {
 public:
  /// \throws AllocationError
  explicit Snapshot(const Matrix& matrix);

  /// `matrix` must have the arrays that it was made from.
  [[nodiscard]] bool matches(const Matrix& matrix) const;

 private:
  std::array<Array<std::byte>, 3> copies_;
};

}  // namespace millrace::sparse::detail
