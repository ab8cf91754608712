#pragma once

/// \file
/// The engine's interface. It knows no user type; the loops are front ends to it.

#include <functional>
#include <millrace/pipeline/detail/binding.hpp>
#include <millrace/pipeline/plan.hpp>
#include <millrace/runtime/detail/context.hpp>
#include <millrace/runtime/token.hpp>
#include <span>
#include <string>
#include <vector>

namespace millrace::detail {

/// The indices that a loop visits.
struct Iterations {
  int rank = 1;
  Box box;
  /// Cuts at multiples of these keep the policy's tiles whole.
  Indices grain = {1, 1, 1, 1, 1, 1, 1, 1};
};

/// One launch of a stage.
struct Chunk {
  Box range;
  /// One for each use of the stage, in their order.
  std::span<const Binding> bindings;
  /// The stage's scratch memory on the device. It lasts from the first chunk to `finish`.
  std::byte* scratch = nullptr;
  bool first = false;
  bool last = false;
};

/// One loop of a job.
struct Stage {
  std::string label;
  Iterations iterations;
  /// Whoever makes the stage keeps these windows alive until the job has ended.
  std::vector<Use> uses;
  std::size_t scratch_bytes = 0;
  std::size_t scratch_alignment = 1;
  /// Launches a kernel on the job's instance.
  std::function<void(const Chunk&)> launch;
  /// Optional. Runs once the whole job has succeeded, with the scratch memory.
  std::function<void(std::byte*)> finish;
};

/// Stages that give what they would give one after another, though each chunk passes through all.
struct Job {
  Instance instance;
  std::vector<Stage> stages;
};

/// Drives a job on this thread, after those that were started on the executor before.
void run(const Context& context, const Job& job);

/// Hands a job to the executor's own thread, which drives its jobs in order.
[[nodiscard]] Token start(const Context& context, Job job);

[[nodiscard]] Plan plan(const Context& context, const Job& job);

/// Runs a loop that needs no streaming, for an executor that wants a timeline or progress.
/// `launch` gets parts of the box, cut along `cut`, or all of it if `cut` is negative.
void run_observed(const Context& context, const Instance& instance, const std::string& label,
                  const Iterations& iterations, int cut,
                  const std::function<void(const Box&)>& launch);

}  // namespace millrace::detail
