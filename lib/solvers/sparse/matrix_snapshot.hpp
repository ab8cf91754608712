// A host copy of a host matrix, which shows without an upload that the matrix has not changed.
#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <cstring>
#include <millrace/solvers/sparse/detail/solver_impl.hpp>

#include "core/arithmetic.hpp"
#include "solvers/sparse/host_or_device.hpp"

namespace millrace::sparse::detail {

class MatrixSnapshot {
 public:
  /// \throws AllocationError
  explicit MatrixSnapshot(const ErasedMatrix& matrix) {
    auto* copy = copies_.data();
    for (const Storage* storage : matrix.arrays()) {
      *copy = HostOrDevice().array<std::byte>(storage->array.bytes());
      in_pieces(storage->array.bytes(), [&](Index offset, Index bytes) {
        std::memcpy(copy->get() + offset, storage->array.data + offset, bytes);
      });
      ++copy;
    }
  }

  /// `matrix` must have the same arrays as the one from which the snapshot was taken.
  [[nodiscard]] bool matches(const ErasedMatrix& matrix) const {
    std::atomic<bool> same = true;
    const auto* copy = copies_.data();
    for (const Storage* storage : matrix.arrays()) {
      in_pieces(storage->array.bytes(), [&](Index offset, Index bytes) {
        if (std::memcmp(copy->get() + offset, storage->array.data + offset, bytes) != 0)
          same = false;
      });
      ++copy;
    }
    return same;
  }

 private:
  /// Splits `size` bytes into pieces, and calls `visit(offset, bytes)` on them in parallel.
  template <class Body>
  static void in_pieces(Index size, const Body& visit) {
    constexpr Index piece = Index{1} << 18U;
    if (size == 0) return;
    if (size <= piece) return visit(0, size);
    const HostExec host;
    Kokkos::parallel_for(
        "millrace::snapshot",
        IndexRange<HostExec>(host, 0, millrace::detail::ceil_div(size, piece)),
        [&](Index number) { visit(number * piece, std::min(piece, size - (number * piece))); });
    host.fence("millrace::snapshot");
  }

  std::array<SharedBuffer<std::byte>, 3> copies_;
};

}  // namespace millrace::sparse::detail
