#pragma once

#include <span>
#include <vector>

#include "solvers/grid/layers.hpp"

namespace millrace::detail::grid {

/// The windows of an update, and what they stand for in its kernels.
class Windows {
 public:
  /// When the indices that an update gives them are checked, beside the check of the input.
  enum class Checks : std::uint8_t {
    never,
    /// Before the first sweep, as they do not depend on the field.
    once,
    /// The same for one layer at a time, which shows that they keep near it however slabs are cut.
    once_by_layer,
    each_sweep,
  };

  /// \throws ArgumentError if one is unbound, or overlaps the field.
  Windows(Kernels& kernels, const Storage& field, const Part& part, const Kind& kind,
          const GridOptions& options);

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

  /// Decides how a call checks their indices. With `cuts`, it holds only some layers of the grid.
  void choose_checks(bool cuts);
  [[nodiscard]] Checks checks() const { return checks_; }

  /// Kernels report strays in so many bytes, which the host can reach too.
  [[nodiscard]] Index alarm_bytes() const;
  /// Starts a call.
  void reset(std::byte* alarms);
  void place(std::size_t w, const StridedArray& whole);
  /// `layers` must outlast the call, and may slide. Around a period they include the borders.
  void place(std::size_t w, const Layers& layers);
  /// Points the kernels at them, for a pass over `layers`. These have the grid's own numbers, and
  /// lie `turn` periods from there. A checked pass notes any index that they do not account for.
  void bind(IntInterval layers, int turn = 0);
  /// The same for a probe.
  void bind_for(Probe probe, IntInterval layers);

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
  /// Lets each window that is cut reach only the layers `read`.
  void confine(std::vector<Binding>& all, IntInterval read) const;
  void apply(std::span<const Binding> all, int* strayed);
  /// Each set of alarms has so many bytes.
  [[nodiscard]] Index set_bytes() const;
  [[nodiscard]] Fault* fault(std::size_t w, bool is_read = true) const;
  [[nodiscard]] int* strayed(bool is_read = true) const;

  Kernels* kernels_;
  const Storage* field_;
  const Part* part_;
  Kind kind_;
  std::vector<Use> uses_;
  std::vector<bool> follows_;
  std::vector<Place> places_;
  std::vector<Companion> companions_;
  /// Those of a call that cuts no window, and of this call.
  Checks whole_checks_ = Checks::never;
  Checks checks_ = Checks::never;
  /// A fault and a dummy element for each window, and then the flag of `Point`. A second set, which
  /// nobody reads, is for calls of the update on values that no sweep gives it.
  std::byte* alarms_ = nullptr;
  Index fault_stride_ = 0;
};

}  // namespace millrace::detail::grid
