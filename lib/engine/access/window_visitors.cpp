// The visitors that check, list and rebind the windows in a loop's body.
#include "engine/access/window_visitors.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <millrace/core/detail/text.hpp>
#include <millrace/core/error.hpp>
#include <utility>

#include "engine/access/stage.hpp"
#include "mapping/table/present_table.hpp"

namespace millrace::detail {

OffsetWidth offset_width_of(std::span<const ViewUse> views) {
  Index span = 0;
  for (const ViewUse& view : views)
    span = std::max(span, view.addresses.size() / view.element_bytes);
  if (std::in_range<int>(span)) return OffsetWidth::narrow;
  return std::in_range<std::uint32_t>(span + 1) ? OffsetWidth::fused : OffsetWidth::wide;
}

const Binding* PlacementCheck::visit(const WindowUse& use) {
  const WindowUse selected = loop_->selected(use);
  add(selected);
  modify_dual_view(selected);
  return nullptr;
}

std::optional<ViewBinding> PlacementCheck::visit_view(const ViewUse& use) {
  found_any_ = true;
  needs_mapping_ = needs_mapping_ || (loop_->kind().has_result && anything_mapped());
  offset_width_ = std::max(offset_width_, offset_width_of({&use, 1}));
  any_view_ = use;
  return std::nullopt;
}

void PlacementCheck::add(const WindowUse& use) {
  const Loop::Kind& kind = loop_->kind();
  found_any_ = true;
  needs_mapping_ = needs_mapping_ || (kind.has_result && anything_mapped());
  if (use.spec != nullptr && !use.spec->narrow)
    offset_width_ = std::max(offset_width_, OffsetWidth::fused);
  // A window without an array does not count, except that `Staging::always` must report its use.
  if (!use.is_bound()) {
    must_stream_ = must_stream_ || stages_on_host_;
    return;
  }
  const WindowSpec& spec = *use.spec;
  const Placement placement = spec.storage.placement;
  if (spec.loop_rank > kind.rank) {
    throw ArgumentError(fmt::format("{} follows loop index {}, but {} has rank {}",
                                    named("window", spec.label()), spec.loop_rank - 1,
                                    named("loop", loop_->label()), kind.rank));
  }
  if (kind.on_host && placement == Placement::device) {
    throw ArgumentError(fmt::format("{} is in device memory, but {} runs on the host",
                                    named("window", spec.label()), named("loop", loop_->label())));
  }
  if (placement == Placement::mapped || placement == Placement::device) return;
  // Structs in managed memory are streamed too, because they may point at host memory.
  const Nesting& nesting = spec.storage.nesting;
  const bool nested = nesting.type != nullptr;
  const bool needs_copy =
      !use.aliased && (kind.on_host ? stages_on_host_ : placement == Placement::host || nested);
  must_stream_ = must_stream_ || needs_copy;
  needs_mapping_ = needs_mapping_ || anything_mapped() || (nesting.mapped_whole && needs_copy) ||
                   (nested && nesting.type->needs_conversion());
}

const Binding* WindowCollector::visit(const WindowUse& use) {
  if (std::ranges::find(*uses_, use) == uses_->end()) uses_->push_back(use);
  return nullptr;
}

std::optional<ViewBinding> WindowCollector::visit_view(const ViewUse& use) {
  view_order_.push_back(static_cast<int>(std::ranges::find(views_, use) - views_.begin()));
  if (view_order_.back() == std::ssize(views_)) views_.push_back(use);
  return std::nullopt;
}

std::optional<ViewBinding> NonOwningCopy::visit_view(const ViewUse& use) {
  // A callback may wait for other threads, so each of its own launches takes the lock instead.
  if (is_callback_) return std::nullopt;
  const ViewMemory& memory = *use.allocation->memory;
  if (!hold_) {
    memory.heap().memory().review_if_due();
    hold_ = std::shared_lock(runtime().page_lock);
  }
  if (memory.range().has_discarded()) memory.range().revive(use.addresses);
  return ViewBinding{};
}

const Binding* WindowRebinder::visit(const WindowUse& use) {
  const auto found = std::ranges::find(uses_, use);
  if (found == uses_.end()) {
    throw ArgumentError(
        "copies of a loop's body hold different windows; it must not make or "
        "change windows when it is copied, or while the loop runs");
  }
  return &bindings_[found - uses_.begin()];
}

}  // namespace millrace::detail
