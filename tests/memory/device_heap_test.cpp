// Tests the heap of device memory for mapped data, and sorting by address.
#include "memory/device_heap.hpp"

#include <boost/test/unit_test.hpp>

#include "core/arithmetic.hpp"
#include "mapping/sort_by_address.hpp"
#include "support/fault_injecting_device.hpp"
#include "support/random.hpp"

namespace millrace::test {

BOOST_AUTO_TEST_SUITE(device_heap)

BOOST_AUTO_TEST_CASE(ranges_never_overlap_and_all_memory_comes_back) {
  detail::AnyExecutionSpace host;
  host.backend = detail::BackendKind::host;
  FaultInjectingDevice injector(host);
  detail::DeviceMemory& memory = injector.device().memory();
  detail::DeviceHeap heap([&](Index bytes) {
    auto block =
        memory.allocate("arena", detail::round_up(bytes, 2 << 20), detail::BlockUse::mapped);
    const Index begin = detail::address_of(block.get());
    return detail::DeviceHeap::Arena{{begin, begin + memory.size_of(block.get())},
                                     std::move(block)};
  });
  Random random(1);
  std::vector<detail::Interval> taken;
  for (int step = 0; step < 3000 || !taken.empty(); ++step) {
    if (step < 3000 && (taken.empty() || random.one_in(3))) {
      const Index bytes = random.between(1, random.pick({100, 100000, 5000000}));
      const detail::Interval range = heap.allocate(bytes);
      BOOST_TEST_REQUIRE(
          (range.size() == bytes && range.begin % detail::allocation_alignment == 0));
      BOOST_TEST_REQUIRE(
          std::ranges::none_of(taken, [&](const auto& other) { return other.overlaps(range); }));
      const Index cut = range.begin + random.between(1, bytes);
      taken.push_back({range.begin, cut});
      if (cut < range.end) taken.push_back({cut, range.end});
    } else {
      std::swap(taken[random.between(0, std::ssize(taken) - 1)], taken.back());
      heap.deallocate(taken.back());
      taken.pop_back();
    }
  }
  BOOST_TEST(injector->allocations < 100);
  memory.trim();
  BOOST_TEST(injector->live_allocations == 0);
}

BOOST_AUTO_TEST_CASE(sorting_by_address_is_stable_for_any_number_of_runs) {
  Random random(2);
  for (const Index run : {1, 7, 2000, 9000}) {
    detail::PooledVector<std::pair<Index, Index>> items;
    Index address = 0;
    for (Index i = 0; i < 9000; ++i) {
      address = i % run == 0 ? random.between(0, 999) << random.pick({4, 30})
                             : address + random.between(0, 3);
      items.emplace_back(address, i);
    }
    auto expected = items;
    std::ranges::sort(expected);
    detail::sort_by_address(items, [](const auto& item) { return item.first; });
    BOOST_TEST((items == expected));
  }
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace millrace::test
