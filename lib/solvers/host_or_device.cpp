// Allocation, copies and prefix sums on the execution space of a solver.
#include "solvers/host_or_device.hpp"

#include <cstring>
#include <millrace/core/error.hpp>
#include <millrace/solvers/detail/allocate.hpp>

namespace millrace::detail {
namespace {

struct ExclusiveScan {
  Index* sizes;
  Index count;

  KOKKOS_FUNCTION void operator()(Index i, Index& start, bool is_final) const {
    const Index size = i < count ? sizes[i] : 0;
    if (is_final) sizes[i] = start;
    start += size;
  }
};

struct ZeroPiece {
  char* data;
  std::size_t bytes;
  std::size_t piece;

  KOKKOS_FUNCTION void operator()(Index number) const {
    const std::size_t first = number * piece;
    memset(data + first, 0, Kokkos::min(piece, bytes - first));
  }
};

}  // namespace

HostOrDevice::HostOrDevice(ExecutorContext context, const Owner& owner)
    : owner_(owner),
      context_(std::make_shared<const ExecutorContext>(std::move(context))),
      host_(std::any_cast<HostExec>(&context_->instance.space)),
      device_(std::any_cast<DeviceExec>(&context_->instance.space)) {
  if (host_ != nullptr || device_ != nullptr) return;
  throw ArgumentError(
      std::string(owner.name) +
      " runs on the default execution space or the default host space, but its executor is on " +
      context_->instance.name);
}

void HostOrDevice::fence() const {
  visit([&](const auto& space) { space.fence(owner_.label); });
}

Index HostOrDevice::exclusive_scan(Index* sizes, Index count) const {
  Index total = 0;
  with_range(count + 1, [&](const auto& range) {
    Kokkos::parallel_scan("millrace::starts", range, ExclusiveScan{sizes, count}, total);
  });
  return total;
}

std::shared_ptr<void> HostOrDevice::allocate(std::size_t bytes) const {
  return allocate_for_solver(*context_, owner_.label, static_cast<Index>(bytes), owner_.purpose);
}

void HostOrDevice::fill_with_zeros(void* data, std::size_t bytes) const {
  visit([&]<class Space>(const Space& space) {
    if constexpr (runs_on_host<Space>) {
      // Kokkos would call memset on one thread, which would also take all the page faults.
      constexpr std::size_t piece = std::size_t{1} << 21U;
      each("millrace::zero", static_cast<Index>((bytes + piece - 1) / piece),
           ZeroPiece{static_cast<char*>(data), bytes, piece}, 1);
    } else {
      Kokkos::deep_copy(
          space, Kokkos::View<char*, typename Space::memory_space>(static_cast<char*>(data), bytes),
          0);
    }
  });
}

void HostOrDevice::copy_bytes(void* to, const void* from, std::size_t bytes, Copy direction) const {
  visit([&]<class Space>(const Space& space) {
    const auto copy = [&]<class To, class From>(To /*to*/, From /*from*/) {
      Kokkos::deep_copy(space, Kokkos::View<char*, To>(static_cast<char*>(to), bytes),
                        Kokkos::View<const char*, From>(static_cast<const char*>(from), bytes));
    };
    const typename Space::memory_space own;
    direction == Copy::from_host ? copy(own, Kokkos::HostSpace()) : copy(Kokkos::HostSpace(), own);
  });
  fence();
}

}  // namespace millrace::detail
