// Turns the tally of the owners' table on, reads it, and turns it off once it has counted an
// access.
#include "engine/fused/unseen_kernels.hpp"

#include "backend/polling.hpp"

namespace millrace::detail {

bool UnseenKernels::have_run(Device& device) {
  OwnersTable* const table = device.backend().owners_table();
  if (table == nullptr) return false;
  const auto known = results_.find(table);
  if (known != results_.end() && known->second) return true;

  device.backend().pages().wait_for_device();
  const PinnedPool::Allocation pinned = device.status_buffers().allocate(Index{1} << 16U);
  auto* const copy = new (pinned.get()) OwnersTable{.entry = {.tallies = &table->tally}};
  const Device::QueueLease queues = device.lease_queues();
  if (known != results_.end()) {
    queues->download->copy(copy_of_words(copy, table, sizeof(OwnersTable)));
    wait_for(*queues->download);
    if (copy->tally.count == 0) return false;
    // A tally makes each access many times slower.
    copy->entry.tallies = nullptr;
  }
  queues->upload->copy(copy_of_words(table, copy, sizeof(OwnersTable)));
  wait_for(*queues->upload);
  return results_[table] = copy->entry.tallies == nullptr;
}

}  // namespace millrace::detail
