// Tests spilled Views in Kokkos's algorithms and containers, and in windows and chains.
#include <Kokkos_Random.hpp>
#include <Kokkos_ScatterView.hpp>
#include <Kokkos_Sort.hpp>

#include "support/gate.hpp"
#include "views/vectors.hpp"

namespace millrace::test {
namespace {

struct ScatterTwice {
  Kokkos::Experimental::ScatterView<double*> sums;
  Index count;

  KOKKOS_FUNCTION void operator()(Index i) const { sums.access()(i * 7 % count) += 1; }
};

template <class V>
struct SetToOne {
  V out;
  KOKKOS_FUNCTION void operator()(Index i) const { out(i) = 1; }
};

template <class V>
struct SumOf {
  V in;
  KOKKOS_FUNCTION void operator()(Index i, double& sum) const { sum += in(i); }
};

/// Starts a chain that sets `all` to ones after a gate, and then sums `part` on another executor.
template <class All, class Part>
double sum_after_chain(const All& all, const Part& part, Index count) {
  Gate gate;
  const Executor slow({.progress = [open = gate.opened()](const Progress&) { open.wait(); }});
  const View<double*> other("other", 1);
  const Token first = start(slow, chunked(1) | for_each(SetToOne<View<double*>>{other}));
  const Token second = start(slow, chunked(all.extent_int(0)) | for_each(SetToOne<All>{all}));
  const std::jthread opener = gate.open_when_all_threads_wait();
  double sum = 0;
  parallel_reduce_chunked(staged(), count, SumOf<Part>{part}, sum);
  return sum;
}

}  // namespace

BOOST_FIXTURE_TEST_SUITE(views_in_other_code, WithSpilledView)

BOOST_AUTO_TEST_CASE(a_plain_kokkos_loop_takes_spilled_views) {
  const PagedVector out("out", spilled.size());
  Kokkos::parallel_for(out.size(), ScaleInto{out, spilled, 3});
  BOOST_TEST(is_line(out, 3));
}

BOOST_AUTO_TEST_CASE(fill_random_and_sort_take_a_lent_view) {
  discard(spilled);
  Kokkos::fill_random(lend(spilled).view(), Kokkos::Random_XorShift64_Pool<>(1), 1.0, 2.0);
  set_device_budget(pages(6));
  const auto unsorted = millrace::create_mirror_view_and_copy(spilled);
  std::vector expected(unsorted.data(), unsorted.data() + unsorted.size());
  std::ranges::sort(expected);
  BOOST_TEST((expected.front() >= 1 && expected.back() <= 2 && expected.front() < expected.back()));

  Kokkos::sort(lend(spilled).view());
  const auto sorted = millrace::create_mirror_view_and_copy(spilled);
  BOOST_TEST(std::equal(expected.begin(), expected.end(), sorted.data()));
}

BOOST_AUTO_TEST_CASE(a_scatter_view_adds_to_a_spilled_view) {
  const ScatterTwice body{Kokkos::Experimental::ScatterView<double*>(spilled.view()),
                          spilled.extent_int(0)};
  Kokkos::parallel_for(2 * spilled.size(), body);
  auto sums = spilled.view();  // NOLINT(misc-const-correctness): Kokkos 4 needs that.
  Kokkos::Experimental::contribute(sums, body.sums);
  BOOST_TEST(is_line(spilled, 1, 2));
}

BOOST_AUTO_TEST_CASE(a_window_may_be_on_a_spilled_view) {
  set_device_budget(pages(12));
  const PagedVector in = paged_ramp("in", 8);
  std::vector<double> out(in.size());
  // The pages of `in` are lent, so those of the other View make room for the buffers.
  parallel_for_chunked(staged(0, pages(3)), in.extent_int(0),
                       Twice{window(to(in)), window(from(out))});
  BOOST_TEST(is_twice(ramp(std::ssize(out)), out));
}

BOOST_AUTO_TEST_CASE(a_chain_takes_spilled_views_and_a_copy_waits_for_it) {
  const PagedVector middle("middle", spilled.size());
  const PagedVector last("last", spilled.size());
  const auto work = chunked(spilled.extent_int(0)) | for_each(ScaleInto{middle, spilled, 2}) |
                    for_each(ScaleInto{last, middle, 3});
  sync_wait(staged(), work);
  BOOST_TEST(is_line(last, 6));

  millrace::deep_copy(spilled, 1.0);
  Token token = start(staged(), work);
  BOOST_TEST(is_line(last, 0, 6));
  token.wait();
}

BOOST_AUTO_TEST_CASE(a_loop_on_a_subview_waits_for_a_chain_that_holds_the_view) {
  set_device_budget(0);
  const Kokkos::pair<int, int> part(10, 30);
  const PagedVector paged("paged", 100);
  BOOST_TEST(sum_after_chain(paged, millrace::subview(paged, part), 20) == 20);
  const Kokkos::View<double*> plain("plain", 100);
  BOOST_TEST(sum_after_chain(plain, window(to(Kokkos::subview(plain, part))), 20) == 20);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace millrace::test
