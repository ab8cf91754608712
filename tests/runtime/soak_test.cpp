// Tests that no kind of memory grows during a long run of small operations.
#include <malloc.h>

#include <cstring>

#include "engine/plan/plan_cache.hpp"
#include "support/fault_injecting_device.hpp"
#include "support/messages.hpp"
#include "support/operations.hpp"

#ifdef __SANITIZE_ADDRESS__
extern "C" std::size_t __sanitizer_get_current_allocated_bytes();
#endif

namespace millrace::test {
namespace {

std::size_t heap_bytes_in_use() {
  // The cache of plans fills up slowly, to a bound that has a test of its own.
  detail::clear_plan_cache();
#ifdef __SANITIZE_ADDRESS__
  return __sanitizer_get_current_allocated_bytes();
#else
  const auto heap = mallinfo2();
  return heap.uordblks + heap.hblkhd;
#endif
}

/// The growth of the heap that is tolerated. What glibc caches for each thread counts as in use.
/// ctest switches that cache off, and then the least leak in any one operation exceeds this. A
/// GPU's driver has caches of its own.
std::size_t heap_noise(const detail::AnyExecutionSpace& instance) {
  const char* const tunables = std::getenv("GLIBC_TUNABLES");  // NOLINT(concurrency-mt-unsafe)
  const bool is_exact = tunables != nullptr && std::strstr(tunables, "tcache_count=0") != nullptr;
  return is_exact && instance.on_host ? 32 << 10 : 1 << 20;
}

}  // namespace

BOOST_AUTO_TEST_SUITE(soak)

BOOST_AUTO_TEST_CASE(memory_stays_flat_over_many_mixed_operations) {
  const Options staged{.staging = Staging::always};
  detail::ExecutorContext exec = new_executor(staged);
  const detail::ExecutorContext usual = new_executor({});
  FaultInjectingDevice injector(exec.instance);
  injector.attach_to(exec);
  injector.attach_to(usual);
  const CapturedStderr caught;
  Random random(1);
  Index wrong = 0;
  const auto mix = [&](Index operations, Index most_elements) {
    for (Index done = 0; done < operations; ++done) {
      const Index size = random.between(20, most_elements);
      const Operation operation = valid_operations.at(done % valid_operations.size());
      if (random.one_in(500)) injector.attach_to(exec = new_executor(staged));
      if (random.one_in(40)) {
        wrong += attempt(Operation::out_of_bounds, exec, size).error.empty() ? 1 : 0;
      } else if (random.one_in(40)) {
        injector->failing_call = injector->calls + random.between(0, 10);
        wrong += attempt(operation, exec, size).is_old_or_right() ? 0 : 1;
        injector->failing_call = -1;
      } else {
        wrong += attempt(operation, random.one_in(6) ? exec : usual, size).succeeded() ? 0 : 1;
      }
    }
  };

  mix(500, 60);
  const std::size_t heap = heap_bytes_in_use();
  const Index allocations = injector->allocations;
  mix(is_fast_build ? 100000 : 2000, 40);
  BOOST_TEST(wrong == 0);
  BOOST_TEST(injector->allocations == allocations);
  BOOST_TEST(heap_bytes_in_use() < heap + heap_noise(exec.instance));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace millrace::test
