#pragma once

/// \file
/// The contents of an Executor, for code that does not include Kokkos.

#include <memory>
#include <millrace/runtime/detail/any_execution_space.hpp>
#include <millrace/runtime/options.hpp>

namespace millrace::detail {

class ExecutorState;

struct ExecutorContext {
  AnyExecutionSpace instance;
  Options options;
  /// All copies of the executor share this.
  std::shared_ptr<ExecutorState> state;
};

}  // namespace millrace::detail
