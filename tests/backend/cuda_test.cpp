// Tests what only a GPU can show: pinned and managed memory, the current device, and crashes.
#include <cuda_runtime_api.h>
#include <sys/mman.h>

#include <Kokkos_Core.hpp>
#include <thread>

#include "backend/cuda/api.hpp"
#include "backend/cuda/queue.hpp"
#include "support/loops.hpp"

namespace millrace::test {
namespace {

void crash_at(const Executor& exec, const Twice& windows, Index fatal) {
  double* nowhere = nullptr;
  parallel_for_chunked(
      exec, windows.in.size(), KOKKOS_LAMBDA(Index i) {
        if (i == fatal) *nowhere = 1;  // NOLINT(clang-analyzer-core.NullDereference)
        windows(i);
      });
}

/// The current device of this thread, or -1: before, during and after a launch on `device`.
std::vector<int> devices_around_a_launch(int device) {
  std::vector<int> seen;
  const auto look = [&] { seen.push_back(detail::cuda::current_device().value_or(-1)); };
  look();
  detail::cuda::make_queue(device, detail::QueueRole::compute)->launch(look);
  look();
  return seen;
}

}  // namespace

BOOST_AUTO_TEST_SUITE(cuda_backend)

BOOST_AUTO_TEST_CASE(registered_memory_is_pinned_only_where_all_of_an_array_is) {
  const std::size_t n = 1 << 16;
  const std::size_t bytes = n * sizeof(double);
  void* memory =
      mmap(nullptr, 2 * bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  BOOST_REQUIRE(cudaHostRegister(memory, bytes, cudaHostRegisterDefault) == cudaSuccess);
  const std::span all(static_cast<double*>(memory), 2 * n);
  for (const std::size_t count : {n, n + 1}) {
    std::fill(all.begin(), all.end(), 1.0);
    const Executor exec;
    parallel_for_chunked(exec, count, Twice{window(to(all)), window(from(all))});
    BOOST_TEST(std::count(all.begin(), all.end(), 2.0) == static_cast<Index>(count));
    BOOST_TEST((exec.statistics().bytes_staged == 0) == (count == n));
  }
  BOOST_TEST(cudaHostUnregister(memory) == cudaSuccess);
  munmap(memory, 2 * bytes);
}

BOOST_AUTO_TEST_CASE(a_large_pinned_download_may_start_anywhere_in_a_cache_line) {
  const Index n = 1 << 21;
  const std::vector in = ramp(n);
  const Kokkos::View<double*, Kokkos::SharedHostPinnedSpace> out("out", n);
  parallel_for_chunked(Executor({.chunk = n / 2}), Kokkos::RangePolicy(3, n),
                       Twice{window(in), window(from(out))});
  BOOST_TEST(count_wrong(n, [&](Index i) { return out(i) == (i < 3 ? 0 : 2 * in[i]); }) == 0);
}

BOOST_AUTO_TEST_CASE(managed_memory_is_used_where_it_is) {
  const Kokkos::View<double*, Kokkos::SharedSpace> values("values", 100);
  Kokkos::deep_copy(values, 21);
  const Executor exec;
  parallel_for_chunked(exec, 100, Twice{window(to(values)), window(from(values))});
  exec.fence();
  BOOST_TEST(values(99) == 42);
  BOOST_TEST(exec.statistics().loops == 0U);
}

BOOST_AUTO_TEST_CASE(a_host_loop_stages_on_the_host_and_refuses_device_memory) {
  using Host = Kokkos::DefaultHostExecutionSpace;
  const std::vector in = ramp(100);
  std::vector<double> out(100);
  const Executor exec(Host{}, {.chunk = 30, .staging = Staging::always});
  parallel_for_chunked(exec, Kokkos::RangePolicy<Host>(0, 100), twice(in, out));
  BOOST_TEST(is_twice(in, out));

  const Twice mixed{window(to(Kokkos::View<double*>("resident", 100))), window(from(out))};
  BOOST_TEST(mentions(message_of<ArgumentError>(
                          [&] { parallel_for_chunked(Kokkos::RangePolicy<Host>(0, 100), mixed); }),
                      "window \"resident\" is in device memory"));
  BOOST_TEST(mentions(message_of<ArgumentError>([&] { parallel_for_chunked(exec, 100, mixed); }),
                      "a loop over a count runs on Cuda"));
}

BOOST_AUTO_TEST_CASE(a_launch_runs_on_its_device_and_restores_only_one_that_the_thread_had) {
  int count = 0;
  BOOST_REQUIRE(cudaGetDeviceCount(&count) == cudaSuccess);
  const int own = Kokkos::device_id();
  const int other = (own + 1) % count;
  BOOST_REQUIRE(cudaSetDevice(own) == cudaSuccess);
  const std::vector<int> restored{own, other, own};
  BOOST_TEST(devices_around_a_launch(other) == restored);

  std::vector<int> on_a_new_thread;
  std::thread([&] { on_a_new_thread = devices_around_a_launch(other); }).join();
  const std::vector<int> kept{-1, other, other};
  BOOST_TEST(on_a_new_thread == kept);
}

BOOST_AUTO_TEST_SUITE_END()

// This test leaves no device memory for others, so it runs only by name.
BOOST_AUTO_TEST_CASE(a_loop_takes_more_data_than_the_card_has_free, *boost::unit_test::disabled()) {
  constexpr std::size_t left = std::size_t{1} << 30U;
  std::size_t free_bytes = 0;
  std::size_t all_bytes = 0;
  BOOST_REQUIRE(cudaMemGetInfo(&free_bytes, &all_bytes) == cudaSuccess);
  const Kokkos::View<char*> rest(Kokkos::view_alloc(Kokkos::WithoutInitializing, "rest"),
                                 std::max(free_bytes, left) - left);
  const std::vector in = ramp(2 * left / sizeof(double));
  std::vector<double> out(in.size());
  parallel_for_chunked(Executor(), in.size(), twice(in, out));
  BOOST_TEST(is_twice(in, out));
}

// After this the process has no usable GPU, and Kokkos could not finalise: it runs only by name.
BOOST_AUTO_TEST_CASE(a_crashing_kernel_is_a_device_error, *boost::unit_test::disabled()) {
  const Index n = 1 << 22;
  const std::vector in = ramp(n);
  std::vector out(n, -1.0);
  const Executor exec({.chunk = n / 16});
  const std::string message =
      message_of<DeviceError>([&] { crash_at(exec, twice(in, out), n / 2); });
  const bool sound = count_wrong(n, [&](Index i) {
                       return out[i] == -1 || (i < n / 2 && out[i] == 2 * in[i]);
                     }) == 0;
  std::cout << message << std::endl;  // NOLINT(performance-avoid-endl)
  std::_Exit(sound && message.ends_with("(cudaErrorIllegalAddress)") ? 0 : 1);
}

}  // namespace millrace::test
