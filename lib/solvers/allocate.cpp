// Allocates the solvers' work arrays: as a block of the device, as a paged range, or from Kokkos.
#include <Kokkos_Core.hpp>
#include <millrace/core/detail/text.hpp>
#include <millrace/core/error.hpp>
#include <millrace/runtime/detail/erase_space.hpp>
#include <millrace/runtime/detail/map_operations.hpp>
#include <millrace/solvers/detail/allocate.hpp>
#include <millrace/views/detail/view_handle.hpp>
#include <shared_mutex>

#include "memory/huge_pages.hpp"
#include "profiling/kokkos_tools.hpp"
#include "runtime/executor_state.hpp"

namespace millrace::detail {
namespace {

/// A paged range that is on loan for all its life, because kernels get plain pointers into it.
class LentRange {
 public:
  LentRange(std::shared_ptr<Device> device, const char* label, Index bytes)
      : device_(std::move(device)), range_(device_->memory().allocate_range(label, bytes, true)) {
    const std::shared_lock hold(runtime().page_lock);
    ++range_->loans;
    report(true);
  }
  LentRange(const LentRange&) = delete;
  LentRange& operator=(const LentRange&) = delete;
  ~LentRange() {
    try {
      device_->backend().pages().wait_for_device();
    } catch (const DeviceError&) {  // NOLINT(bugprone-empty-catch): the next call reports it too.
    }
    report(false);
  }

  [[nodiscard]] std::byte* data() const { return pointer_to(range_->addresses().begin); }

 private:
  void report(bool is_allocated) const {
    const Interval spilled = range_->spilled();
    for (const AllocationEvent& part :
         {AllocationEvent{range_->label(), MemoryKind::device, data(), range_->resident_bytes()},
          {range_->label(), MemoryKind::pinned, pointer_to(spilled.begin), spilled.size()}}) {
      if (part.bytes > 0) report_allocation(device_->backend(), part, is_allocated);
    }
  }

  std::shared_ptr<Device> device_;
  DeviceMemory::Range range_;
};

/// Returns null if there is no room. Freeing a block waits for the device, as `cudaFree` does.
std::shared_ptr<void> allocate_within_budget(const std::shared_ptr<Device>& device,
                                             const char* label, Index bytes) {
  if (DeviceMemory::Block block = device->memory().try_allocate(label, bytes, Reuse::never)) {
    const auto free_block = block.get_deleter();
    return {block.release(), [device, free_block](std::byte* data) { free_block(data); }};
  }
  StatsByLabel views;
  device->views().add_views(views);
  if (views.empty()) return nullptr;
  try {
    const auto range = std::make_shared<LentRange>(device, label, bytes);
    return {range, range->data()};
  } catch (const AllocationError&) {
    return nullptr;
  }
}

/// Returns null if there is no room.
template <class Memory>
std::shared_ptr<void> allocate_from_kokkos(const std::string& label, Index bytes) {
  try {
    const auto view = std::make_shared<Kokkos::View<std::byte*, Memory>>(
        Kokkos::view_alloc(Kokkos::WithoutInitializing, label), bytes);
    return {view, view->data()};
  } catch (const std::exception&) {
    return nullptr;
  }
}

}  // namespace

std::shared_ptr<void> allocate_for_solver(const ExecutorContext& context, const char* label,
                                          Index bytes, const char* purpose) {
  using Default = Kokkos::DefaultExecutionSpace;
  const AnyExecutionSpace& instance = context.instance;
  bytes = std::max<Index>(bytes, 1);
  std::shared_ptr<void> memory;
  std::string within;
  if (!shares_memory(context) && instance.backend == backend_of<Default> &&
      instance.backend != BackendKind::none) {
    const auto device =
        context.state ? context.state->device(instance) : runtime().device(instance);
    memory = allocate_within_budget(device, label, bytes);
    if (!memory && device->memory().has_own_budget())
      within = " within the device budget of " + format_bytes(device->memory().budget());
  } else {
    // NOLINTNEXTLINE(bugprone-branch-clone): the spaces differ where there is a device.
    memory = instance.on_host ? allocate_from_kokkos<Kokkos::HostSpace>(label, bytes)
                              : allocate_from_kokkos<Default::memory_space>(label, bytes);
  }
  if (!memory) {
    throw AllocationError("could not allocate " + format_bytes(bytes) + within + " for " + purpose);
  }
  // With small pages, each row of a tile would lie in another page and miss the TLB.
  if (instance.on_host) prefer_huge_pages(memory.get(), bytes);
  return memory;
}

Loans begin_loans(std::span<const ViewUse> views) {
  Loans loans;
  for (const ViewUse& view : views) loans.push_back(begin_loan(view));
  return loans;
}

}  // namespace millrace::detail
