// Compares and exchanges the two copies of the mapped arrays that a body reaches on the host.
#include "loops/mapped_aliases.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <millrace/core/detail/text.hpp>

#include "backend/polling.hpp"
#include "engine/access/access_pattern.hpp"
#include "loops/plain_access.hpp"
#include "runtime/executor_state.hpp"

namespace millrace::detail {
namespace {

StridedArray packed_like(const StridedArray& array, std::byte* data) {
  return dense_in(Order::as_on_host, array, data);
}

void copy_host_array(const StridedArray& to, const StridedArray& from) {
  const Copy copy = Copy::between(to, from);
  copy_on_host(copy, {0, copy.elements()}, nullptr, Stores::cached);
}

std::vector<std::byte> host_values(const StridedArray& array) {
  std::vector<std::byte> values(array.bytes());
  copy_host_array(packed_like(array, values.data()), array);
  return values;
}

void set_host_values(const StridedArray& array, std::vector<std::byte>& values) {
  copy_host_array(array, packed_like(array, values.data()));
}

/// The mapped host memory that the body may reach. On a GPU, following its pointers would slow
/// every loop in a region, so that is left to the caller's choice.
std::vector<Interval> reached_mapped_ranges(const ExecutorContext* executor, const Loop& loop,
                                            bool follows_on_gpu) {
  const bool on_host = loop.kind().on_host;
  if (loop.kind().is_callback ||
      (on_host && (executor == nullptr || executor->options.staging != Staging::always))) {
    return {};
  }
  std::vector<Interval> ranges;
  if (on_host || follows_on_gpu) ranges = reachable_from(*executor, loop).ranges();
  for (const std::byte* address : loop.addresses(OwnMemory::skip))
    ranges.push_back({address_of(address), address_of(address) + 1});
  std::erase_if(ranges, [](const Interval& range) {
    return !is_mapped_and_accessible(bytes_at(pointer_to(range.begin), range.size()));
  });
  return ranges;
}

bool is_mapped_alias(const WindowUse& use) {
  return use.aliased && use.spec->storage.placement == Placement::mapped;
}

}  // namespace

bool may_reach_mapped_data(const ExecutorContext* executor, const Loop& loop) {
  return anything_mapped() && !reached_mapped_ranges(executor, loop, false).empty();
}

MappedAliases::MappedAliases(const ExecutorContext& executor, Stage& stage) : stage_(&stage) {
  const bool has_alias = std::ranges::any_of(stage.uses, is_mapped_alias);
  const std::vector<Interval> ranges = reached_mapped_ranges(&executor, *stage.loop, has_alias);
  if (ranges.empty() && !has_alias) return;
  device_ = executor.state->device(stage.loop->instance());
  // The stages of a twin's mapper run while the two copies are being made to agree.
  if (device_->table().is_locked_by_this_thread()) return;
  {
    const PresentTable::Lock state(device_->table());
    if (has_alias) move_windows_to_host(stage, state->blocks);
    for (Interval rest : ranges) {
      while (const MappedBlock* block = rest.empty() ? nullptr : state->blocks.find(rest).block) {
        add(*block, false);
        rest.begin = block->host.end;
      }
    }
  }
  if (arrays_.empty()) return;
  device_->table().async_transfers().wait_for_all();
  executor.instance.fence();
  stage.loop->instance().fence();
  for (Array& array : arrays_) {
    array.before = host_values(array.host);
    if (!array.is_under_window) continue;
    // Const data, which may be in read-only memory, never differs.
    if (Values values = download(array); values != array.before)
      array.saved = std::exchange(array.before, std::move(values));
  }
  for (Array& array : arrays_) {
    if (!array.saved.empty()) set_host_values(array.host, array.before);
  }
}

MappedAliases::~MappedAliases() {
  for (Array& array : arrays_) {
    if (!array.saved.empty()) set_host_values(array.host, array.saved);
  }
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
      arrays_.push_back(
          {block.label(), host, block.translate(host).value_or(host), is_under_window});
  }
  return true;
}

void MappedAliases::move_windows_to_host(Stage& stage, BlockMap& blocks) {
  const Addresses held = stage.loop->addresses(OwnMemory::skip);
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
    if (block == nullptr || !device_->backend().can_access(touched) ||
        std::ranges::any_of(held, [&](const std::byte* address) {
          return block->memory().contains(address_of(address));
        })) {
      continue;
    }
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
  stage_->loop->instance().fence();
  std::vector<const Array*> changed;
  for (Array& array : arrays_) {
    if (host_values(array.host) == array.before) continue;
    changed.push_back(&array);
    if (array.is_under_window && array.saved.empty()) array.saved = array.before;
  }
  const PresentTable::Lock state(device_->table());
  std::erase_if(changed, [&](const Array* array) {
    // Another thread may have ended a region that this loop has nothing to do with.
    const MappedBlock* const block = state->blocks.find(array->host).block;
    return block == nullptr || block->translate(array->host) != array->on_device;
  });
  for (const Array* array : changed) {
    if (download(*array) == array->before) continue;
    throw ArgumentError(fmt::format(
        "{} wrote the host's copy of \"{}\", which is mapped and has other values on the device; "
        "let the body capture a window or region.device(x), or call update before the loop",
        named("loop", stage_->label), *array->label));
  }
  for (const Array* array : changed) copy(array->on_device, array->host);
}

void MappedAliases::copy(const StridedArray& to, const StridedArray& from) const {
  const std::unique_ptr<Queue> queue = device_->backend().make_queue(QueueRole::compute);
  queue->attach(stage_->loop->instance().stream);
  queue->copy(Copy::between(to, from));
  wait_for(*queue);
}

MappedAliases::Values MappedAliases::download(const Array& array) const {
  Backend& backend = device_->backend();
  const Index bytes = array.host.bytes();
  const auto release = [&](std::byte* data) {
    backend.deallocate(MemoryKind::pinned, data, bytes);
  };
  const std::unique_ptr<std::byte, decltype(release)> pinned(
      backend.allocate(MemoryKind::pinned, bytes), release);
  if (!pinned) {
    throw AllocationError(
        fmt::format("there is no pinned memory to compare the two copies of \"{}\"", *array.label));
  }
  copy(packed_like(array.host, pinned.get()), array.on_device);
  return {pinned.get(), pinned.get() + bytes};
}

}  // namespace millrace::detail
