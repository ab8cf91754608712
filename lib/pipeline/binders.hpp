#pragma once

/// \file
/// The things that a loop does with the windows in its body.

#include <millrace/pipeline/detail/loop.hpp>
#include <span>
#include <vector>

namespace millrace::detail {

/// Decides whether a loop must stream. It allocates nothing, as every launch pays for it.
class Survey final : public Binder {
 public:
  /// `executor` is null for the default options.
  Survey(const Loop& loop, const Context* executor)
      : loop_(&loop),
        stages_on_host_(loop.kind().on_host && executor != nullptr &&
                        executor->options.staging == Staging::always) {}

  /// For a loop that is about to run.
  const Binding* visit(const Use& use) override;
  /// For a use that the loop's `only` has had its say on.
  /// \throws ArgumentError if the window does not suit the loop.
  void note(const Use& use);

  [[nodiscard]] bool found_any() const { return found_any_; }
  [[nodiscard]] bool must_stream() const { return must_stream_; }
  /// Whether the device's table may have some of the data, or must get it.
  [[nodiscard]] bool must_lodge() const { return must_lodge_; }
  /// Whether all offsets into the arrays fit in an int.
  [[nodiscard]] bool all_narrow() const { return all_narrow_; }

 private:
  const Loop* loop_;
  bool stages_on_host_;
  bool found_any_ = false;
  bool must_stream_ = false;
  bool must_lodge_ = false;
  bool all_narrow_ = true;
};

/// Lists the windows.
class Collector final : public Binder {
 public:
  explicit Collector(std::vector<Use>& uses) : uses_(&uses) {}
  const Binding* visit(const Use& use) override;
  void visit_unshared() override { met_unshared_ = true; }

  [[nodiscard]] bool met_unshared() const { return met_unshared_; }

 private:
  std::vector<Use>* uses_;
  bool met_unshared_ = false;
};

/// Leaves the windows as they are.
class Borrower final : public Binder {
 public:
  const Binding* visit(const Use& /*use*/) override { return nullptr; }
};

/// Points the windows at a chunk's buffers, or at the device's copies of their arrays.
class Rebinder final : public Binder {
 public:
  Rebinder(std::span<const Use> uses, std::span<const Binding> bindings)
      : uses_(uses), bindings_(bindings) {}
  const Binding* visit(const Use& use) override;

 private:
  std::span<const Use> uses_;
  std::span<const Binding> bindings_;
};

}  // namespace millrace::detail
