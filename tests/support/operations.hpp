// One small use of each part of the library, compiled once for the tests that try them all.
#pragma once

#include <array>
#include <cstdint>
#include <iosfwd>
#include <millrace/runtime/detail/executor_context.hpp>
#include <string>

#include "support/call_outcome.hpp"

namespace millrace::test {

/// Each operation labels its loops with its `name_of`.
enum class Operation : std::uint8_t {
  /// A loop from the window "in", with a halo, to "out", of which it skips some elements.
  loop,
  reduction,
  /// A chain of two fused passes with scratch between them, an array that is written and then read,
  /// and a result. `started` runs the same chain through `start`.
  chain,
  started,
  /// A loop in a region over "structs" that own arrays, and over a table that all calls share.
  region,
  /// The same with `nowait` at both ends.
  nowait,
  /// A loop between two updates.
  update,
  /// A loop that streams those structs through a window.
  structs,
  /// A loop that reads outside its window from half way on. It must not run in place.
  out_of_bounds,
};

inline constexpr std::array valid_operations{
    Operation::loop,   Operation::reduction, Operation::chain,  Operation::started,
    Operation::region, Operation::nowait,    Operation::update, Operation::structs};

std::string name_of(Operation operation);
std::ostream& operator<<(std::ostream& out, Operation operation);

/// Runs an operation on new data of `size` elements. Any thread may call it.
CallOutcome attempt(Operation operation, const detail::ExecutorContext& executor, Index size);
/// `Operation::loop`, called without an executor.
CallOutcome attempt_without_executor(Index size);

/// An executor on a new instance of the default space.
detail::ExecutorContext new_executor(Options options);

/// The blocks in the table of the executor's device.
std::size_t present_blocks(const detail::ExecutorContext& executor);

/// Fences, reads the statistics, the report and the trace, and frees the caches.
void fence_and_query(const detail::ExecutorContext& executor);

}  // namespace millrace::test
