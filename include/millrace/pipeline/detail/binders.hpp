#pragma once

/// \file
/// The three things that a loop does with the windows in its body.

#include <millrace/pipeline/detail/binding.hpp>
#include <millrace/runtime/detail/instance.hpp>
#include <span>
#include <string>
#include <vector>

namespace millrace::detail {

/// Decides whether a loop must stream. It allocates nothing, as every launch pays for it.
class Survey final : public Binder {
 public:
  /// What the loop that holds the windows is like.
  struct Loop {
    int rank;
    bool on_host;
    bool always_stage;
  };

  Survey(const std::string& label, const Loop& loop) : label_(&label), loop_(loop) {}

  /// \throws ArgumentError if the window does not suit the loop.
  const Binding* visit(const Use& use) override;

  [[nodiscard]] bool found_any() const { return found_any_; }
  [[nodiscard]] bool must_stream() const { return must_stream_; }
  /// Whether the device's table may have some of the data, or must get it.
  [[nodiscard]] bool must_lodge() const { return must_lodge_; }
  /// Whether all offsets into the arrays fit in an int.
  [[nodiscard]] bool all_narrow() const { return all_narrow_; }

 private:
  const std::string* label_;
  Loop loop_;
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

 private:
  std::vector<Use>* uses_;
};

/// Points the windows at a chunk's buffers.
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
