// Maps whole arrays to the device for one call of a solver.
#include "solvers/device_copies.hpp"

#include <algorithm>
#include <millrace/core/detail/text.hpp>

#include "engine/access/window_clauses.hpp"
#include "engine/plan/planner.hpp"
#include "mapping/table/present_table.hpp"
#include "runtime/executor_state.hpp"

namespace millrace::detail {
namespace {

/// The owner of a millrace View's storage is its loan, which has no View's type.
bool is_on_loan(const Storage& storage) { return storage.owner && storage.owner_type == nullptr; }

}  // namespace

void DeviceCopies::add(const Storage& storage, Direction direction) {
  if (context_.instance.on_host && storage.placement == Placement::device) {
    throw ArgumentError(named("array", storage.label) +
                        " is in device memory, but its solver runs on the host");
  }
  specs_.push_back(adopt(WindowSpec::make(storage, {}, {direction})));
  const StridedArray& array = storage.array;
  const bool is_used_in_place = storage.placement != Placement::host ||
                                (is_on_loan(storage) && is_on_host(context_, storage));
  Stage& stage = stages_.emplace_back();
  stage.iterations = {.rank = std::max(array.rank, 1), .box = array.bounds()};
  stage.uses.push_back({.spec = specs_.back().get(),
                        .direction = direction,
                        .rank = array.rank,
                        .element_bytes = static_cast<std::size_t>(array.element_bytes),
                        .alignment = storage.alignment,
                        .kept_on_device = !is_used_in_place});
}

void DeviceCopies::upload() {
  wait_for_chains();
  const auto is_pinned = [](const Stage& stage) { return stage.uses.front().kept_on_device; };
  if (std::ranges::any_of(stages_, is_pinned)) {
    mapping_.emplace(context_, context_.instance, stages_, RunMode::execute,
                     ScopedMapping::Windows::kept_on_device);
  }
}

void DeviceCopies::finish() {
  if (mapping_) mapping_->finish({});
}

bool is_on_host(const ExecutorContext& context, const Storage& storage) {
  if (storage.placement != Placement::host) return false;
  if (!anything_mapped() || storage.array.bytes() == 0) return true;
  const SharedWindowSpec spec = adopt(WindowSpec::make(storage, {}, {}));
  return !is_present(context, window_clause({.spec = spec.get()}, storage.array.bounds()));
}

bool needs_device_copy(const ExecutorContext& context, const Storage& storage) {
  return !is_on_loan(storage) && is_on_host(context, storage);
}

DeviceRoom device_room(const ExecutorContext& context) {
  const std::shared_ptr<Device> device = context.state->device(context.instance);
  DeviceMemory& memory = device->memory();
  std::ignore = memory.spare_bytes();  // It brings the default budget up to date.
  DeviceRoom room{memory.budget(), memory.budget(), memory.has_own_budget()};
  if (context.options.memory_limit != 0) {
    room.limit = limit_for(
        0, context.options,
        {.memory_bytes = static_cast<std::size_t>(room.budget), .is_budget = room.is_budget});
  }
  return room;
}

}  // namespace millrace::detail
