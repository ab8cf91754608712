// Implements the public Executor and Token, and the functions that report on a device.
#include <millrace/runtime/executor.hpp>
#include <millrace/runtime/token.hpp>

#include "runtime/executor_state.hpp"

namespace millrace {
namespace {

void check_executor_options(const Options& options) {
  const auto require_natural = [](const char* name, Index value) {
    if (value >= 0) return;
    throw ArgumentError(std::string("the option ") + name + " is " + std::to_string(value) +
                        "; give a positive number, or 0 to have it chosen");
  };
  require_natural("chunk", options.chunk);
  require_natural("buffers", options.buffers);
}

}  // namespace

Executor::Executor(Options options)
    : Executor(Kokkos::DefaultExecutionSpace{}, std::move(options)) {}

Executor::Executor(detail::AnyExecutionSpace instance, Options options)
    : context_{.instance = std::move(instance),
               .options = detail::environment().apply_defaults(std::move(options)),
               .state = std::make_shared<detail::ExecutorState>()} {
  check_executor_options(context_.options);
  if (context_.options.staging == Staging::always) detail::runtime().has_staged_executor = true;
}

Executor Executor::with(const LoopOptions& changes) const {
  Executor changed = *this;
  Options& options = changed.context_.options;
  if (changes.memory_limit != 0) options.memory_limit = changes.memory_limit;
  if (changes.chunk != 0) options.chunk = changes.chunk;
  if (changes.buffers != 0) options.buffers = changes.buffers;
  check_executor_options(options);
  return changed;
}

Statistics Executor::statistics() const {
  detail::run_recorded_loops("a report");
  return context_.state->statistics();
}

void Executor::reset_statistics() const {
  detail::run_recorded_loops("a report");
  context_.state->reset_statistics();
}

void Executor::fence() const {
  detail::run_recorded_loops("a fence");
  if (!detail::WorkScope::is_within(*context_.state)) context_.state->async_worker().drain();
  if (detail::anything_mapped() && context_.instance.backend != detail::BackendKind::none) {
    detail::wait_for_async_transfers(context_.state->device(context_.instance)->table());
  }
  context_.instance.fence();
  context_.state->throw_deferred_error();
}

void Executor::write_trace(std::ostream& out) const {
  if (!options().trace) {
    throw ArgumentError("this executor has no timeline; make it with the option .trace = true");
  }
  detail::run_recorded_loops("a report");
  context_.state->write_trace(out);
}

Report report(const Executor& exec) {
  const detail::ExecutorContext& context = exec.context();
  if (context.instance.backend == detail::BackendKind::none) return {};
  detail::run_recorded_loops("a report");
  const auto device = context.state->device(context.instance);
  detail::StatsByLabel rows = device->transfer_stats().rows();
  detail::add_present_data(device->table(), rows);
  device->views().add_views(rows);
  Report all = detail::make_report(rows);
  device->transfer_stats().add_passes_to(all);
  return all;
}

Report report() { return report(Executor()); }

void reset_report(const Executor& exec) {
  const detail::ExecutorContext& context = exec.context();
  if (context.instance.backend == detail::BackendKind::none) return;
  detail::run_recorded_loops("a report");
  context.state->device(context.instance)->transfer_stats().clear();
}

void reset_report() { reset_report(Executor()); }

void release_cached_memory() {
  detail::run_recorded_loops("release_cached_memory");
  detail::runtime().trim();
}

void Token::wait() {
  const auto executor = std::move(executor_);
  const auto keep_alive = std::move(keep_alive_);
  if (done_.valid()) done_.get();
  if (executor) executor->throw_deferred_error();
}

void Token::wait_without_throwing() noexcept {
  try {
    done_.get();
  } catch (const CancelledError&) {  // NOLINT(bugprone-empty-catch): the user has asked for it.
  } catch (...) {
    if (executor_) executor_->defer_error(std::current_exception());
  }
}

}  // namespace millrace
