// Allocates the array of a millrace View, and follows its copies, loans and discards.
#include <millrace/loops/detail/window/binding.hpp>
#include <millrace/runtime/detail/erase_space.hpp>
#include <millrace/views/budget.hpp>
#include <millrace/views/resize.hpp>

#include "backend/polling.hpp"
#include "core/arithmetic.hpp"
#include "runtime/runtime.hpp"

namespace millrace::detail {
namespace {

using DefaultSpace = Kokkos::DefaultExecutionSpace;

/// Sets every byte to `value`, in order with the work on `space`.
void fill_bytes(const DefaultSpace& space, const Interval& addresses, std::byte value) {
  using Bytes = Kokkos::View<unsigned char*, DefaultSpace::memory_space>;
  Kokkos::deep_copy(
      space, Bytes(reinterpret_cast<unsigned char*>(pointer_to(addresses.begin)), addresses.size()),
      std::to_integer<unsigned char>(value));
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
    ++memory_->range().loans;
    begin_use(use);
  }
  LoanedArray(const LoanedArray&) = delete;
  LoanedArray& operator=(const LoanedArray&) = delete;
  ~LoanedArray() {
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
  allocation->memory = std::make_shared<ViewMemory>(
      std::shared_ptr<ViewHeap>(device, &device->views()), request.label, bytes);
  const Interval addresses = allocation->memory->addresses();
  if (request.zeroed && bytes > 0) {
    const std::shared_lock hold(runtime().page_lock);
    fill_bytes(space, addresses, std::byte{0});
    if (request.instance == nullptr) space.fence("millrace::allocate");
  }
  return {{.allocation = allocation.release(), .state = ViewHandle::State::owner},
          pointer_to(addresses.begin)};
}

const std::string& label_of(const ViewAllocation& allocation) { return allocation.memory->label(); }

void finish_copy(ViewHandle& copy, const ViewUse& use) {
  using State = ViewHandle::State;
  if (WindowVisitor* const visitor = WindowVisitor::active()) {
    const std::optional<const Redirect*> redirects = visitor->visit_view(use);
    copy.redirects = redirects.value_or(nullptr);
    copy.state = redirects ? State::inert : State::borrowed;
  } else if (kokkos_copies_a_body()) {
    use.allocation->memory->heap().memory().review_if_due();
    runtime().page_lock.lock_shared();
    copy.state = State::launching;
    begin_use(use);
  } else {
    use.allocation->owners.fetch_add(1, std::memory_order_relaxed);
    copy.state = State::owner;
  }
}

void release(const ViewHandle& handle) noexcept {
  if (handle.state == ViewHandle::State::launching) return runtime().page_lock.unlock_shared();
  if (handle.allocation->owners.fetch_sub(1, std::memory_order_acq_rel) == 1)
    delete handle.allocation;
}

std::uint64_t follow_redirects_on_host(const Redirect* entry, std::uint64_t address) noexcept {
  return follow_redirects(entry, address);
}

void expose(ViewAllocation& allocation) {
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
  use.allocation->memory->heap().memory().review_if_due();
  return std::make_shared<const LoanedArray>(use);
}

void discard_values(const ViewUse& use) {
  if (use.allocation == nullptr || use.addresses.empty()) return;
  wait_for_started_chains();
  PagedRange& range = use.allocation->memory->range();
  const std::shared_lock hold(runtime().page_lock);
  if (environment().staging == Staging::always ||
      (runs_on_host<DefaultSpace> && runtime().has_staged_executor)) {
    Kokkos::fence("millrace::discard");
    fill_bytes(DefaultSpace(), use.addresses, poison);
    Kokkos::fence("millrace::discard");
  }
  // A Kokkos View from a loan may have outlived it.
  const auto* const owner = static_cast<const KokkosOwner*>(use.allocation->kokkos_owner.get());
  const bool has_unseen_writers = range.is_shared_with_plain_code() ||
                                  use.allocation->memory->heap().has_nested_views ||
                                  (owner != nullptr && owner->use_count() > 1);
  if (!range.is_arena && !has_unseen_writers) range.discard(use.addresses);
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
