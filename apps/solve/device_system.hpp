// The matrix and vectors of a task, as Kokkos Kernels takes them.
#pragma once

#include <KokkosSparse_CrsMatrix.hpp>

#include "solve/solver_backend.hpp"

namespace millrace::linear {

/// The arrays lie in the memory of `Space`. They alias the task's arrays if that is host memory.
template <class Space>
struct DeviceSystem {
  using Where = Kokkos::Device<Space, typename Space::memory_space>;
  using Crs = KokkosSparse::CrsMatrix<double, int, Where, void, int>;
  using Vector = Kokkos::View<double*, Where>;

  explicit DeviceSystem(const Task& task)
      : a("A", static_cast<int>(task.system->a.rows()), static_cast<int>(task.system->a.rows()),
          static_cast<int>(task.system->a.nonzeros()), mirror(task.system->a.values),
          mirror(task.system->a.offsets), mirror(task.system->a.columns)),
        b(mirror(task.system->b)),
        x(mirror(task.x)) {}

  void copy_x_to_host(const Task& task) const { Kokkos::deep_copy(on_host(task.x), x); }

  Crs a;
  Vector b;
  Vector x;

  /// Casts const away, because Kokkos Kernels' preconditioners take no matrix of const values.
  template <class Range>
  static Kokkos::View<typename Range::value_type*, Kokkos::HostSpace> on_host(const Range& range) {
    // NOLINTNEXTLINE(cppcoreguidelines-pro-type-const-cast)
    auto* data = const_cast<typename Range::value_type*>(range.data());
    return Kokkos::View<typename Range::value_type*, Kokkos::HostSpace>(data, range.size());
  }

  template <class Range>
  static Kokkos::View<typename Range::value_type*, Where> mirror(const Range& range) {
    return Kokkos::create_mirror_view_and_copy(typename Space::memory_space(), on_host(range));
  }
};

}  // namespace millrace::linear
