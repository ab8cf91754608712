// Allocation, copies and prefix sums on the execution space of a sparse solver.
#include "solvers/sparse/host_or_device.hpp"

#include <millrace/core/error.hpp>
#include <millrace/solvers/detail/allocate.hpp>

namespace millrace::sparse::detail {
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

}  // namespace

HostOrDevice::HostOrDevice(millrace::detail::ExecutorContext context)
    : context_(std::make_shared<const millrace::detail::ExecutorContext>(std::move(context))),
      host_(std::any_cast<HostExec>(&context_->instance.space)),
      device_(std::any_cast<DeviceExec>(&context_->instance.space)) {
  if (host_ != nullptr || device_ != nullptr) return;
  throw ArgumentError(std::string("a sparse solver runs on the default execution space or the "
                                  "default host space, but its executor is on ") +
                      context_->instance.name);
}

void HostOrDevice::fence() const {
  visit([](const auto& space) { space.fence("millrace::sparse"); });
}

Index HostOrDevice::exclusive_scan(Index* sizes, Index count) const {
  Index total = 0;
  with_range(count + 1, [&](const auto& range) {
    Kokkos::parallel_scan("millrace::starts", range, ExclusiveScan{sizes, count}, total);
  });
  return total;
}

std::shared_ptr<void> HostOrDevice::allocate(std::size_t bytes) const {
  return millrace::detail::allocate_for_solver(
      *context_, "millrace::sparse", static_cast<Index>(bytes),
      "a sparse solver; a matrix on the host is streamed if it needs more than the executor's "
      "memory_limit");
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

}  // namespace millrace::sparse::detail
