#pragma once

/// \file
/// A loop as the engine sees it, with the types of its policy, body and results erased.

#include <millrace/pipeline/detail/held_addresses.hpp>
#include <millrace/pipeline/detail/selection.hpp>
#include <millrace/pipeline/plan.hpp>
#include <millrace/runtime/detail/context.hpp>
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
  /// A league has no offset, so each chunk launches all teams, and the others return at once.
  bool league = false;
};

/// The device memory in which a loop keeps its results from chunk to chunk.
struct Scratch {
  std::size_t bytes = 0;
  std::size_t alignment = 1;
};

/// What one thread has noted in a watched launch.
struct Watch {
  Strayed strayed = {};
  /// The tagged windows that some iteration did not assign to.
  Assigned skipped = {};
};

/// One launch of a loop that runs in chunks.
struct Portion {
  Box range;
  std::byte* scratch = nullptr;
  /// How many launches came before.
  Index number = 0;
  bool last = false;
  /// If it has one for each thread, a launch may note stray indices there, and not stop them.
  std::span<Watch> watches;
  /// The tags of all its windows.
  Assigned tags = {};
  /// The indices within `watch_margin` of an edge of any window, in order.
  std::span<const Interval> edges;
};

class Loop {
 public:
  /// What its types tell.
  struct Kind {
    int rank;
    bool on_host;
    bool may_hold_windows;
    /// The index along which parts of it can run as separate Kokkos calls, or -1.
    int splits;
    /// Whether it has a result, which is complete only with its last chunk.
    bool has_result;
    /// Whether its body has a `final`, which a GPU runs even without iterations.
    bool has_final;
    /// Whether its body is a host function that is called for each chunk.
    bool is_callback;
  };

  /// `label` and `selection` must outlive it. Without a selection it uses all its windows.
  Loop(const std::string& label, const Selection* selection, const Kind& kind)
      : label_(&label), selection_(selection), kind_(kind) {}
  Loop(const Loop&) = delete;
  Loop& operator=(const Loop&) = delete;
  virtual ~Loop() = default;

  [[nodiscard]] const std::string& label() const { return *label_; }
  [[nodiscard]] const Kind& kind() const { return kind_; }
  /// What a window in its body is to it.
  [[nodiscard]] Use selected(const Use& use) const {
    return selection_ != nullptr ? selection_->apply(use) : use;
  }

  [[nodiscard]] virtual Iterations iterations() const = 0;
  [[nodiscard]] virtual Instance instance() const = 0;
  [[nodiscard]] virtual bool runs_on(const Instance& instance) const = 0;
  /// The addresses that its results go to.
  [[nodiscard]] virtual std::vector<StridedArray> destinations() const = 0;

  /// Shows the windows in its body to `binder`.
  virtual void show(Binder& binder) const = 0;
  /// What its body holds besides windows that may lead to memory.
  [[nodiscard]] virtual Addresses addresses(OwnMemory own) const = 0;
  /// The Kokkos call, over `part` if that is set.
  virtual void call(const Box* part) const = 0;
  /// The same without checks, for windows that `binder` leaves standing for whole arrays.
  /// If `narrow`, all their offsets fit in an int.
  virtual void run_in_place(Binder& binder, const Box* part, bool narrow) const = 0;

  [[nodiscard]] virtual Scratch scratch() const = 0;
  /// Launches one chunk, with checks, on what `binder` points its windows at.
  virtual void launch(Binder& binder, const Portion& portion) const = 0;
  /// Hands over the results, once all chunks have succeeded.
  virtual void deliver(std::byte* scratch) const = 0;

 private:
  const std::string* label_;
  const Selection* selection_;
  Kind kind_;
};

/// Runs a loop as its windows demand. `executor` is null for the default options.
void run(const Context* executor, const Loop& loop);

[[nodiscard]] Plan plan(const Context& executor, const Loop& loop);

/// What the iterations of `range` touch through a window in the body of `loop`.
/// \throws ArgumentError if that is not one box.
[[nodiscard]] Box touched_by(const Loop& loop, const Use& use, const Box& range);

}  // namespace millrace::detail
