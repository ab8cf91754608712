#include "solvers/sparse/snapshot.hpp"

#include <algorithm>
#include <atomic>
#include <cstring>

#include "core/arithmetic.hpp"

namespace millrace::sparse::detail {
namespace {

/// Calls `visit(offset, bytes)` for pieces of `size` bytes, on the host's threads.
template <class Body>
void in_pieces(Index size, const Body& visit) {
  constexpr Index piece = Index{1} << 18U;
  if (size == 0) return;
  if (size <= piece) return visit(0, size);
  const Host host;
  Kokkos::parallel_for(
      "millrace::snapshot", Range<Host>(host, 0, millrace::detail::ceil_div(size, piece)),
      [&](Index number) { visit(number * piece, std::min(piece, size - (number * piece))); });
  host.fence("millrace::snapshot");
}

}  // namespace

Snapshot::Snapshot(const Matrix& matrix) {
  auto* copy = copies_.data();
  for (const Storage* storage : matrix.arrays()) {
    *copy = Site().array<std::byte>(storage->array.bytes());
    in_pieces(storage->array.bytes(), [&](Index offset, Index bytes) {
      std::memcpy(copy->get() + offset, storage->array.data + offset, bytes);
    });
    ++copy;
  }
}

bool Snapshot::matches(const Matrix& matrix) const {
  std::atomic<bool> same = true;
  const auto* copy = copies_.data();
  for (const Storage* storage : matrix.arrays()) {
    in_pieces(storage->array.bytes(), [&](Index offset, Index bytes) {
      if (std::memcmp(copy->get() + offset, storage->array.data + offset, bytes) != 0) same = false;
    });
    ++copy;
  }
  return same;
}

}  // namespace millrace::sparse::detail
