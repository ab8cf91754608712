// One run of one call form: its arrays, its executor, and its outcome.
#pragma once

#include <deque>
#include <millrace/millrace.hpp>
#include <optional>
#include <vector>

namespace millrace::test::forms {

using Space = Kokkos::DefaultExecutionSpace;
/// Integers, so that every order of evaluation gives the same values.
using Number = Index;
using Numbers = std::vector<Number>;

/// An identity for a maximum, for a tagged `init` to set. It is far below zero, unless this Kokkos
/// ignores such an `init` and starts from zero, as 5.2.2 does.
Number tagged_identity();

struct Setting {
  /// Whether the loops are Kokkos's own.
  bool is_oracle = false;
  /// Whether the arrays are where the kernels run, and not in ordinary host memory.
  bool resident = false;
  /// Without options, the loops get no executor.
  std::optional<Options> options = std::nullopt;
};

struct Outcome {
  /// The results that were passed to `note`, and then each array.
  std::vector<Numbers> values;
  /// One for each loop that had an executor.
  std::vector<Statistics> loops;
};

class Trial {
 public:
  Trial(const Setting& setting, int size);

  /// The form's outermost extent.
  [[nodiscard]] int size() const { return size_; }
  [[nodiscard]] bool is_oracle() const { return is_oracle_; }

  /// Adds a result to the outcome.
  void note(Number result) { notes_.push_back(result); }
  /// An array that is a managed device View in every setting. It is part of the outcome.
  Kokkos::View<Number*> device_view(Index count);

  [[nodiscard]] Outcome finish();

 protected:
  /// Numbers from -50 to 50, which differ from array to array but not from trial to trial.
  [[nodiscard]] Numbers arbitrary(Index count) const;
  /// Keeps an array where the setting says, as part of the outcome.
  Number* keep(Numbers values);
  [[nodiscard]] bool resident() const { return resident_; }

  /// Calls `loop` with the executor, or with nothing.
  template <class Loop>
  void run(const Loop& loop) {
    if (!executor_) return loop();
    executor_->reset_statistics();
    loop(*executor_);
    loops_.push_back(executor_->statistics());
  }

 private:
  struct Array {
    Numbers host;
    /// If this View is allocated, it has the current values, and `host` does not.
    Kokkos::View<Number*> device;
  };
  Array& add(Numbers values, bool on_device);

  int size_;
  bool is_oracle_;
  bool resident_;
  std::optional<Executor> executor_;
  std::deque<Array> arrays_;
  Numbers notes_;
  std::vector<Statistics> loops_;
};

}  // namespace millrace::test::forms
