// Tests chains that run in the background after `start`: their order, errors and cancellation.
#include <thread>

#include "support/blur.hpp"
#include "support/gate.hpp"

namespace millrace::test::start_tests {

constexpr Index n = 3000;

struct Gated {
  Words a = ramp<unsigned>(n);
  Words b = Words(n, 7);
  Words c = Words(n, 8);
  Words twice_blurred = blurred(blurred(a, b), c);

  Gate gate;
  /// Its chains get through one chunk, and then wait for the gate.
  Executor slow{{.chunk = 100,
                 .buffers = 1,
                 .staging = Staging::always,
                 .progress = [open = gate.opened()](const Progress&) { open.wait(); }}};

  static Chain<Line> blurring(const Words& in, Words& out) {
    return chunked(inside(in)) | for_each("blur", blur(in, out));
  }
};

BOOST_FIXTURE_TEST_SUITE(started_chains, Gated)

BOOST_AUTO_TEST_CASE(a_chain_on_another_executor_waits_for_what_it_reads) {
  const Token first = start(slow, blurring(a, b));
  Token second = start(staged(), blurring(b, c));
  BOOST_TEST(!second.ready());
  const std::jthread opener = gate.open_when_all_threads_wait();
  second.wait();
  BOOST_TEST((c == twice_blurred));
}

BOOST_AUTO_TEST_CASE(a_loop_waits_to_overwrite_what_a_chain_reads) {
  const Words expected = blurred(a, b);
  Token token = start(slow, blurring(a, b));
  const std::jthread opener = gate.open_when_all_threads_wait();
  parallel_for_chunked(inside(a), blur(c, a));
  token.wait();
  BOOST_TEST((b == expected));
}

BOOST_AUTO_TEST_CASE(a_region_waits_for_a_chain) {
  const Token token = start(slow, blurring(a, b));
  const std::jthread opener = gate.open_when_all_threads_wait();
  const DataRegion region(staged(), to(b));
  parallel_for_chunked(staged(), inside(b), blur(b, c));
  BOOST_TEST((c == twice_blurred));
}

BOOST_AUTO_TEST_CASE(work_that_only_shares_an_input_does_not_wait) {
  const Token token = start(slow, blurring(a, b));
  sync_wait(staged(), blurring(a, c));
  BOOST_TEST(!token.ready());
  gate.open();
  BOOST_TEST((c == blurred(a, c)));
}

BOOST_AUTO_TEST_CASE(a_token_holds_the_views_and_waits_when_destroyed) {
  const Words expected = blurred(a, b);
  {
    Token token;
    {
      const Kokkos::View<unsigned*, Kokkos::HostSpace> in("in", n);
      std::copy(a.begin(), a.end(), in.data());
      token =
          start(slow.with({}),
                chunked(inside(a)) | for_each(Blur{window(to(in), {.halo = 1}), window(from(b))}));
    }
    gate.open();
  }
  BOOST_TEST((b == expected));
}

BOOST_AUTO_TEST_CASE(errors_come_at_the_wait_and_later_chains_run) {
  const Executor exec = staged(100);
  Token too_small = start(exec.with({.memory_limit = 8}), blurring(a, b));
  Token outside = start(exec, chunked(Line(0, n)) | for_each(blur(a, b)));
  Token negative = start(exec, chunked(-1) | for_each(blur(a, b)));
  Token fine = start(exec, blurring(a, c));
  BOOST_CHECK_THROW(too_small.wait(), MemoryLimitError);
  BOOST_CHECK_THROW(outside.wait(), AccessError);
  BOOST_CHECK_THROW(negative.wait(), ArgumentError);
  fine.wait();
  BOOST_TEST((c == blurred(a, c)));
}

BOOST_AUTO_TEST_CASE(the_error_of_a_dropped_token_reaches_the_next_call_once) {
  const Executor exec = staged(100);
  const auto outside = chunked(Line(0, n)) | for_each(blur(a, b));
  Token fine;
  const std::vector<std::function<void()>> calls{
      [&] { exec.fence(); }, [&] { fine.wait(); }, [&] { sync_wait(exec, blurring(a, c)); },
      [&] { std::ignore = start(exec, blurring(a, c)); },
      [&] { parallel_for_chunked(exec, inside(a), blur(a, c)); }};
  for (const auto& next : calls) {
    fine = start(exec, blurring(a, c));
    Token overwritten = start(exec, outside);
    overwritten = Token();
    BOOST_CHECK_THROW(next(), AccessError);
    BOOST_CHECK_NO_THROW(next());
  }
}

BOOST_AUTO_TEST_CASE(an_executor_that_ends_prints_the_error_of_a_dropped_token) {
  const CapturedStderr errors;
  std::ignore = start(staged(100), chunked(Line(0, n)) | for_each("wide", blur(a, b)));
  BOOST_TEST(mentions(errors.text.str(), "loop \"wide\" used"));
}

BOOST_AUTO_TEST_CASE(a_callback_may_fence_its_executor_and_start_a_chain_there) {
  for (const Executor& exec : {staged(n / 2), Executor()}) {
    c.assign(n, 8);
    start(exec, chunked(n) | call([&, held = window(to(b))](const auto& /*chunk*/) {
                  exec.fence();
                  if (held.size() > 0) start(exec, blurring(a, c)).wait();
                }))
        .wait();
    BOOST_TEST((c == blurred(a, Words(n, 8))));
  }
}

BOOST_AUTO_TEST_CASE(a_fence_in_a_callback_waits_for_the_chains_of_another_executor) {
  const Token first = start(slow, blurring(a, b));
  const std::jthread opener = gate.open_when_all_threads_wait();
  start(Executor(), chunked(1) | call([&](const auto& /*chunk*/) {
                      slow.fence();
                      c = blurred(b, c);
                    }))
      .wait();
  BOOST_TEST((c == twice_blurred));
}

BOOST_AUTO_TEST_CASE(a_chain_waits_for_all_of_many_like_chains_on_another_executor) {
  std::vector<Token> tokens;
  tokens.reserve(100);
  Words expected = a;
  Words between = b;
  for (int step = 0; step < 50; ++step) {
    tokens.push_back(start(slow.with({.chunk = n}), blurring(a, b)));
    tokens.push_back(start(slow.with({.chunk = n}), blurring(b, a)));
    between = blurred(expected, between);
    expected = blurred(between, expected);
  }
  const std::jthread opener = gate.open_when_all_threads_wait();
  sync_wait(staged(), blurring(a, c));
  BOOST_TEST((c == blurred(expected, c)));
}

BOOST_AUTO_TEST_CASE(a_stopped_chain_leaves_each_element_old_or_right) {
  const Words right = blurred(a, b);
  for (const Staging staging : {Staging::always, Staging::automatic}) {
    b.assign(n, 7);
    const std::stop_source stop;
    const Executor exec({.chunk = 100, .staging = staging, .progress = [&](const Progress&) {
                           std::stop_source(stop).request_stop();
                         }});
    unsigned sum = 5;
    const auto work = blurring(a, b) | reduce(SumOfWords{window(to(b))}, sum);
    BOOST_CHECK_THROW(start(exec, work, stop.get_token()).wait(), CancelledError);
    BOOST_TEST(count_wrong(n, [&](Index i) { return b[i] == 7 || b[i] == right[i]; }) == 0);
    BOOST_TEST(b[1] == right[1]);
    BOOST_TEST(b[n - 2] == 7U);
    BOOST_TEST(sum == 5U);
    sync_wait(exec, work);
    BOOST_TEST((b == right));
  }
}

BOOST_AUTO_TEST_CASE(a_chain_that_is_stopped_before_it_begins_does_nothing) {
  // NOLINTNEXTLINE(misc-const-correctness): the standard's request_stop is not const.
  std::stop_source stop;
  const Token first = start(slow, blurring(a, b));
  Token second = start(slow, blurring(b, c), stop.get_token());
  stop.request_stop();
  gate.open();
  BOOST_CHECK_THROW(second.wait(), CancelledError);
  BOOST_TEST((c == Words(n, 8)));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace millrace::test::start_tests
