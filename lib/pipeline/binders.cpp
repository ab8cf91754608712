#include "pipeline/binders.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <millrace/core/detail/text.hpp>
#include <millrace/core/error.hpp>

#include "pipeline/stage.hpp"
#include "runtime/table/table.hpp"

namespace millrace::detail {

const Binding* Survey::visit(const Use& use) {
  const Use selected = loop_->selected(use);
  note(selected);
  mark_dual_view(selected);
  return nullptr;
}

void Survey::note(const Use& use) {
  const Loop::Kind& kind = loop_->kind();
  found_any_ = true;
  must_lodge_ = must_lodge_ || (kind.has_result && anything_mapped());
  all_narrow_ = all_narrow_ && (use.declaration == nullptr || use.declaration->narrow);
  // An unbound window has no say, except that staging promises to report its use.
  if (!use.is_bound()) {
    must_stream_ = must_stream_ || stages_on_host_;
    return;
  }
  const Declaration& declaration = *use.declaration;
  const Placement placement = declaration.storage.placement;
  if (declaration.loop_rank > kind.rank) {
    throw ArgumentError(fmt::format("{} follows loop index {}, but {} has rank {}",
                                    named("window", declaration.label()), declaration.loop_rank - 1,
                                    named("loop", loop_->label()), kind.rank));
  }
  if (kind.on_host && placement == Placement::device) {
    throw ArgumentError(fmt::format("{} is in device memory, but {} runs on the host",
                                    named("window", declaration.label()),
                                    named("loop", loop_->label())));
  }
  if (placement == Placement::mapped || placement == Placement::device) return;
  // Managed memory may hold structs that point at the host's.
  const Nesting& nesting = declaration.storage.nesting;
  const bool nested = nesting.type != nullptr;
  const bool is_far =
      !use.aliased && (kind.on_host ? stages_on_host_ : placement == Placement::host || nested);
  must_stream_ = must_stream_ || is_far;
  must_lodge_ = must_lodge_ || anything_mapped() || (nesting.held && is_far) ||
                (nested && nesting.type->converts());
}

const Binding* Collector::visit(const Use& use) {
  if (std::ranges::find(*uses_, use) == uses_->end()) uses_->push_back(use);
  return nullptr;
}

const Binding* Rebinder::visit(const Use& use) {
  const auto found = std::ranges::find(uses_, use);
  if (found == uses_.end()) {
    throw ArgumentError(
        "copies of a loop's body hold different windows; it must not make or "
        "change windows when it is copied, or while the loop runs");
  }
  return &bindings_[found - uses_.begin()];
}

}  // namespace millrace::detail
