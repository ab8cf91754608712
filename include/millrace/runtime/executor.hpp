#pragma once

/// \file
/// The Executor, which says where loops run and with which options.

#include <iosfwd>
#include <millrace/core/error.hpp>
#include <millrace/runtime/detail/erase_space.hpp>
#include <millrace/runtime/detail/executor_context.hpp>
#include <millrace/runtime/options.hpp>
#include <millrace/runtime/statistics.hpp>
#include <utility>

namespace millrace {

/// An execution space instance with options, statistics and a timeline.
///
/// Copies share the statistics and the timeline. They stream one loop at a time, so that together
/// they keep to the memory limit. Like a View, it must be destroyed before `Kokkos::finalize`.
class Executor {
 public:
  /// \throws ArgumentError if an option or a MILLRACE_ variable is out of range.
  template <execution_space Space>
  explicit Executor(const Space& space, Options options = {})
      : Executor(detail::erase_space(space), std::move(options)) {}

  /// An executor on the default instance of the default execution space.
  explicit Executor(Options options = {});

  /// Returns a copy of this executor with other settings, for a single loop.
  [[nodiscard]] Executor with(const LoopOptions& changes) const;

  /// The options, with the defaults from the environment filled in.
  [[nodiscard]] const Options& options() const { return context_.options; }
  [[nodiscard]] Statistics statistics() const;
  void reset_statistics() const;

  /// Writes the copies and kernels so far in the Trace Event format, which Perfetto opens.
  /// \throws ArgumentError unless the option `trace` is set.
  void write_trace(std::ostream& out) const;

  /// The execution space instance, for the user's own kernels and library calls.
  /// \throws ArgumentError if it is not a `Space`.
  template <execution_space Space = Kokkos::DefaultExecutionSpace>
  [[nodiscard]] Space space() const {
    if (const auto* own = std::any_cast<Space>(&context_.instance.space)) return *own;
    throw ArgumentError(std::string("this executor is on ") + context_.instance.name + ", not on " +
                        Space::name());
  }

  /// Waits for the work on the instance, for this executor's started chains, and for the device's
  /// transfers that were started with `nowait`.
  void fence() const;

  /// For the library's own use.
  explicit Executor(detail::ExecutorContext context) : context_(std::move(context)) {}
  [[nodiscard]] const detail::ExecutorContext& context() const { return context_; }

 private:
  Executor(detail::AnyExecutionSpace instance, Options options);

  detail::ExecutorContext context_;
};

/// Frees the device buffers and pinned rings that are kept for later loops and regions.
void release_cached_memory();

}  // namespace millrace
