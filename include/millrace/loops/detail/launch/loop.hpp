#pragma once

/// \file
/// `Loop`, through which the compiled engine runs a loop without knowing the types of its policy,
/// body and results.

#include <memory>
#include <millrace/loops/detail/window/captured_addresses.hpp>
#include <millrace/loops/detail/window/selection.hpp>
#include <millrace/loops/plan.hpp>
#include <millrace/runtime/detail/executor_context.hpp>
#include <span>
#include <string>
#include <vector>

namespace millrace::detail {

/// The indices that a loop visits.
struct Iterations {
  int rank = 1;
  Box box;
  /// Splitting the range at multiples of these lengths keeps the policy's tiles whole.
  Indices grain = {1, 1, 1, 1, 1, 1, 1, 1};
  /// Whether the policy is a TeamPolicy. A league always starts at rank 0, so each chunk launches
  /// all teams, and those outside the chunk return at once.
  bool league = false;
  /// A TeamPolicy's `team_size()`, from which a body may compute its indices.
  int team_size = 0;
};

/// The size and alignment of the device memory in which a reduction or a scan keeps its values from
/// one chunk to the next.
struct ReductionStorage {
  std::size_t bytes = 0;
  std::size_t alignment = 1;
};

/// What one thread has found in a launch with deferred bounds checks.
struct DeferredCheckResult {
  OutOfBoundsFlag out_of_bounds = {};
  /// The tagged windows that some iteration did not assign to.
  AssignedWindows unassigned = {};
};

/// The arguments for launching one chunk of a loop.
struct ChunkLaunch {
  Box range;
  /// The memory that `Loop::reduction_storage` asked for.
  std::byte* storage = nullptr;
  /// The number of this loop's chunks that were launched before.
  Index number = 0;
  bool last = false;
  /// Either empty, or one entry for each thread. In the second case the launch may defer its bounds
  /// checks and report their results here.
  std::span<DeferredCheckResult> check_results;
  /// The tags of all the loop's windows.
  AssignedWindows tags = {};
  /// The sorted intervals of indices that are within `edge_margin` of an edge of any window.
  std::span<const Interval> edges;
  /// Whether the launch may use `Indexing::fused`.
  bool is_fused = false;
  /// Whether it may use `Indexing::branch_free`.
  bool is_branch_free = false;
};

/// Which kernel a body's arrays allow.
enum class OffsetWidth : std::uint8_t {
  /// All offsets fit in an `int`.
  narrow,
  /// Those of its millrace Views fit in 32 bits without a sign, as `Indexing::fused` needs.
  fused,
  wide,
};

/// A parallel for, a reduction, a scan or a callback. `TypedLoop` implements it for the user's
/// types.
class Loop {
 public:
  /// The properties of a loop that follow from its types.
  struct Kind {
    int rank;
    bool on_host;
    bool may_hold_windows;
    /// The loop index along which the range can be split into independent Kokkos calls, or -1.
    int split_index;
    /// Whether the loop has a result, which is complete only after its last chunk.
    bool has_result;
    /// Whether the body has a `final`, which a GPU runs even if the range is empty.
    bool has_final;
    /// Whether the body is a host function that is called for each chunk.
    bool is_callback;
    /// Whether it is a parallel for or a reduction.
    bool may_fuse;
  };

  /// `label` and `selection` must outlive the loop. If `selection` is null, the loop uses all
  /// windows in its body.
  Loop(const std::string& label, const Selection* selection, const Kind& kind)
      : label_(&label), selection_(selection), kind_(kind) {}
  Loop(const Loop&) = delete;
  Loop& operator=(const Loop&) = delete;
  virtual ~Loop() = default;

  [[nodiscard]] const std::string& label() const { return *label_; }
  [[nodiscard]] const Kind& kind() const { return kind_; }
  /// Applies the loop's `only` clause, if it has one, to a window in its body.
  [[nodiscard]] WindowUse selected(const WindowUse& use) const {
    return selection_ != nullptr ? selection_->apply(use) : use;
  }

  [[nodiscard]] virtual Iterations iterations() const = 0;
  [[nodiscard]] virtual AnyExecutionSpace instance() const = 0;
  [[nodiscard]] virtual bool runs_on(const AnyExecutionSpace& instance) const = 0;
  /// The memory that the loop's results are written to.
  [[nodiscard]] virtual std::vector<StridedArray> destinations() const = 0;

  /// A loop that owns copies of this one's label, policy and body, so that it can run later. It is
  /// null unless this is a parallel for. It has no `only`.
  [[nodiscard]] virtual std::shared_ptr<const Loop> owning_copy() const = 0;

  /// Passes each window in the body to `visitor`.
  virtual void visit_windows(WindowVisitor& visitor) const = 0;
  /// The values that the body captures outside windows and that may be addresses.
  [[nodiscard]] virtual Addresses addresses(OwnMemory own) const = 0;
  /// Makes the plain Kokkos call, over `part` or, if that is null, over the whole range.
  virtual void call(const Box* part) const = 0;
  /// Like `call`, but without bounds checks. `visitor` must leave each window referring to a whole
  /// array.
  virtual void run_in_place(WindowVisitor& visitor, const Box* part, OffsetWidth width) const = 0;

  [[nodiscard]] virtual ReductionStorage reduction_storage() const = 0;
  /// Launches one chunk, with bounds checks, on the buffers that `visitor` points the windows at.
  virtual void launch(WindowVisitor& visitor, const ChunkLaunch& chunk) const = 0;
  /// Copies the results from `storage` to the user's variables, once all chunks have succeeded.
  virtual void deliver(std::byte* storage) const = 0;

 private:
  const std::string* label_;
  const Selection* selection_;
  Kind kind_;
};

/// A pointer to `loop` that calls `destroy(owner)` with its last copy. It is no template, since
/// each type of `std::shared_ptr` takes long to compile.
[[nodiscard]] std::shared_ptr<const Loop> shared_loop(const Loop& loop, const void* owner,
                                                      void (*destroy)(const void*));

/// Runs a loop, streamed or in place as its windows require. A null `executor` means the default
/// options.
void run(const ExecutorContext* executor, const Loop& loop);

/// Returns how `run` would run the loop.
[[nodiscard]] Plan plan(const ExecutorContext& executor, const Loop& loop);

/// The indices that the iterations in `range` touch through a window in the body of `loop`.
/// \throws ArgumentError if they do not form a single box.
[[nodiscard]] Box touched_by(const Loop& loop, const WindowUse& use, const Box& range);

}  // namespace millrace::detail
