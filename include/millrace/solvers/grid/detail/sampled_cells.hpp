#pragma once

/// \file
/// The kernel that tests whether an update gives the same result for the same Point.

#include <millrace/solvers/grid/detail/stencil.hpp>

namespace millrace::detail::grid {

template <class S>
struct SampledCell {
  typename S::Point point;
  typename S::Bits result;
};

/// Records sampled cell `number`, or compares the update's result with that record.
template <class S>
struct SampleCells {
  using T = typename S::T;

  S stencil;
  SampleArgs args;

  KOKKOS_FUNCTION void operator()(int number) const {
    SampledCell<S>& cell = static_cast<SampledCell<S>*>(args.records)[number];
    if (args.in.data != nullptr) {
      const PerAxis<int> at = args.cell(number);
      cell.point =
          stencil.template gather<Indexing::checked>(at.z, at.y, at.x, [&](int dz, int dy, int dx) {
            const Domain& domain = args.domain;
            const T* row = args.in.row<T>(domain.z.source(at.z + dz), domain.y.source(at.y + dy));
            return row[domain.x.source(at.x + dx) * args.in.strides.x];
          });
    }
    const auto result = Kokkos::bit_cast<typename S::Bits>(evaluate(cell.point));
    if (args.in.data != nullptr) {
      cell.result = result;
    } else if (result != cell.result) {
      Kokkos::atomic_store(args.fault, int{SampleArgs::differs});
    }
  }

  /// Two inlined copies might round differently.
  [[nodiscard]] __attribute__((noinline)) KOKKOS_FUNCTION T
  evaluate(const typename S::Point& point) const {
    return stencil.next(point);
  }
};

}  // namespace millrace::detail::grid
