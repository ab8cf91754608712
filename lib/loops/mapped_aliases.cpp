// Compares and exchanges the two copies of the mapped arrays that a body reaches on the host.
#include "loops/mapped_aliases.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <millrace/core/detail/text.hpp>

#include "engine/access/access_pattern.hpp"
#include "loops/plain_access.hpp"
#include "runtime/executor_state.hpp"

namespace millrace::detail {
namespace {

/// Whether the body of a loop on `gpu` may hold a pointer to a host object that leads to mapped
/// data. This test is much quicker than following the pointers.
bool may_hold_host_object(Device& gpu, const Addresses& held) {
  if (!gpu.table().may_have_accessible_data()) return false;
  return std::ranges::any_of(held, [&](const std::byte* address) {
    const MemoryKind kind =
        gpu.backend().memory_kind_of(bytes_at(pointer_to(address_of(address)), 1));
    return kind == MemoryKind::pinned ||
           (kind == MemoryKind::pageable && gpu.backend().can_access_pageable());
  });
}

bool is_mapped_alias(const WindowUse& use) {
  return use.aliased && use.spec->storage.placement == Placement::mapped;
}

}  // namespace

std::vector<Interval> reached_mapped_ranges(const ExecutorContext* executor, const Loop& loop,
                                            bool always_follows) {
  const bool on_host = loop.kind().on_host;
  if (loop.kind().is_callback ||
      (on_host && (executor == nullptr || executor->options.staging != Staging::always))) {
    return {};
  }
  const Addresses held = loop.addresses(OwnMemory::skip);
  const std::shared_ptr<Device> gpu = held.empty() ? nullptr : gpu_of(executor, loop);
  std::vector<Interval> ranges;
  if (on_host || (gpu && (always_follows || may_hold_host_object(*gpu, held))))
    ranges = reachable_from(gpu.get(), loop).ranges();
  for (const std::byte* address : held)
    ranges.push_back({address_of(address), address_of(address) + 1});
  std::erase_if(ranges, [](const Interval& range) {
    return !is_mapped_and_accessible(bytes_at(pointer_to(range.begin), range.size()));
  });
  return ranges;
}

MappedAliases::MappedAliases(const ExecutorContext& executor, Stage& stage,
                             const std::vector<Interval>* reached)
    : stage_(&stage) {
  const bool has_alias = std::ranges::any_of(stage.uses, is_mapped_alias);
  const std::vector<Interval> ranges =
      reached != nullptr ? *reached : reached_mapped_ranges(&executor, *stage.loop, has_alias);
  if (ranges.empty() && !has_alias) return;
  context_ = {
      .instance = stage.loop->instance(), .options = executor.options, .state = executor.state};
  // The stages of a twin's mapper run while the two copies are being made to agree.
  if (executor.state->device(context_.instance)->table().is_locked_by_this_thread()) return;
  held_ = stage.loop->addresses(OwnMemory::skip);
  MapOperation op(context_, Wait::yes);
  BlockMap& blocks = op.state().blocks;
  if (has_alias) move_windows_to_host(stage, blocks);
  for (Interval rest : ranges) {
    while (const MappedBlock* block = rest.empty() ? nullptr : blocks.find(rest).block) {
      add(*block, false);
      rest.begin = block->host.end;
    }
  }
  if (arrays_.empty()) return;
  executor.instance.fence();
  op.wait_for_earlier_work();
  try {
    fetch_device_values(op);
  } catch (...) {
    restore_host_values();
    throw;
  }
}

MappedAliases::~MappedAliases() { restore_host_values(); }

void MappedAliases::restore_host_values() {
  for (Array& array : arrays_) {
    if (!array.saved.empty()) unpack_values(array.host, array.saved);
  }
}

void MappedAliases::fetch_device_values(MapOperation& op) {
  for (Array& array : arrays_) array.before = packed_values(array.host);
  for (Array& array : arrays_) {
    MappedBlock& block = *op.state().blocks.find(array.host).block;
    if (array.is_under_window) {
      Values values = op.device_values(block, array.host);
      // Const data, which may be in read-only memory, never differs.
      if (values == array.before) continue;
      array.saved = std::move(array.before);
      unpack_values(array.host, values);
    } else if (block.has_pending_parts() && !holds_device_copy(block)) {
      array.saved = std::move(array.before);
      block.for_each_pending_part([&](const auto& part) { op.plan().download.add(block, part); });
    }
  }
  op.plan().download.finalize_download({}, op.transaction());
  op.finish([] {});
  for (Array& array : arrays_) {
    if (!array.saved.empty()) array.before = packed_values(array.host);
  }
}

bool MappedAliases::holds_device_copy(const MappedBlock& block) const {
  return std::ranges::any_of(held_, [&](const std::byte* address) {
    return block.memory().contains(address_of(address));
  });
}

bool MappedAliases::add(const MappedBlock& block, bool is_under_window) {
  const StridedArray whole = block.host_array();
  const auto is_inside = [&](const StridedArray& result) { return may_overlap(result, whole); };
  // The copy back of a struct keeps what the host has changed.
  if (block.snapshot() != nullptr || !block.attachments().empty() ||
      std::ranges::any_of(stage_->loop->destinations(), is_inside)) {
    return false;
  }
  for (const StridedArray& host :
       block.has_gaps() ? block.extra->named.arrays() : std::vector{whole}) {
    if (std::ranges::count(arrays_, host, &Array::host) == 0)
      arrays_.push_back({host, block.translate(host).value_or(host), is_under_window});
  }
  return true;
}

void MappedAliases::move_windows_to_host(Stage& stage, BlockMap& blocks) {
  Backend& backend = context_.state->device(context_.instance)->backend();
  // All move, since the upload of an array would overwrite what any window left on the device.
  for (std::size_t u = 0; u < stage.uses.size(); ++u) {
    WindowUse& use = stage.uses[u];
    const WindowUse original = stage.loop->selected(stage.captured[u]);
    if (!use.is_bound() || use.spec->storage.placement != Placement::mapped ||
        original.spec->storage.placement != Placement::host || has_structs(original)) {
      continue;
    }
    const StridedArray touched =
        original.spec->storage.array.section(AccessPattern(*original.spec, stage.iterations)
                                                 .unwrapped()
                                                 .footprint(stage.iterations.box));
    const MappedBlock* const block = blocks.find(touched).block;
    // A body that holds the device's copy itself needs its window there.
    if (block == nullptr || !backend.can_access(touched) || holds_device_copy(*block)) continue;
    if (add(*block, true)) {
      use.spec = original.spec;
      use.aliased = true;
    } else if (use.aliased) {
      throw indirect_alias_error(stage, original, "is mapped with a struct or a result");
    }
  }
}

void MappedAliases::finish() {
  if (arrays_.empty()) return;
  context_.instance.fence();
  std::vector<Array*> changed;
  for (Array& array : arrays_) {
    if (packed_values(array.host) == array.before) continue;
    changed.push_back(&array);
    if (array.is_under_window && array.saved.empty()) array.saved = array.before;
  }
  if (changed.empty()) return;
  MapOperation op(context_, Wait::yes);
  for (const Array* array : changed) {
    // Another thread may have ended a region that this loop has nothing to do with.
    MappedBlock* const block = op.state().blocks.find(array->host).block;
    if (block == nullptr || block->translate(array->host) != array->on_device) continue;
    if (op.device_values(*block, array->host) != array->before) {
      throw ArgumentError(fmt::format(
          "{} wrote the host's copy of \"{}\", which is mapped and has other values on the device; "
          "let the body capture a window or region.device(x), or call update before the loop",
          named("loop", stage_->label), *block->label()));
    }
    op.plan().upload.add(*block, array->host);
  }
  op.plan().upload.finalize_upload({}, op.transaction());
  op.finish([] {});
  // No write-back is pending for what was written without a window, so the host keeps that.
  for (Array* array : changed) {
    if (!array->is_under_window) array->saved.clear();
  }
}

}  // namespace millrace::detail
