#pragma once

#include <memory>
#include <millrace/runtime/detail/instance.hpp>
#include <millrace/runtime/options.hpp>

namespace millrace::detail {

class ExecutorState;

/// What the engine sees of an executor.
struct Context {
  Instance instance;
  Options options;
  /// Shared by all copies of the executor.
  std::shared_ptr<ExecutorState> state;
};

}  // namespace millrace::detail
