// The Kokkos kernel that finds the least and the largest value of an array.
#include "solvers/grid/min_max.hpp"

#include <Kokkos_Core.hpp>

namespace millrace::detail::grid {
namespace {

struct FindMinMax {
  const std::byte* data;
  bool is_float;
  Kokkos::Array<Index, 3> extents;
  Kokkos::Array<Index, 3> strides;

  KOKKOS_FUNCTION void operator()(Index number, Kokkos::MinMaxScalar<double>& found) const {
    const std::byte* cell = data;
    for (int d = 0; d < 3; ++d) {
      cell += number % extents[d] * strides[d];
      number /= extents[d];
    }
    const double value =
        is_float ? *reinterpret_cast<const float*>(cell) : *reinterpret_cast<const double*>(cell);
    found.min_val = Kokkos::min(found.min_val, value);
    found.max_val = Kokkos::max(found.max_val, value);
  }

  template <class Space>
  [[nodiscard]] MinMax on() const {
    Kokkos::MinMaxScalar<double> found{};
    const Kokkos::RangePolicy<Space, Kokkos::IndexType<Index>> cells(
        0, extents[0] * extents[1] * extents[2]);
    Kokkos::parallel_reduce("millrace::extremes", cells, *this, Kokkos::MinMax<double>(found));
    return {found.min_val, found.max_val};
  }
};

}  // namespace

MinMax interior_min_max(const Storage& storage) {
  Box box = storage.array.bounds();
  for (int d = 0; d < storage.array.rank; ++d) box[d] = {1, box[d].end - 1};
  const StridedArray inner = storage.array.section(box);
  FindMinMax find{inner.data, inner.element_bytes == sizeof(float), {1, 1, 1}, {}};
  const auto order = inner.fastest_first();
  for (int d = 0; d < inner.rank; ++d) {
    find.extents[d] = inner.extents[order[d]];
    find.strides[d] = inner.strides[order[d]];
  }
  // NOLINTNEXTLINE(bugprone-branch-clone): the spaces differ where there is a device.
  return storage.placement == Placement::host ? find.on<Kokkos::DefaultHostExecutionSpace>()
                                              : find.on<Kokkos::DefaultExecutionSpace>();
}

}  // namespace millrace::detail::grid
