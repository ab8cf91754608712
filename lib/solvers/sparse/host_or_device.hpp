// The execution space of a sparse solver.
#pragma once

#include <millrace/solvers/sparse/detail/solver_impl.hpp>

#include "solvers/host_or_device.hpp"

namespace millrace::sparse::detail {

class HostOrDevice : public millrace::detail::HostOrDevice {
 public:
  HostOrDevice() : HostOrDevice(HostExec()) {}
  template <execution_space Space>
  explicit HostOrDevice(const Space& space) : HostOrDevice(erase_space(space)) {}
  /// On a CPU, its arrays are plain host memory, which no budget counts.
  explicit HostOrDevice(AnyExecutionSpace instance)
      : HostOrDevice(ExecutorContext{std::move(instance), {}, nullptr}) {}
  /// \throws ArgumentError if `context` is on neither default space.
  explicit HostOrDevice(ExecutorContext context)
      : millrace::detail::HostOrDevice(
            std::move(context),
            {"millrace::sparse", "a sparse solver",
             "a sparse solver; a matrix on the host is streamed if it needs more than the "
             "executor's memory_limit"}) {}
};

}  // namespace millrace::sparse::detail
