// What the benchmarks of spilled Views share: a budget, one host core, and the link as a baseline.
#pragma once

#include <sched.h>

#include "streaming.hpp"

namespace millrace::perf {

/// For a scope, sets the device's budget and confines this thread to the core that it is on.
class BudgetOnOneCore {
 public:
  explicit BudgetOnOneCore(double bytes) {
    release_cached_memory();
    set_device_budget(static_cast<std::size_t>(bytes));
    sched_getaffinity(0, sizeof cores_, &cores_);
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    sched_setaffinity(0, sizeof one, &one);
  }
  BudgetOnOneCore(const BudgetOnOneCore&) = delete;
  BudgetOnOneCore& operator=(const BudgetOnOneCore&) = delete;
  ~BudgetOnOneCore() {
    sched_setaffinity(0, sizeof cores_, &cores_);
    set_device_budget(0);
  }

 private:
  cpu_set_t cores_{};
};

/// Copies between pinned memory and the device, in both directions at once, in pieces of 512 MiB.
class Link {
 public:
  void copy(double up_bytes, double down_bytes) const {
    const std::array bytes{static_cast<Index>(up_bytes), static_cast<Index>(down_bytes)};
    for (Index done = 0; done < std::max(bytes[0], bytes[1]); done += piece) {
      for (int way = 0; way < 2; ++way) {
        const std::pair part(way * piece,
                             (way * piece) + std::clamp<Index>(bytes[way] - done, 0, piece));
        const auto host = Kokkos::subview(host_, part);
        const auto device = Kokkos::subview(device_, part);
        way == 0 ? Kokkos::deep_copy(streams_[0], device, host)
                 : Kokkos::deep_copy(streams_[1], host, device);
      }
    }
  }

 private:
  static constexpr Index piece = Index{512} << 20U;
  Kokkos::View<char*, Pinned> host_{"host", 2 * piece};
  Kokkos::View<char*> device_{"device", 2 * piece};
  std::vector<Space> streams_ = Kokkos::Experimental::partition_space(Space{}, std::vector{1, 1});
};

/// Runs `work` once, and sets the counters `up` and `down` to its traffic, as shares of `bytes`.
inline void count_traffic(benchmark::State& state, double bytes,
                          const std::function<void()>& work) {
  reset_report();
  work();
  const Report::Row all = report().total();
  state.counters["up"] = static_cast<double>(all.to_device.bytes) / bytes;
  state.counters["down"] = static_cast<double>(all.from_device.bytes) / bytes;
}

}  // namespace millrace::perf
