// The two ways to run the Dslash on fields in host memory: streamed, and with plain Kokkos.
#pragma once

#include <millrace/loops/plan.hpp>
#include <millrace/runtime/executor.hpp>

#include "qcd/field.hpp"

namespace millrace::qcd {

/// Runs the Dslash as one `parallel_for_chunked`. The result is complete on return.
void stream_dslash(const Executor& exec, const Operands& operands);

Plan plan_dslash(const Executor& exec, const Operands& operands);

/// Runs the Dslash with plain Kokkos, with whole fields on the device.
class PlainDslash {
 public:
  /// Allocates the device's fields. On a CPU it uses the host's, unless `staging` is `always`.
  explicit PlainDslash(const Operands& host, Staging staging = Staging::automatic);

  /// Uploads the inputs, computes, and downloads the result.
  void apply() const;
  /// The first two phases of `apply`, so that a benchmark can time them alone.
  void upload() const;
  void compute() const;

  /// Returns the device memory in use, and the bytes that one `apply` transfers.
  [[nodiscard]] Statistics statistics() const;

 private:
  using Memory = Kokkos::DefaultExecutionSpace::memory_space;

  Operands host_;
  Field<Links, Memory> links_;
  Field<Spinor, Memory> source_;
  Field<Spinor, Memory> result_;
};

}  // namespace millrace::qcd
