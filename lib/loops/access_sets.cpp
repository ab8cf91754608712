// Orders a loop or a chain after the asynchronous chains that it depends on.
#include "loops/access_sets.hpp"

#include <algorithm>

#include "core/arithmetic.hpp"
#include "engine/access/stage.hpp"
#include "runtime/executor_state.hpp"

namespace millrace::detail {
namespace {

/// Adds the addresses in a window's Kokkos View. One of them is that of the reference count, which
/// a body captures with any other View of the allocation.
void add_owner(std::vector<StridedArray>& reads, const Storage& storage) {
  const auto* const owner = static_cast<const std::byte*>(storage.owner.get());
  for (std::size_t at = 0; at + sizeof(void*) <= storage.owner_bytes; at += sizeof(void*)) {
    const Index word = word_at(owner + at);
    if (may_be_address(word) && is_host_address(pointer_to(word)))
      reads.push_back(bytes_at(pointer_to(word), 1));
  }
}

}  // namespace

AccessSet access_set_of(std::span<const Loop* const> loops) {
  AccessSet accesses;
  for (const Loop* loop : loops) {
    if (loop == nullptr) continue;
    std::ranges::copy(loop->destinations(), std::back_inserter(accesses.writes));
    const Stage stage = stage_of(*loop);
    std::ranges::copy(row_offsets_of(stage), std::back_inserter(accesses.reads));
    // A captured address counts as written, and two Views of one allocation capture the same one.
    // Callbacks are exempt, because they wait for tokens themselves.
    if (!loop->kind().is_callback) {
      for (const std::byte* address : loop->addresses(OwnMemory::skip)) {
        if (is_host_address(address))
          accesses.writes.push_back(bytes_at(pointer_to(address_of(address)), 1));
      }
      // The subviews of a millrace View have no such address in common.
      for (const ViewUse& view : stage.views) {
        const Interval all = view.allocation->memory->addresses();
        accesses.writes.push_back(bytes_at(pointer_to(all.begin), all.size()));
      }
    }
    for (const WindowUse& use : stage.uses) {
      if (!use.is_bound()) continue;
      const Storage& storage = use.spec->storage;
      (use.direction != Direction::to ? accesses.writes : accesses.reads).push_back(storage.array);
      add_owner(accesses.reads, storage);
      accesses.everything = accesses.everything || has_structs(use);
    }
  }
  return accesses;
}

void wait_for_dependencies(const ExecutorContext* executor, std::span<const Loop* const> loops) {
  if (Worker::on_worker_thread()) return;
  if (executor != nullptr) executor->state->async_worker().drain();
  runtime().pending_chains.wait_for(access_set_of(loops));
}

}  // namespace millrace::detail
