// Keeps a loop correct when its body also reaches memory without a window.
#include "loops/plain_access.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <millrace/core/detail/text.hpp>
#include <millrace/runtime/detail/mapped_query.hpp>
#include <optional>

#include "core/arithmetic.hpp"
#include "loops/fusion.hpp"
#include "runtime/executor_state.hpp"

namespace millrace::detail {
namespace {

bool is_host_code(const Loop& loop) { return loop.kind().on_host || loop.kind().is_callback; }

/// Whether a kernel can use a host array where it is. `gpu` is null on a CPU.
bool can_access(Device* gpu, const StridedArray& array) {
  return gpu == nullptr || gpu->backend().can_access(array);
}

bool is_on_host(const WindowUse& use) {
  return use.is_bound() && use.spec->storage.placement == Placement::host;
}

/// Whether `address` lies in the same pinned allocation as `array`.
bool shares_pinned_memory(Backend& backend, const std::byte* address, const StridedArray& array) {
  const Index begin = std::min(address_of(address), array.addresses().begin);
  const Index end = std::max(address_of(address) + 1, array.addresses().end);
  return backend.memory_kind_of(bytes_at(pointer_to(begin), end - begin)) == MemoryKind::pinned;
}

ArgumentError alias_error(const Stage& stage, const WindowUse& use, const char* obstacle) {
  return ArgumentError(
      fmt::format("{} holds {} and also a View or a pointer into its array, which {}; the two "
                  "would see different copies, so let the body capture the window alone",
                  named("loop", stage.label), named("window", use.spec->label()), obstacle));
}

/// Windows that overlap an aliased one must see its writes, so they are used in place too.
void spread_aliases(Stage& stage) {
  const auto overlaps_an_alias = [&](const WindowUse& use) {
    return !use.aliased && is_on_host(use) &&
           std::ranges::any_of(stage.uses, [&](const WindowUse& other) {
             return other.aliased &&
                    may_overlap(use.spec->storage.array, other.spec->storage.array);
           });
  };
  for (auto use = std::ranges::find_if(stage.uses, overlaps_an_alias); use != stage.uses.end();
       use = std::ranges::find_if(stage.uses, overlaps_an_alias)) {
    use->aliased = true;
  }
}

/// Whether kernels could use the host array of `use` where it is.
bool can_use_in_place(Device* gpu, const WindowUse& use) {
  return is_on_host(use) && use.spec->storage.array.bytes() > 0 &&
         can_access(gpu, use.spec->storage.array);
}

/// Marks the windows on arrays that the body itself holds a View of, or a pointer into.
void mark_direct_aliases(Device* gpu, Stage& stage) {
  const Addresses addresses = stage.loop->addresses(OwnMemory::skip);
  if (addresses.empty()) return;
  for (WindowUse& use : stage.uses) {
    if (!can_use_in_place(gpu, use)) continue;
    const Storage& storage = use.spec->storage;
    use.aliased = points_into(addresses, storage) ||
                  (gpu != nullptr && std::ranges::any_of(addresses, [&](const std::byte* address) {
                     return shares_pinned_memory(gpu->backend(), address, storage.array);
                   }));
  }
  spread_aliases(stage);
}

/// Marks the windows on arrays that the body may reach through the objects that it points at.
void mark_indirect_aliases(Device* gpu, Stage& stage) {
  std::optional<ReachableMemory> reachable;
  for (WindowUse& use : stage.uses) {
    if (use.aliased || !can_use_in_place(gpu, use)) continue;
    if (!reachable) reachable = reachable_from(gpu, *stage.loop);
    const Storage& storage = use.spec->storage;
    use.aliased = reachable->may_include(storage) || reachable->may_contain(storage.array);
  }
  spread_aliases(stage);
}

/// Returns a window over structs that is `aliased` and would be copied, or null. Those that the
/// loop uses in place anyway lose the mark.
const WindowUse* aliased_structs(bool copies, Stage& stage) {
  for (WindowUse& use : stage.uses) {
    if (!use.aliased || !has_structs(use)) continue;
    if (copies) return &use;
    use.aliased = false;
  }
  return nullptr;
}

}  // namespace

std::shared_ptr<Device> gpu_of(const ExecutorContext* executor, const Loop& loop) {
  if (loop.kind().on_host) return nullptr;
  const AnyExecutionSpace instance = loop.instance();
  if (instance.backend == BackendKind::none) return nullptr;
  return executor != nullptr ? executor->state->device(instance) : runtime().device(instance);
}

ReachableMemory reachable_from(Device* gpu, const Loop& loop) {
  return {loop.addresses(gpu != nullptr ? OwnMemory::skip : OwnMemory::list),
          [&](const std::byte* address) {
            return can_access(gpu, bytes_at(pointer_to(address_of(address)), 1));
          }};
}

ArgumentError indirect_alias_error(const Stage& stage, const WindowUse& use, const char* obstacle) {
  return ArgumentError(fmt::format(
      "{} holds {}, whose data {}, and may also reach that data through `this`, a reference or a "
      "pointer; the two would see different copies, so let the body capture by value what else it "
      "needs, or hold the pointer in mr::unshared",
      named("loop", stage.label), named("window", use.spec->label()), obstacle));
}

bool holds_any_address(const Loop& loop) {
  return !loop.addresses(is_host_code(loop) ? OwnMemory::list : OwnMemory::skip).empty();
}

bool holds_plain_memory(const ExecutorContext& executor, const Loop& loop,
                        std::span<const ViewUse> except) {
  const bool on_host = is_host_code(loop);
  Addresses addresses = loop.addresses(on_host ? OwnMemory::list : OwnMemory::skip);
  for (const ViewUse& view : except) std::erase(addresses, pointer_to(view.addresses.begin));
  if (addresses.empty()) return false;
  const std::shared_ptr<Device> gpu = gpu_of(&executor, loop);
  return std::ranges::any_of(addresses, [&](const std::byte* address) {
    const StridedArray byte = bytes_at(pointer_to(address_of(address)), 1);
    if (gpu && gpu->backend().memory_kind_of(byte) != MemoryKind::pageable) return true;
    return (on_host || can_access(gpu.get(), byte)) && is_host_address(address);
  });
}

void expose_scratch(const ExecutorContext& executor, std::span<Stage> stages) {
  if (std::ranges::none_of(stages, &Stage::holds_plain_memory)) return;
  const bool from_host = std::ranges::any_of(stages, [](const Stage& stage) {
    return stage.holds_plain_memory && is_host_code(*stage.loop);
  });
  const std::shared_ptr<Device> gpu = gpu_of(&executor, *stages.front().loop);
  for (Stage& stage : stages) {
    for (WindowUse& use : stage.uses) {
      if (use.is_bound() && (from_host || can_access(gpu.get(), use.spec->storage.array))) {
        demote_scratch(use);
      }
    }
  }
}

void mark_aliases(const ExecutorContext& executor, Stage& stage) {
  if (std::ranges::none_of(stage.uses, is_on_host)) return;
  const std::shared_ptr<Device> gpu = gpu_of(&executor, *stage.loop);
  mark_direct_aliases(gpu.get(), stage);
  const bool copies = gpu || executor.options.staging == Staging::always;
  if (const WindowUse* use = aliased_structs(copies, stage))
    throw alias_error(stage, *use, "a mapper copies to the device");

  const auto is_mapped = [](const WindowUse& use) {
    return is_on_host(use) && !has_structs(use) && is_mapped_anywhere(use.spec->storage.array);
  };
  // A callback's references serve host code, which may count on being called for each chunk.
  if (stage.loop->kind().is_callback ||
      (!must_stream(executor, stage) && std::ranges::none_of(stage.uses, is_mapped))) {
    return;
  }
  mark_indirect_aliases(gpu.get(), stage);
  if (const WindowUse* structs = aliased_structs(copies, stage)) {
    // In place, the structs would not lead to the device's copies of the arrays that they own.
    if (gpu || anything_mapped())
      throw indirect_alias_error(stage, *structs, "a mapper copies to the device");
    for (WindowUse& use : stage.uses) use.aliased = is_on_host(use);
  }
}

void refuse_mapped_aliases(const ExecutorContext& executor, const Stage& stage) {
  for (std::size_t u = 0; u < stage.uses.size(); ++u) {
    const WindowUse& use = stage.uses[u];
    if (!use.aliased || use.spec->storage.array.data == stage.captured[u].spec->storage.array.data)
      continue;
    // An indirect alias is only a guess, which `MappedAliases` provides for.
    Stage unmapped = stage_of(*stage.loop);
    mark_direct_aliases(gpu_of(&executor, *stage.loop).get(), unmapped);
    if (unmapped.uses[u].aliased) throw alias_error(stage, use, "is mapped");
  }
}

}  // namespace millrace::detail
