// Binds an update's windows to their memory for each launch, and reports reads out of bounds.
#include "solvers/grid/stencil_windows.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <millrace/core/detail/text.hpp>
#include <millrace/core/error.hpp>

#include "core/arithmetic.hpp"
#include "engine/access/window_visitors.hpp"

namespace millrace::detail::grid {
namespace {

bool has_shape_of(const StridedArray& array, const Storage& field) {
  return array.rank == field.array.rank && array.extents == field.array.extents;
}

bool moves_with_field(const WindowSpec& window, const Storage& field, int radius) {
  const auto is_near = [&](const Halo& halo) {
    return !halo.wraps && std::max(halo.below, halo.above) <= radius;
  };
  return has_shape_of(window.storage.array, field) && window.storage.nesting.type == nullptr &&
         window.access.dims.empty() && std::ranges::all_of(window.access.halo.list(), is_near);
}

/// Whether `diagnostic` calls a user's update on Points that no sweep gives it.
bool probes_update(Diagnostic diagnostic) {
  return diagnostic == Diagnostic::right_hand_side || diagnostic == Diagnostic::diagonal ||
         diagnostic == Diagnostic::scaled_residual ||
         diagnostic == Diagnostic::scaled_right_hand_side;
}

/// Rebinds an update's windows. Its Views are on loan, so their copies need no bookkeeping.
class UpdateBinder final : public WindowVisitor {
 public:
  UpdateBinder(std::span<const WindowUse> uses, std::span<const Binding> bindings)
      : windows_(uses, bindings) {}
  const Binding* visit(const WindowUse& use) override { return windows_.visit(use); }
  std::optional<ViewBinding> visit_view(const ViewUse& /*use*/) override { return ViewBinding{}; }

 private:
  WindowRebinder windows_;
};

}  // namespace

StencilWindows::StencilWindows(Kernels& kernels, const Storage& field, const Subdomain& subdomain,
                               const StencilInfo& info, const GridOptions& options)
    : kernels_(&kernels), field_(&field), subdomain_(&subdomain), info_(info) {
  WindowCollector collector(uses_);
  kernels.bind(collector, nullptr);
  views_ = collector.views();
  for (const WindowUse& use : uses_) {
    if (!use.is_bound()) throw ArgumentError("an update holds a window that stands for no array");
    if (may_overlap(use.spec->storage.array, field.array)) {
      throw ArgumentError(named("array", use.spec->label()) + " shares memory with " +
                          named("field", field.label) +
                          "; an update reads the field only through its Point");
    }
    is_local_.push_back(moves_with_field(*use.spec, field, info.radius));
    fault_stride_ = std::max(fault_stride_,
                             round_up(static_cast<Index>(sizeof(BoundsFault) + use.element_bytes),
                                      alignof(BoundsFault)));
  }
  places_.resize(uses_.size());
  if (uses_.empty() || info.built_in || !options.check_reads) return;
  // A rank also updates its halo, but its check of the indices does not cover those layers.
  const bool may_fall_short = options.ranks.size() > 1 && std::ranges::count(is_local_, false) > 0;
  whole_checks_ =
      !may_fall_short && kernels.has_fixed_indices() ? Checks::once : Checks::each_sweep;
}

void StencilWindows::choose_checks(bool cuts) {
  checks_ = whole_checks_;
  if (!cuts || checks_ != Checks::once || std::ranges::count(is_local_, true) == 0) return;
  // A launch for each thin layer would cost more than the checks of many sweeps.
  const Index layer_cells = subdomain_->grid.cells() / subdomain_->axis().extent;
  const bool is_wide = layer_cells >= (info_.host_kernels ? 256 : 16384);
  checks_ = is_wide ? Checks::once_by_layer : Checks::each_sweep;
}

Index StencilWindows::set_bytes() const {
  return (std::ssize(uses_) * fault_stride_) + Index{alignof(BoundsFault)};
}

BoundsFault* StencilWindows::fault(std::size_t w, bool is_read) const {
  return reinterpret_cast<BoundsFault*>(flags_ + (is_read ? 0 : set_bytes()) + (w * fault_stride_));
}

int* StencilWindows::shape_fault(bool is_read) const {
  return reinterpret_cast<int*>(fault(size(), is_read));
}

Index StencilWindows::fault_flag_bytes() const { return 2 * set_bytes(); }

void StencilWindows::reset(std::byte* flags) {
  flags_ = flags;
  std::memset(flags, 0, fault_flag_bytes());
}

void StencilWindows::place(std::size_t w, const StridedArray& whole) { places_[w] = {whole}; }

void StencilWindows::place(std::size_t w, const SlabView& layers) { places_[w] = {{}, &layers}; }

std::vector<Binding> StencilWindows::bindings(int periods) {
  std::vector<Binding> all;
  prefetched_.clear();
  for (std::size_t w = 0; w < size(); ++w) {
    StridedArray array = places_[w].whole;
    if (const SlabView* const layers = places_[w].layers) {
      const int extent = subdomain_->axis().extent;
      array = SlabView{layers->array, layers->dimension, layers->first - (periods * extent)}
                  .from_zero();
      array.extents[layers->dimension] = extent;
    }
    all.push_back(
        {.box = array.bounds(), .data = array.data, .strides = array.strides, .fault = fault(w)});
    if (!has_shape_of(storage(w).array, *field_)) continue;
    const PerAxis<Index> strides = subdomain_->strides_of(array, 1);
    if (strides.x != array.element_bytes) continue;
    prefetched_.push_back({reinterpret_cast<const char*>(array.data), strides});
  }
  return all;
}

void StencilWindows::confine(std::vector<Binding>& all, IntInterval read) const {
  const int d = subdomain_->dimension();
  const int extent = subdomain_->axis().extent;
  const bool looks_back = read.begin < 0;
  for (std::size_t w = 0; w < size(); ++w) {
    if (places_[w].layers == nullptr) continue;
    Binding& binding = all[w];
    binding.data = pointer_to(address_of(binding.data) + (read.begin * binding.strides[d]));
    binding.box[d] =
        looks_back ? Interval{extent + read.begin, extent} : Interval{read.begin, read.end};
    binding.wrapped[d] = looks_back ? read.end : 0;
  }
}

void StencilWindows::apply(std::span<const Binding> all, int* shape_fault) {
  UpdateBinder binder(uses_, all);
  kernels_->bind(binder, shape_fault);
}

void StencilWindows::bind(IntInterval layers, int periods) {
  std::vector<Binding> all = bindings(periods);
  if (checks_ == Checks::each_sweep) confine(all, layers.grown(subdomain_->radius()));
  apply(all, shape_fault());
}

bool StencilWindows::checks_input() const {
  // A built-in update stays within its windows. But only a checked access finds the other end of a
  // period among the layers of a slab.
  const auto is_slab = [](const auto& place) { return place.layers != nullptr; };
  return !info_.built_in || (info_.diagonal_varies && subdomain_->axis().wraps() &&
                             std::ranges::any_of(places_, is_slab));
}

void StencilWindows::bind_for(Diagnostic diagnostic, IntInterval layers) {
  const bool is_extrapolated = !info_.built_in && probes_update(diagnostic);
  const bool is_inspected = diagnostic == Diagnostic::input_errors && checks_input();
  if (!is_inspected && !is_extrapolated) return bind(layers);
  std::vector<Binding> all = bindings(0);
  IntInterval read = layers.grown(subdomain_->radius());
  // A built-in update compares the low border with the grid's other end, which lies before it in
  // the buffer.
  if (info_.built_in && subdomain_->axis().wraps() && read.begin == 0)
    read.begin = -2 * subdomain_->radius();
  confine(all, read);
  for (std::size_t w = 0; w < size(); ++w) all[w].fault = fault(w, !is_extrapolated);
  apply(all, shape_fault(!is_extrapolated));
}

int* StencilWindows::bind_for_sample(IntInterval layers) {
  // A sample may have cells of either colour, so its faults are ignored as those of an estimate.
  bind_for(Diagnostic::diagonal, layers);
  return shape_fault();
}

void StencilWindows::throw_if_out_of_bounds() const {
  const std::string update = "the update of " + named("field", field_->label);
  for (std::size_t w = 0; w < size(); ++w) {
    if (fault(w)->raised == 0) continue;
    throw AccessError(fmt::format(
        "{} read {} at ({}), {}", update, named("window", label(w)),
        fmt::join(std::span(fault(w)->index).first(uses_[w].rank), ", "),
        places_[w].layers == nullptr
            ? "outside the array"
            : "which is not at its cell or a neighbour; to keep the array whole, give its window "
              "`dims`"));
  }
  if (*shape_fault() == 0) return;
  if (*shape_fault() == SampleArgs::differs) {
    throw AccessError(
        update +
        " gave two results for one Point, so it reads the field in another way, as through a "
        "global View or pointer, or it has side effects; read the field only through the Point, or "
        "let the update capture the field's View by value");
  }
  throw AccessError(fmt::format(
      "{} read a neighbour outside its {} of radius {}; give its Point a larger radius{}", update,
      info_.is_box ? "box" : "star", info_.radius, info_.is_box ? "" : ", or Shape::box"));
}

}  // namespace millrace::detail::grid
