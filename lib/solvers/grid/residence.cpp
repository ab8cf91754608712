#include "solvers/grid/residence.hpp"

#include <algorithm>

#include "core/text.hpp"
#include "pipeline/binders.hpp"

namespace millrace::detail::grid {

Residence::Residence(const Context& context, const Storage& field, Kernels& kernels) {
  std::vector<Use> uses;
  Collector collector(uses);
  kernels.bind(collector);

  add(context, field, Direction::tofrom);
  for (const Use& use : uses) {
    if (!use.is_bound()) throw ArgumentError("an update holds a window that stands for no array");
    const Storage& storage = use.declaration->storage;
    if (may_overlap(storage.array, field.array)) {
      throw ArgumentError(named("array", use.declaration->label()) + " shares memory with " +
                          named("field", field.label) +
                          "; an update reads the field only through its Point");
    }
    add(context, storage, Direction::to);
  }
  wait_for_chains();
  const auto is_held = [](const Stage& stage) { return stage.uses.front().held; };
  if (std::ranges::any_of(stages_, is_held)) {
    lodging_.emplace(context, context.instance, stages_, Purpose::run, Lodging::Only::held);
  }

  std::vector<Binding> bindings(uses.size());
  for (std::size_t u = 0; u < uses.size(); ++u) {
    bindings[u].declaration = stages_[u + 1].uses.front().declaration;
  }
  Rebinder rebinder(uses, bindings);
  kernels.bind(rebinder);
}

void Residence::add(const Context& context, const Storage& storage, Direction direction) {
  if (context.instance.on_host && storage.placement == Placement::device) {
    throw ArgumentError(named("array", storage.label) +
                        " is in device memory, but its solver runs on the host");
  }
  declarations_.push_back(adopt(Declaration::make(storage, {}, {direction})));
  const StridedArray& array = storage.array;
  Stage& stage = stages_.emplace_back();
  stage.iterations = {.rank = std::max(array.rank, 1), .box = array.bounds()};
  stage.uses.push_back({.declaration = declarations_.back().get(),
                        .direction = direction,
                        .rank = array.rank,
                        .element_bytes = static_cast<std::size_t>(array.element_bytes),
                        .alignment = storage.alignment,
                        .held = storage.placement == Placement::host});
}

std::vector<StridedArray> Residence::companions() const {
  std::vector<StridedArray> arrays;
  for (std::size_t number = 1; number < stages_.size(); ++number) {
    if (array_of(number).extents == field().extents) arrays.push_back(array_of(number));
  }
  return arrays;
}

void Residence::finish() {
  if (lodging_) lodging_->finish({});
}

}  // namespace millrace::detail::grid
