// Tests mapping calls with `nowait`, and mapping calls from several threads.
#include <thread>

#include "mapping/table/present_table.hpp"
#include "support/gate.hpp"
#include "support/mapping.hpp"

namespace millrace::test {

/// Keeps a device's asynchronous transfers from starting, until it is opened.
struct TransferGate : Gate {
  explicit TransferGate(detail::Device& device) {
    std::ignore = device.table().async_transfers().post([signal = opened()] { signal.wait(); });
  }
};

BOOST_FIXTURE_TEST_SUITE(mapping_concurrency, WithPresentTable)

BOOST_AUTO_TEST_CASE(nowait_calls_return_before_their_copies_and_keep_their_order) {
  injector->stalls = false;
  Vec v = vec(1000);
  DataRegion(exec, tofrom(v)).close();
  exec.reset_statistics();
  TransferGate gate(injector.device());
  const Token entered = enter_data(exec, nowait, alloc(v));
  const Token updated = update(exec, nowait, to(v));
  BOOST_TEST(is_present(exec, v));
  BOOST_TEST(device(exec, v) != &v);
  Token left = exit_data(exec, nowait, from(v));
  BOOST_TEST(!is_present(exec, v));
  BOOST_TEST((!entered.ready() && !updated.ready() && !left.ready() && uploaded() == 0));
  gate.open();
  left.wait();
  BOOST_TEST(downloaded() == 8008U);
  BOOST_TEST(counts_from(v, 0));
}

BOOST_AUTO_TEST_CASE(a_loop_waits_for_its_own_data_and_for_no_other) {
  injector->stalls = false;
  const std::vector<double> in = ramp(500);
  std::vector<double> out(500);
  std::vector<double> late = ramp(500);
  DataRegion early(exec, to(in), from(out));
  TransferGate gate(injector.device());
  DataRegion region(exec, nowait, tofrom(late));
  parallel_for_chunked(exec, 500, twice(in, out));

  const std::jthread opener = gate.open_when_all_threads_wait();
  parallel_for_chunked(exec, 500, twice(late, out));
  const Token closed = early.close(nowait);
  region.wait();
  exec.fence();
  BOOST_TEST(is_twice(late, out));
}

BOOST_AUTO_TEST_CASE(a_streamed_loop_waits_for_data_that_is_on_its_way_back) {
  injector->stalls = false;
  std::vector<double> in(100);
  std::vector<double> out(100);
  DataRegion region(exec, tofrom(in));
  poke(region.device(in).data() + 7, 7);
  TransferGate gate(injector.device());
  const Token closed = region.close(nowait);
  const std::jthread opener = gate.open_when_all_threads_wait();
  parallel_for_chunked(exec, 100, twice(in, out));
  BOOST_TEST(out[7] == 14);
}

BOOST_AUTO_TEST_CASE(copies_come_after_a_long_loop_on_any_instance) {
  std::vector<double> x(64);
  const Executor usual = staged();
  const Space other =
      on_host ? Space{} : Kokkos::Experimental::partition_space(Space{}, std::vector{1}).front();
  const auto w = window(x);
  for (const bool waits : {true, false}) {
    const DataRegion region(usual, to(x));
    parallel_for_chunked(
        Kokkos::RangePolicy(other, 0, 64), KOKKOS_LAMBDA(int i) {
          double value = w(i);
          for (int step = 0; step < 100000; ++step) value = Kokkos::sqrt(value * value) + 1;
          w(i) = value;
        });
    waits ? update(usual, from(x)) : update(usual, nowait, from(x)).wait();
    BOOST_TEST(x.back() == (waits ? 100000 : 200000));
  }
}

BOOST_AUTO_TEST_CASE(threads_may_map_shared_and_private_data_at_once) {
  constexpr int rounds = 60;
  const Executor usual = staged();
  Vec common = vec(300);
  std::array own{vec(10), vec(2000), vec(50), vec(1)};
  std::atomic<int> faults = 0;
  {
    std::vector<std::jthread> threads;
    threads.reserve(own.size());
    for (Vec& mine : own) {
      threads.emplace_back([&] {
        const Executor where = mine.len % 20 == 0 ? usual : staged();
        for (int round = 0; round < rounds; ++round) {
          const DataRegion region(where, to(common));
          enter_data(where, nowait, to(mine), present(common)).wait();
          faults += is_present(where, common.data) ? 0 : 1;
          for (std::size_t i = 0; i < mine.len; ++i) mine.data[i] += 1;
          update(where, to(mine));
          std::fill_n(mine.data, mine.len, -1);
          exit_data(where, release(common));
          round % 2 == 0 ? exit_data(where, from(mine))
                         : exit_data(where, nowait, from(mine)).wait();
        }
      });
    }
  }
  BOOST_TEST(faults == 0);
  for (const Vec& mine : own) BOOST_TEST(counts_from(mine, rounds));
  BOOST_TEST(report(usual).total().present_blocks == 0U);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace millrace::test
