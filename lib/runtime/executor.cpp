#include <millrace/core/error.hpp>
#include <millrace/runtime/executor.hpp>

#include "runtime/executor_state.hpp"

namespace millrace {

Executor::Executor(Options options)
    : Executor(Kokkos::DefaultExecutionSpace{}, std::move(options)) {}

Executor::Executor(detail::Instance instance, Options options)
    : context_{.instance = std::move(instance),
               .options = std::move(options),
               .state = std::make_shared<detail::ExecutorState>()} {
  detail::validate(context_.options);
}

Executor Executor::with(const LoopOptions& changes) const {
  Executor changed = *this;
  Options& options = changed.context_.options;
  if (changes.memory_limit != 0) options.memory_limit = changes.memory_limit;
  if (changes.chunk != 0) options.chunk = changes.chunk;
  if (changes.buffers != 0) options.buffers = changes.buffers;
  detail::validate(options);
  return changed;
}

Statistics Executor::statistics() const { return context_.state->statistics(); }

void Executor::reset_statistics() const { context_.state->reset_statistics(); }

void Executor::write_trace(std::ostream& out) const {
  if (!options().trace) {
    throw ArgumentError("this executor has no timeline; make it with the option .trace = true");
  }
  context_.state->write_trace(out);
}

}  // namespace millrace
