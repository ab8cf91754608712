// Maps whole arrays to the device for one call of a solver.
#include "solvers/residents.hpp"

#include <algorithm>
#include <millrace/core/detail/text.hpp>

#include "pipeline/footprint.hpp"
#include "runtime/table/table.hpp"

namespace millrace::detail {

void Residents::add(const Storage& storage, Direction direction) {
  if (context_.instance.on_host && storage.placement == Placement::device) {
    throw ArgumentError(named("array", storage.label) +
                        " is in device memory, but its solver runs on the host");
  }
  specs_.push_back(adopt(Declaration::make(storage, {}, {direction})));
  const StridedArray& array = storage.array;
  Stage& stage = stages_.emplace_back();
  stage.iterations = {.rank = std::max(array.rank, 1), .box = array.bounds()};
  stage.uses.push_back({.declaration = specs_.back().get(),
                        .direction = direction,
                        .rank = array.rank,
                        .element_bytes = static_cast<std::size_t>(array.element_bytes),
                        .alignment = storage.alignment,
                        .held = storage.placement == Placement::host});
}

void Residents::settle() {
  wait_for_chains();
  const auto is_pinned = [](const Stage& stage) { return stage.uses.front().held; };
  if (std::ranges::any_of(stages_, is_pinned)) {
    mapping_.emplace(context_, context_.instance, stages_, Purpose::run, Lodging::Only::held);
  }
}

void Residents::finish() {
  if (mapping_) mapping_->finish({});
}

bool is_on_host(const Context& context, const Storage& storage) {
  if (storage.placement != Placement::host) return false;
  if (!anything_mapped() || storage.array.bytes() == 0) return true;
  const SharedDeclaration declaration = adopt(Declaration::make(storage, {}, {}));
  return !is_present(context,
                     clause_for({.declaration = declaration.get()}, storage.array.bounds()));
}

}  // namespace millrace::detail
