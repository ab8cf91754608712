// The windows that a stencil's update has captured, such as its arrays of coefficients.
#pragma once

#include <span>
#include <vector>

#include "solvers/grid/slab_view.hpp"

namespace millrace::detail::grid {

/// Tracks where each window's array lies during a call, and how its indices are checked.
class StencilWindows {
 public:
  /// When the update's indices into windows are checked, apart from the check of the input.
  enum class Checks : std::uint8_t {
    never,
    /// Before the first sweep, which suffices if the indices do not depend on the field.
    once,
    /// The same, but one layer at a time, which proves the indices valid however slabs are cut.
    once_by_layer,
    each_sweep,
  };

  /// \throws ArgumentError if a window is unbound, or overlaps the field.
  StencilWindows(Kernels& kernels, const Storage& field, const Subdomain& subdomain,
                 const StencilInfo& info, const GridOptions& options);

  [[nodiscard]] std::size_t size() const { return uses_.size(); }
  [[nodiscard]] const Storage& storage(std::size_t w) const { return uses_[w].spec->storage; }
  [[nodiscard]] const std::string& label(std::size_t w) const { return uses_[w].spec->label(); }
  /// Whether a cell reads window `w` only at its own indices and its neighbours'. Such a window can
  /// be split with the field.
  [[nodiscard]] bool is_local(std::size_t w) const { return is_local_[w]; }

  /// The millrace Views that the update holds.
  [[nodiscard]] const std::vector<ViewUse>& views() const { return views_; }

  /// Decides how a call checks indices. `cuts` says that its buffers hold only some of the layers.
  void choose_checks(bool cuts);
  [[nodiscard]] Checks checks() const { return checks_; }

  /// The size of the flags in which kernels report reads out of bounds.
  [[nodiscard]] Index fault_flag_bytes() const;
  /// Clears `flags`, which both kernels and the host can access, and uses them for the next call.
  void reset(std::byte* flags);
  void place(std::size_t w, const StridedArray& whole);
  /// The array that was placed whole.
  [[nodiscard]] const StridedArray& placed(std::size_t w) const { return places_[w].whole; }
  /// `layers` must outlast the call, and may slide. At a periodic seam they include the borders.
  void place(std::size_t w, const SlabView& layers);
  /// Points the kernels at the windows, for a pass over `layers`. The buffers hold those layers
  /// `periods` periods away. A checked pass reports any index beyond the layers and their
  /// neighbours.
  void bind(IntInterval layers, int periods = 0);
  /// Does the same for the kernel that evaluates `diagnostic`.
  void bind_for(Diagnostic diagnostic, IntInterval layers);
  /// Does the same for `Kernels::sample`, and returns the flag for a result that differs.
  [[nodiscard]] int* bind_for_sample(IntInterval layers);
  /// Whether the search for bad input must check the indices of windows.
  [[nodiscard]] bool checks_input() const;

  /// The arrays that tiles should prefetch, as of the latest `bind`.
  [[nodiscard]] std::span<const PrefetchArray> prefetched() const { return prefetched_; }

  /// \throws AccessError if the update has read out of bounds since `reset`, or a sample has shown
  /// that it reads the field. Fence first.
  void throw_if_out_of_bounds() const;

 private:
  struct Place {
    StridedArray whole;
    const SlabView* layers = nullptr;
  };

  [[nodiscard]] std::vector<Binding> bindings(int periods);
  /// Restricts each split window to the layers `read`.
  void confine(std::vector<Binding>& all, IntInterval read) const;
  void apply(std::span<const Binding> all, int* shape_fault);
  /// The size of one set of flags.
  [[nodiscard]] Index set_bytes() const;
  [[nodiscard]] BoundsFault* fault(std::size_t w, bool is_read = true) const;
  [[nodiscard]] int* shape_fault(bool is_read = true) const;

  Kernels* kernels_;
  const Storage* field_;
  const Subdomain* subdomain_;
  StencilInfo info_;
  std::vector<WindowUse> uses_;
  std::vector<ViewUse> views_;
  std::vector<bool> is_local_;
  std::vector<Place> places_;
  std::vector<PrefetchArray> prefetched_;
  /// The checks of a call that splits no window, and those of the current call.
  Checks whole_checks_ = Checks::never;
  Checks checks_ = Checks::never;
  /// A fault record and a dummy element for each window, and then the flag of `Point`. A second
  /// set, which is never read, absorbs faults from calls of the update on values that no sweep
  /// gives it.
  std::byte* flags_ = nullptr;
  Index fault_stride_ = 0;
};

}  // namespace millrace::detail::grid
