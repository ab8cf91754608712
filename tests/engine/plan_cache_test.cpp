// Tests that an equal chain is not planned again, and that a chain that differs is.
#include "engine/plan/plan_cache.hpp"

#include "support/blur.hpp"

namespace millrace::test::plan_cache_tests {

struct Accumulate {
  Window<unsigned, 1> sum;
  Window<const unsigned, 1> in;
  KOKKOS_FUNCTION void operator()(Index i) const { sum(i) += in(i); }
};

constexpr Index n = 2000;

namespace {

/// How many plans `work` has had to make.
template <class Work>
Index plans_made_by(const Work& work) {
  const Index before = detail::plan_cache_counts().misses;
  work();
  return detail::plan_cache_counts().misses - before;
}

}  // namespace

struct Arrays {
  Words a = ramp<unsigned>(n);
  Words b = Words(n, 7);
  Words c = Words(n, 9);

  /// Blurs `a` into `b`, and that into `out`, in a new chain. The first loop skips some elements.
  void check(const Executor& exec, Words& out, const Access& access = {.halo = 1}, Index border = 1,
             bool b_is_scratch = false) {
    const Words middle = blurred(a, b, border, 5);
    const Words expected = blurred(middle, out, border);
    Blur first = blur(a, b, 5);
    if (b_is_scratch) first.out = window(alloc(b));
    const Blur second{window(to(b), access), window(from(out))};
    sync_wait(exec, chunked(inside(a, border)) | for_each(first) | for_each(second));
    BOOST_TEST((out == expected));
  }
};

BOOST_FIXTURE_TEST_SUITE(plan_cache, Arrays)

BOOST_AUTO_TEST_CASE(steps_that_build_a_chain_anew_and_swap_its_arrays_soon_need_no_planning) {
  for (const Executor& exec : {staged(0, 4096), Executor({.chunk = 100})}) {
    const auto two_steps = [&] {
      for (int step = 0; step < 2; ++step) {
        check(exec, c);
        std::swap(a, c);
      }
    };
    detail::clear_plan_cache();
    // A GPU's free memory may change with the first buffers.
    BOOST_TEST(plans_made_by(two_steps) > 0);
    two_steps();
    BOOST_TEST(plans_made_by(two_steps) == 0);
  }
}

BOOST_AUTO_TEST_CASE(a_chain_is_right_after_its_arrays_ranges_or_declarations_have_changed) {
  for (const Executor& exec : {staged(50), Executor({.chunk = 50})}) {
    check(exec, c, {.halo = 1}, 300);
    check(exec, c);
    check(exec, a);
    Words other(n, 3);
    check(exec, other);
    check(exec, c, {.dims = {whole()}});
    if (on_host) BOOST_CHECK_THROW(check(exec, c, {.halo = Halo(1, 0)}), AccessError);
    for (Words* words : {&a, &b, &c}) words->resize(n / 2);
    check(exec, c);
    for (Words* words : {&a, &b, &c}) words->resize(n);
    check(exec, c, {.halo = 1}, 1, true);
  }
}

BOOST_AUTO_TEST_CASE(a_chain_has_the_plan_of_its_present_options_barriers_and_labels) {
  const auto head = chunked(inside(a)) | for_each(blur(a, b));
  const auto work = head | for_each(blur(b, c));
  for (const Index chunk : {50, 60}) BOOST_TEST(plan_for(staged(chunk), work)[0].chunk == chunk);
  for (const std::size_t limit : {8192, 4096})
    BOOST_TEST(plan_for(staged(0, limit), work)[0].memory_limit == limit);
  for (const int buffers : {2, 3})
    BOOST_TEST(plan_for(staged(50).with({.buffers = buffers}), work)[0].buffers == buffers);
  BOOST_TEST(plan_for(staged(50), head | barrier() | for_each(blur(b, c))).size() == 2U);
  const Blur renamed{window(to(b), {.halo = 1, .label = "in"}), window(from(c), {.label = "end"})};
  BOOST_TEST(plan_for(staged(50), head | for_each(renamed))[0].arrays.back().label == "end");
}

BOOST_AUTO_TEST_CASE(a_chain_is_right_after_an_array_has_been_mapped_or_unmapped) {
  const Executor exec = staged(50);
  check(exec, c);
  {
    const DataRegion region(exec, to(a));
    exec.reset_statistics();
    check(exec, c);
    BOOST_TEST(exec.statistics().bytes_to_device < 2 * n * sizeof(unsigned));
  }
  std::ranges::reverse(a);
  check(exec, c);
}

BOOST_AUTO_TEST_CASE(a_chain_is_right_after_its_scratch_has_ceased_to_be_uniform) {
  const auto work = chunked(Line(0, n)) | for_each(Accumulate{window(alloc(b)), window(to(a))}) |
                    for_each(Accumulate{window(c), window(to(b))});
  for (const unsigned middle : {7, 8, 7}) {
    std::ranges::fill(b, 7);
    std::ranges::fill(c, 0);
    b[n / 2] = middle;
    sync_wait(staged(50), work);
    BOOST_TEST(count_wrong(n, [&](Index i) { return c[i] == i + (i == n / 2 ? middle : 7); }) == 0);
  }
}

BOOST_AUTO_TEST_CASE(a_range_function_is_asked_again_in_each_run) {
  Index reach = 0;
  const auto near = [&](Index begin, Index end) { return std::pair(begin - reach, end + reach); };
  const Access access{.dims = {follow(0, near)}};
  BOOST_CHECK_THROW(check(staged(50), c, access), AccessError);
  reach = 1;
  check(staged(50), c, access);
}

BOOST_AUTO_TEST_CASE(the_cache_has_a_bounded_size) {
  constexpr Index most = detail::PlanCacheCounts::most_words;
  const Blur first{window(to(a), {.halo = 1, .label = std::string(most / 5, 'a')}),
                   window(from(b))};
  const auto work = chunked(inside(a)) | for_each(first) | for_each(blur(b, c));
  for (Index chunk = 50; chunk < 54; ++chunk) {
    BOOST_TEST(plans_made_by([&] { std::ignore = plan_for(staged(chunk), work); }) == 2);
    BOOST_TEST(detail::plan_cache_counts().words <= most);
  }
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace millrace::test::plan_cache_tests
