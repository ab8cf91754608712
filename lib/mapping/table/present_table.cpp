// Locks and closes a present table, and answers queries over the tables of all devices.
#include "mapping/table/present_table.hpp"

#include <algorithm>
#include <iostream>
#include <millrace/core/error.hpp>
#include <utility>

#include "core/arithmetic.hpp"

namespace millrace::detail {
namespace {

DeviceHeap::Arena mapped_arena(DeviceMemory& memory, Index bytes) {
  // A GPU driver reserves 2 MiB even for the smallest allocation.
  const Index unit = std::clamp<Index>(memory.budget() / 64, 1, Index{2} << 20U);
  DeviceMemory::Block block =
      memory.try_allocate("millrace::mapped", round_up(bytes, unit), BlockUse::mapped);
  if (!block) return {};
  const Index begin = address_of(block.get());
  return {{begin, begin + memory.size_of(block.get())}, std::move(block)};
}

}  // namespace

std::shared_ptr<PresentTable> make_table(Backend& backend, DeviceMemory& memory) {
  return std::make_shared<PresentTable>(backend, memory);
}
void close_table(PresentTable& table) noexcept { table.close(); }
void wait_for_async_transfers(PresentTable& table) { table.async_transfers().wait_for_all(); }

bool PresentTable::any_maps(const StridedArray& array, bool only_if_reachable) {
  auto& tables = runtime().tables;
  if (tables.in_use.load(std::memory_order_relaxed) == 0 || array.bounds().empty()) return false;
  const std::scoped_lock lock(tables.mutex);
  return std::ranges::any_of(tables.all, [&](const PresentTable* table) {
    return table->state_.blocks.overlaps(array) &&
           (!only_if_reachable || table->backend_->can_access(array));
  });
}

bool is_mapped_anywhere(const StridedArray& array) { return PresentTable::any_maps(array, false); }

bool is_mapped_and_accessible(const StridedArray& array) {
  return PresentTable::any_maps(array, true);
}

PresentTable::PresentTable(Backend& backend, DeviceMemory& memory)
    : backend_(&backend), heap_([&memory](Index bytes) { return mapped_arena(memory, bytes); }) {
  const std::scoped_lock lock(runtime().tables.mutex);
  runtime().tables.all.push_back(this);
}

PresentTable::~PresentTable() {
  close();
  const std::scoped_lock lock(runtime().tables.mutex);
  std::erase(runtime().tables.all, this);
}

PresentTable::Lock::Lock(PresentTable& table) : table_(&table) {
  if (table.is_locked_by_this_thread()) {
    throw ArgumentError(
        "a mapper may not map data, or run a loop with windows; use plain Kokkos there");
  }
  table.mutex_.lock();
  table.locker_ = std::this_thread::get_id();
  // The last transfer may have failed. With nothing left on the device, that failure does no harm.
  if (table.is_idle()) table.async_transfers_.clear_failure();
}

PresentTable::Lock::~Lock() {
  const bool in_use = !table_->is_idle();
  if (in_use != std::exchange(table_->in_use_, in_use)) runtime().tables.in_use += in_use ? 1 : -1;
  if (!in_use) {
    table_->state_.loops.clear();
    table_->has_pinned_data_ = false;
  }
  table_->locker_ = std::thread::id();
  table_->mutex_.unlock();
}

bool PresentTable::is_idle() const {
  return state_.blocks.empty() && async_transfers_.done(async_transfers_.latest());
}

void add_present_data(PresentTable& table, StatsByLabel& rows) {
  const PresentTable::Lock state(table);
  state->blocks.for_each([&](const MappedBlock& block) {
    Report::Row& row = rows[*block.label()];
    row.present_bytes += block.device_bytes();
    ++row.present_blocks;
  });
}

void PresentTable::close() noexcept {
  async_transfers_.wait_for_all();
  StatsByLabel rows;
  add_present_data(*this, rows);
  if (!rows.empty()) {
    std::cerr << "millrace: this data is still mapped at the end, and was not copied back; give "
                 "each enter_data its exit_data, and end regions before Kokkos::finalize\n"
              << make_report(rows);
  }
  const Lock state(*this);
  std::vector<MappedBlock*> all;
  state->blocks.for_each([&](MappedBlock& block) { all.push_back(&block); });
  DeferredFree deferred(&heap_);
  state->blocks.erase(all, deferred);
  state->pointers = {};
  state->unscoped.clear();
  state->scoped.clear();
  state->closed = true;
}

}  // namespace millrace::detail
