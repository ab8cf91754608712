// Allocates the solvers' work arrays: as a block of the device, as a paged range, or from Kokkos.
#include <Kokkos_Core.hpp>
#include <millrace/core/detail/text.hpp>
#include <millrace/core/error.hpp>
#include <millrace/runtime/detail/erase_space.hpp>
#include <millrace/runtime/detail/map_operations.hpp>
#include <millrace/solvers/detail/allocate.hpp>
#include <millrace/views/detail/view_handle.hpp>

#include "memory/huge_pages.hpp"
#include "runtime/executor_state.hpp"

namespace millrace::detail {
namespace {

/// Returns null if there is no room. Freeing a block waits for the device, as `cudaFree` does.
std::shared_ptr<void> allocate_within_budget(const std::shared_ptr<Device>& device,
                                             const char* label, Index bytes) {
  if (DeviceMemory::Block block = device->memory().try_allocate(label, bytes, BlockUse::solver)) {
    const auto free_block = block.get_deleter();
    return {block.release(), [device, free_block](std::byte* data) { free_block(data); }};
  }
  // A program that has Views expects to exceed the device, so the array may spill as they do.
  if (!device->views().has_views()) return nullptr;
  try {
    ViewAllocation array;
    array.memory = std::make_shared<ViewMemory>(std::shared_ptr<ViewHeap>(device, &device->views()),
                                                label, bytes);
    // Kernels get plain pointers into it, so it is on loan for all its life.
    return {std::const_pointer_cast<void>(begin_loan({&array, array.memory->addresses()})),
            pointer_to(array.memory->addresses().begin)};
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
