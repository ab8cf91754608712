// Allocates the array of a millrace View, and follows its copies, loans and discards.
#include <millrace/loops/detail/window/binding.hpp>
#include <millrace/runtime/detail/erase_space.hpp>
#include <millrace/views/budget.hpp>
#include <millrace/views/resize.hpp>

#include "backend/polling.hpp"
#include "core/arithmetic.hpp"
#include "engine/fused/loop_recorder.hpp"
#include "engine/fused/pass_executor.hpp"
#include "runtime/runtime.hpp"

#ifdef KOKKOS_ENABLE_OPENMP
#include <omp.h>
#endif

namespace millrace::detail {
namespace {

using DefaultSpace = Kokkos::DefaultExecutionSpace;

/// Sets every byte to zero, in order with the work on `space`.
void clear_bytes(const DefaultSpace& space, const Interval& addresses) {
  using Bytes = Kokkos::View<unsigned char*, DefaultSpace::memory_space>;
  Kokkos::deep_copy(
      space, Bytes(reinterpret_cast<unsigned char*>(pointer_to(addresses.begin)), addresses.size()),
      0);
}

/// Runs the recorded loops if one of them holds the array. `cause` is followed by its name.
void complete_loops_on(const ViewAllocation& allocation, const char* cause) {
  if (allocation.is_recorded) run_recorded_loops(cause + named("View", label_of(allocation)));
}

/// Whether this thread may be running a kernel of the host, and so cannot launch another.
bool may_be_in_kernel() {
#ifdef KOKKOS_ENABLE_OPENMP
  return omp_get_level() > 0;
#else
  return true;
#endif
}

/// Host code accesses an element through a View that was not copied for a launch.
void before_direct_access(ViewAllocation& allocation) {
  if (!may_be_in_kernel()) return complete_loops_on(allocation, "host code that uses ");
  if (!allocation.has_unseen_access) allocation.has_unseen_access = true;
  if (!runtime().has_unseen_view_access) runtime().has_unseen_view_access = true;
  if (!allocation.is_recorded) return;
  Kokkos::abort(("millrace: a kernel uses " + named("View", label_of(allocation)) +
                 " without holding it by value, while chunked loops on it have yet to run; capture "
                 "it by value, or call mr::fence() first")
                    .c_str());
}

/// Has a launch or a loan use the array. The caller holds the page lock.
void begin_use(const ViewUse& use) {
  const ViewMemory& memory = *use.allocation->memory;
  memory.range().revive(use.addresses);
  memory.heap().memory().note_use(memory.range(), use.addresses.size());
}

class LoanedArray {
 public:
  explicit LoanedArray(const ViewUse& use) : memory_(use.allocation->memory) {
    const std::shared_lock hold(runtime().page_lock);
    ++memory_->loans;
    ++memory_->range().loans;
    begin_use(use);
  }
  LoanedArray(const LoanedArray&) = delete;
  LoanedArray& operator=(const LoanedArray&) = delete;
  ~LoanedArray() {
    --memory_->loans;
    if (--memory_->range().loans == 0) memory_->heap().memory().end_of_loan();
  }

 private:
  std::shared_ptr<ViewMemory> memory_;
};

}  // namespace

std::pair<ViewHandle, void*> allocate_view(const ViewRequest& request) {
  if (!Kokkos::is_initialized()) {
    throw ArgumentError(named("View", request.label) +
                        " is made before Kokkos::initialize, or after Kokkos::finalize");
  }
  const DefaultSpace space = request.instance != nullptr ? *request.instance : DefaultSpace();
  const std::shared_ptr<Device> device = runtime().device(erase_space(space));
  const auto bytes = static_cast<Index>(std::min(request.bytes, static_cast<double>(huge)));
  auto allocation = std::make_unique<ViewAllocation>();
  allocation->device = device.get();
  const auto allocate = [&] {
    return std::make_shared<ViewMemory>(std::shared_ptr<ViewHeap>(device, &device->views()),
                                        request.label, bytes);
  };
  try {
    allocation->memory = allocate();
  } catch (const AllocationError&) {
    // Recorded loops may be all that keeps some arrays alive.
    if (!any_loop_recorded()) throw;
    run_recorded_loops("a lack of memory");
    allocation->memory = allocate();
  }
  allocation->sees_all_access = runs_on_host<DefaultSpace> && (simulates_device(allocation.get()) ||
                                                               runtime().has_staged_executor);
  const Interval addresses = allocation->memory->addresses();
  if (request.zeroed && bytes > 0) {
    const std::shared_lock hold(runtime().page_lock);
    clear_bytes(space, addresses);
    if (request.instance == nullptr) space.fence("millrace::allocate");
  }
  static Redirect unchanged;
  const Redirect* table = allocation->sees_all_access ? &unchanged : nullptr;
  if (const OwnersTable* on_gpu = device->backend().owners_table()) table = &on_gpu->entry;
  return {
      {.redirects = table, .allocation = allocation.release(), .state = ViewHandle::State::owner},
      pointer_to(addresses.begin)};
}

const std::string& label_of(const ViewAllocation& allocation) { return allocation.memory->label(); }

Index finish_copy(ViewHandle& copy, const ViewUse& use) {
  using State = ViewHandle::State;
  if (WindowVisitor* const visitor = WindowVisitor::active()) {
    visitor->exclude_bytes(&copy, sizeof(copy));
    const std::optional<ViewBinding> binding = visitor->visit_view(use);
    copy.state = binding ? State::inert : State::borrowed;
    if (!binding) return 0;
    copy.redirects = binding->redirects;
    copy.expected = binding->expected;
    return binding->shift;
  }
  if (kokkos_copies_a_body()) {
    if (use.allocation->is_recorded) {
      // A launch on this thread would turn Kokkos's reference counting back on too early.
      run_recorded_loops("a plain Kokkos loop on " + named("View", label_of(*use.allocation)),
                         true);
    }
    copy.redirects = nullptr;
    use.allocation->memory->heap().memory().review_if_due();
    runtime().page_lock.lock_shared();
    copy.state = State::launching;
    begin_use(use);
  } else {
    use.allocation->owners.fetch_add(1, std::memory_order_relaxed);
    copy.state = State::owner;
  }
  return 0;
}

void note_large_plain_view() {
  if (WindowVisitor* const visitor = WindowVisitor::active()) visitor->visit_large_plain_view();
}

void release(const ViewHandle& handle) noexcept {
  if (handle.state == ViewHandle::State::launching) return runtime().page_lock.unlock_shared();
  if (handle.allocation->owners.fetch_sub(1, std::memory_order_acq_rel) == 1)
    delete handle.allocation;
}

std::uint64_t follow_redirects_on_host(const Redirect* entry, std::uint64_t address,
                                       ExpectedOffsets expected, std::uint32_t offset,
                                       ViewAllocation* allocation) noexcept {
  if (allocation != nullptr) before_direct_access(*allocation);
  check_offset(entry, expected, offset);
  return follow_redirects(entry, address);
}

void expose(ViewAllocation& allocation) {
  complete_loops_on(allocation, "view() or data() of ");
  allocation.memory->exposed = true;
  PagedRange& range = allocation.memory->range();
  if (range.exposed) return;
  // This is the last chance for pages to come back to room that has become free.
  allocation.memory->heap().memory().review_if_due();
  const std::shared_lock hold(runtime().page_lock);
  range.exposed = true;
  range.revive(range.addresses());
}

std::shared_ptr<const void> begin_loan(const ViewUse& use) {
  if (use.allocation == nullptr) return nullptr;
  complete_loops_on(*use.allocation, "a copy or a loan of ");
  use.allocation->memory->heap().memory().review_if_due();
  return std::make_shared<const LoanedArray>(use);
}

void discard_values(const ViewUse& use) {
  if (use.allocation == nullptr || use.addresses.empty()) return;
  wait_for_started_chains();
  if (record_discard(use)) return;
  const ViewAllocation& allocation = *use.allocation;
  const std::shared_lock hold(runtime().page_lock);
  discard_now(*allocation.device, *allocation.memory, use.addresses,
              allocation.is_used_by_plain_code() || allocation.memory->heap().has_nested_views);
}

void note_nested_views() {
  if (backend_of<DefaultSpace> == BackendKind::none) return;
  runtime().device(erase_space(DefaultSpace()))->views().has_nested_views = true;
}

const KokkosOwner& kokkos_owner_of(ViewAllocation& allocation) {
  std::call_once(allocation.has_kokkos_owner, [&] {
    const auto owner = std::make_shared<KokkosOwner>(
        Kokkos::view_alloc(label_of(allocation), Kokkos::SequentialHostInit));
    (*owner)() = allocation.memory;
    allocation.kokkos_owner = owner;
    allocation.kokkos_use_count = [](const ViewAllocation& own) {
      return static_cast<const KokkosOwner*>(own.kokkos_owner.get())->use_count();
    };
  });
  return *static_cast<const KokkosOwner*>(allocation.kokkos_owner.get());
}

bool simulates_device(const ViewAllocation* allocation) {
  return allocation != nullptr && (environment().staging == Staging::always ||
                                   allocation->memory->heap().memory().has_own_budget());
}

void copy_common_part(const StridedArray& to, const StridedArray& from,
                      const ViewAllocation& allocation) {
  const Box common = intersection(to.bounds(), from.bounds());
  if (common.empty() || from.data == nullptr) return;
  fence("millrace::resize");
  const Device::QueueLease queues = allocation.device->lease_queues();
  queues->compute->attach(nullptr);
  queues->compute->copy(Copy::between(to.section(common), from.section(common)));
  wait_for(*queues->compute);
}

}  // namespace millrace::detail
