#pragma once

/// \file
/// The two ways to run the Dslash body on fields in host memory.

#include <millrace/pipeline/plan.hpp>
#include <millrace/runtime/executor.hpp>

#include "qcd/field.hpp"

namespace millrace::qcd {

/// One chunked loop. The result is complete on return.
void stream_dslash(const Executor& exec, const Operands& operands);

Plan plan_dslash(const Executor& exec, const Operands& operands);

/// Plain Kokkos, with whole fields on the device.
class PlainDslash {
 public:
  /// Allocates the device's fields. A CPU uses the host's own, unless `staging` is `always`.
  explicit PlainDslash(const Operands& host, Staging staging = Staging::automatic);

  /// Copies in, computes and copies out.
  void apply() const;
  /// The first two steps of `apply`, to be timed alone.
  void upload() const;
  void compute() const;

  /// The device memory, and what one `apply` moves.
  [[nodiscard]] Statistics statistics() const;

 private:
  using Memory = Kokkos::DefaultExecutionSpace::memory_space;

  Operands host_;
  Field<Links, Memory> links_;
  Field<Spinor, Memory> source_;
  Field<Spinor, Memory> result_;
};

}  // namespace millrace::qcd
