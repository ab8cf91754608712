#pragma once

#include <span>
#include <vector>

#include "solvers/grid/layers.hpp"

namespace millrace::detail::grid {

/// The windows of an update, and what they stand for in its kernels.
class Windows {
 public:
  /// \throws ArgumentError if one is unbound, or overlaps the field.
  Windows(Kernels& kernels, const Storage& field, const Part& part, const Kind& kind);

  [[nodiscard]] std::size_t size() const { return uses_.size(); }
  [[nodiscard]] const Storage& storage(std::size_t w) const {
    return uses_[w].declaration->storage;
  }
  [[nodiscard]] const std::string& label(std::size_t w) const {
    return uses_[w].declaration->label();
  }
  /// Whether a cell reads it only at its own indices and its neighbours', so that it can be cut
  /// with the field.
  [[nodiscard]] bool follows(std::size_t w) const { return follows_[w]; }

  /// Kernels report strays in so many bytes, which the host can reach too.
  [[nodiscard]] Index alarm_bytes() const;
  /// Starts a call.
  void reset(std::byte* alarms);
  void place(std::size_t w, const StridedArray& whole);
  /// `layers` must outlast the call, and may slide. Around a period they include the borders.
  void place(std::size_t w, const Layers& layers);
  /// Points the kernels at them, for layers that lie `turn` periods from the grid's own.
  void bind(int turn = 0);
  /// The same for `Kernels::inspect`, which then notes any index that `layers` do not account for.
  void bind_for_inspection(Span layers);

  /// Those that tiles prefetch, as they are bound.
  [[nodiscard]] std::span<const Companion> companions() const { return companions_; }

  /// Fence first.
  /// \throws AccessError if the update has read where it must not since `reset`.
  void refuse_strays() const;

 private:
  struct Place {
    StridedArray whole;
    const Layers* layers = nullptr;
  };

  [[nodiscard]] std::vector<Binding> bindings(int turn);
  [[nodiscard]] Fault* fault(std::size_t w) const;
  [[nodiscard]] int* strayed() const;

  Kernels* kernels_;
  const Storage* field_;
  const Part* part_;
  Kind kind_;
  std::vector<Use> uses_;
  std::vector<bool> follows_;
  std::vector<Place> places_;
  std::vector<Companion> companions_;
  /// A fault and a dummy element for each window, and then the flag of `Point`.
  std::byte* alarms_ = nullptr;
  Index fault_stride_ = 0;
};

}  // namespace millrace::detail::grid
