// Tests that bad input or a failing device gives a loop a clear error, and leaves no work in
// flight, no leak and no wrong value.
#include "support/loops.hpp"

namespace millrace::test {
namespace {

/// Reads one element far away in a single iteration.
void stray_at(const Executor& exec, const Twice& windows, Index stray) {
  parallel_for_chunked(
      exec, "stray", windows.in.size(),
      KOKKOS_LAMBDA(Index i) { windows.out(i) = 2 * windows.in(i == stray ? 3 : i); });
}

void write_sideways(const Executor& exec, const Window<double, 2>& w) {
  parallel_for_chunked(
      exec, "sideways", w.extent(0), KOKKOS_LAMBDA(int i) { w(i, i == 5 ? 2 : 1) = 1; });
}

void divide_by_next(const Executor& exec, const Window<int, 1>& w) {
  parallel_for_chunked(exec, w.size(), KOKKOS_LAMBDA(int i) { w(i) = i / w(i == 9 ? 10 : i); });
}

}  // namespace

BOOST_FIXTURE_TEST_SUITE(loop_failures, OnFaultInjectingDevice)

BOOST_AUTO_TEST_CASE(an_access_outside_the_window_is_named_and_nothing_more_is_written) {
  const std::vector in = ramp(1000);
  const Kokkos::View<double*, Kokkos::SharedHostPinnedSpace> pinned("out", 1000);
  std::vector<double> pageable(1000);
  injector->stalls = true;
  for (const std::span<double> out : {std::span(pageable), std::span(pinned.data(), 1000)}) {
    injector->user_memory =
        out.data() == pinned.data() ? detail::MemoryKind::pinned : detail::MemoryKind::pageable;
    std::fill(out.begin(), out.end(), -1);
    const Twice windows{window(in, {.label = "in"}), window(from(out))};
    BOOST_TEST(
        mentions(message_of<AccessError>([&] { stray_at(executor({.chunk = 100}), windows, 555); }),
                 "loop \"stray\" used window \"in\" at (3), but it holds [500, 600)"));
    BOOST_TEST(count_wrong(1000, [&](Index i) { return out[i] == (i < 500 ? 2 * in[i] : -1); }) ==
               0);
    BOOST_TEST(injector->undrained == 0);
  }
}

BOOST_AUTO_TEST_CASE(every_dimension_of_a_write_is_checked) {
  const Kokkos::View<double**, Kokkos::HostSpace> grid("grid", 8, 4);
  BOOST_TEST(mentions(message_of<AccessError>([&] {
                        write_sideways(executor(),
                                       window(grid, {.dims = {follow(0), fixed(0, 2)}}));
                      }),
                      "window \"grid\" at (5, 2), but it holds [0, 8) x [0, 2)"));
  BOOST_TEST(std::count(grid.data(), grid.data() + 32, 0.0) == 32);
}

BOOST_AUTO_TEST_CASE(dividing_by_a_missing_element_is_reported_and_does_not_trap) {
  std::vector values(20, 3);
  BOOST_CHECK_THROW(divide_by_next(executor({.chunk = 10}), window(values)), AccessError);
}

BOOST_AUTO_TEST_CASE(a_halo_does_not_reach_outside_the_array) {
  const std::vector in = ramp(10);
  std::vector<double> out(10);
  const Twice body{window(in, {.halo = 1}), window(from(out)), -1};
  BOOST_TEST(mentions(message_of<AccessError>([&] { parallel_for_chunked(executor(), 10, body); }),
                      "at (-1), outside the array, which is [0, 10)"));
}

BOOST_AUTO_TEST_CASE(an_unbound_window_is_an_error_if_it_is_used) {
  std::vector<double> out(1);
  const Twice body{{}, window(from(out))};
  BOOST_TEST(mentions(message_of<AccessError>([&] { parallel_for_chunked(executor(), 1, body); }),
                      "an unbound window at (0)"));
}

BOOST_AUTO_TEST_CASE(a_limit_that_is_too_small_states_the_minimum) {
  const std::vector in = ramp(20);
  std::vector<double> out(20);
  std::size_t minimum = 0;
  try {
    parallel_for_chunked(executor({.memory_limit = 16}), "twice", 20, twice(in, out));
  } catch (const MemoryLimitError& error) {
    minimum = error.minimum();
    BOOST_TEST(mentions(error.what(), "at least " + std::to_string(minimum) + " bytes"));
  }
  BOOST_TEST(minimum > 16U);
  BOOST_TEST(injector->calls == 0);
  parallel_for_chunked(executor({.memory_limit = minimum}), 20, twice(in, out));
  BOOST_TEST(is_twice(in, out));
}

BOOST_AUTO_TEST_CASE(options_and_counts_out_of_range_are_refused) {
  BOOST_TEST(mentions(message_of<ArgumentError>([] { Executor({.chunk = -1}); }), "chunk is -1"));
  BOOST_CHECK_THROW(std::ignore = Executor().with({.buffers = -2}), ArgumentError);
  BOOST_CHECK_THROW(parallel_for_chunked(-1, Twice{}), ArgumentError);
}

BOOST_AUTO_TEST_CASE(memory_that_the_device_lacks_is_an_error_and_the_executor_goes_on) {
  // One element, repeated for eight petabytes.
  const std::vector in = ramp(20);
  const Kokkos::View<const double*, Kokkos::LayoutStride, Kokkos::HostSpace> endless(
      in.data(), Kokkos::LayoutStride(std::size_t{1} << 50U, 0));
  std::vector out(20, -1.0);
  const Executor exec = staged(0, std::numeric_limits<std::size_t>::max());
  const Twice body{window(endless, {.dims = {whole()}}), window(from(out))};
  BOOST_TEST(mentions(message_of<AllocationError>([&] { parallel_for_chunked(exec, 20, body); }),
                      "could not allocate 8 PiB of device memory"));
  BOOST_TEST(out == std::vector(20, -1.0));
  parallel_for_chunked(exec, 20, twice(in, out));
  BOOST_TEST(is_twice(in, out));
}

BOOST_AUTO_TEST_CASE(a_failure_at_any_allocation_or_operation_leaves_old_or_right_values) {
  const std::vector in = ramp(1500);
  const Executor exec = executor({.chunk = 400});
  injector->stalls = true;
  int failures = 0;
  for (bool failed = true; failed; ++failures) {
    std::vector out(1500, -1.0);
    injector->calls = 0;
    injector->failing_call = failures;
    try {
      parallel_for_chunked(exec, 1500, twice(in, out));
      failed = false;
      BOOST_TEST(is_twice(in, out));
    } catch (const AllocationError&) {
      BOOST_TEST(out == std::vector(1500, -1.0));
    } catch (const DeviceError&) {
      BOOST_TEST(count_wrong(1500, [&](Index i) { return out[i] == -1 || out[i] == 2 * in[i]; }) ==
                 0);
    }
    BOOST_REQUIRE(injector->undrained == 0);
    injector.device().trim();
    BOOST_REQUIRE(injector->live_allocations == 0);
  }
  BOOST_TEST(failures > 30);
}

BOOST_AUTO_TEST_CASE(a_progress_callback_can_end_the_loop) {
  const std::vector in = ramp(10000);
  std::vector out(10000, -1.0);
  const Executor exec = executor({.chunk = 100, .progress = [](const Progress& progress) {
                                    if (progress.done >= 300) throw std::logic_error("enough");
                                  }});
  BOOST_CHECK_THROW(parallel_for_chunked(exec, 10000, twice(in, out)), std::logic_error);
  BOOST_TEST(out[299] == 598);
  BOOST_TEST(out.back() == -1);
  BOOST_TEST(injector->undrained == 0);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace millrace::test
