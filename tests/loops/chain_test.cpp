// Tests what chains of loops compute, and which arrays they transfer.
#include "support/blur.hpp"

namespace millrace::test::chain_tests {

constexpr Index n = 20000;
constexpr std::size_t array_bytes = n * sizeof(unsigned);

struct Arrays : OnFaultInjectingDevice {
  Words a = ramp<unsigned>(n);
  Words b = Words(n, 7);
  Words c = Words(n, 8);
  Words d = Words(n, 9);

  /// Three loops from `a` to `d`, through scratch.
  Chain<Line> through_scratch() {
    return chunked(inside(a)) | for_each("one", blur_to_scratch(a, b)) |
           for_each("two", inside(a, 2), blur_to_scratch(b, c)) |
           for_each("three", inside(a, 3), blur(c, d));
  }
  Words thrice_blurred = blurred(blurred(blurred(a, b), c, 2), d, 3);
};

struct Prefixes {
  Window<unsigned, 1> words;
  KOKKOS_FUNCTION void operator()(Index i, unsigned& sum, bool final) const {
    sum += words(i);
    if (final) words(i) = sum;
  }
};

struct AddResult {
  Window<unsigned, 1> words;
  Window<const unsigned, 0> result;
  KOKKOS_FUNCTION void operator()(Index i) const { words(i) += result(); }
};

struct SumOfRows {
  Window<const unsigned, 1> offsets;
  Window<const unsigned, 1> values;
  KOKKOS_FUNCTION void operator()(Index row, unsigned& sum) const {
    for (unsigned k = offsets(row); k < offsets(row + 1); ++k) sum += values(k);
  }
};

struct Totals {
  unsigned sum;
  unsigned added;
};

struct AddSum {
  Mapped<Totals> totals;
  Window<unsigned, 1> words;
  KOKKOS_FUNCTION void operator()(Index i) const {
    words(i) += totals->sum;
    if (i == 0) ++totals->added;
  }
  KOKKOS_FUNCTION void operator()(Index i, unsigned& sum) const { sum += words(i); }
};

struct Rows {
  Window<const unsigned, 2> in;
  Window<unsigned, 2> out;
  KOKKOS_FUNCTION void operator()(int i, int j) const {
    out(i, j) = (3 * in(i - 1, j + 1)) + in(i + 1, j - 1);
  }
};

struct CopyChunk {
  Window<const unsigned, 1> in;
  Window<WriteOnly<unsigned>, 1> out;
  void operator()(const Chunk<>& chunk) const {
    Kokkos::deep_copy(chunk.space(), chunk.overwrite<Kokkos::LayoutRight>(out),
                      chunk.view<Kokkos::LayoutRight>(in));
  }
};

BOOST_FIXTURE_TEST_SUITE(loop_chains, Arrays)

BOOST_AUTO_TEST_CASE(a_chain_is_lazy_and_scratch_is_never_transferred) {
  const Executor exec = executor({.memory_limit = 16 << 10});
  const auto work = through_scratch();
  BOOST_TEST(d[5] == 9U);
  sync_wait(exec, work);
  BOOST_TEST((d == thrice_blurred));
  BOOST_TEST((b == Words(n, 7)));
  BOOST_TEST(exec.statistics().bytes_to_device == array_bytes);
  BOOST_TEST(exec.statistics().bytes_from_device == array_bytes - (6 * sizeof(unsigned)));
  BOOST_TEST(exec.statistics().peak_bytes <= 16U << 10U);
}

BOOST_AUTO_TEST_CASE(what_is_written_before_it_is_read_is_not_uploaded) {
  const Words expected = blurred(blurred(a, b), c);
  const Executor exec = executor({.memory_limit = 16 << 10});
  sync_wait(exec, chunked(inside(a)) | (for_each(blur(a, b)) | for_each(blur(b, c))));
  BOOST_TEST((c == expected));
  BOOST_TEST(exec.statistics().bytes_to_device == array_bytes + (2 * sizeof(unsigned)));
  BOOST_TEST(exec.statistics().bytes_from_device == 2 * (array_bytes - (2 * sizeof(unsigned))));
}

BOOST_AUTO_TEST_CASE(a_later_stage_sees_the_host_value_of_a_skipped_element) {
  const Words expected = blurred(blurred(a, b, 1, n / 2), c);
  const Executor exec = executor({.chunk = 500});
  sync_wait(exec, chunked(inside(a)) | for_each(blur(a, b, n / 2)) | for_each(blur(b, c)));
  BOOST_TEST((c == expected));
  BOOST_TEST(exec.statistics().bytes_to_device <= array_bytes * 8 / 5);
}

BOOST_AUTO_TEST_CASE(a_later_stage_reads_a_result) {
  const Words once = blurred(a, b);
  const unsigned sum = std::accumulate(once.begin(), once.end(), 0U);
  const Kokkos::View<unsigned, Kokkos::HostSpace> result("result");
  const auto work = chunked(Line(0, n)) | for_each(inside(a), blur(a, b)) |
                    reduce("sum", SumOfWords{window(to(b))}, result) |
                    for_each(AddResult{window(c), window(to(result))});
  const Executor exec = executor({.chunk = 999});
  BOOST_TEST(plan_for(exec, work).size() == 2U);
  sync_wait(exec, work);
  BOOST_TEST((c == Words(n, 8 + sum)));
}

BOOST_AUTO_TEST_CASE(scans_and_callbacks_are_stages_on_any_executor) {
  Words sums(n);
  std::partial_sum(a.begin(), a.end(), sums.begin());
  for (const Executor& exec : {executor({.chunk = 999}), Executor({.chunk = 777}), Executor()}) {
    unsigned total = 0;
    sync_wait(exec, chunked(Line(0, n)) | call(CopyChunk{window(to(a)), window(from(b))}) |
                        scan(Prefixes{window(b)}) | for_each(inside(a), blur(b, c)) |
                        reduce(n, SumOfWords{window(to(b))}, total));
    BOOST_TEST((c == blurred(sums, c)));
    BOOST_TEST(total == std::accumulate(sums.begin(), sums.end(), 0U));
    BOOST_TEST(exec.statistics().bytes_to_device <= array_bytes);
  }
}

BOOST_AUTO_TEST_CASE(scratch_stays_on_the_device_across_a_barrier_and_within_the_limit) {
  const Words expected = blurred(blurred(a, b), c, 2);
  const auto work = chunked(inside(a)) | for_each(blur_to_scratch(a, b)) | barrier() |
                    for_each(inside(a, 2), blur(b, c));
  const Executor exec = executor({.memory_limit = array_bytes + 8192});
  sync_wait(exec, work);
  BOOST_TEST((c == expected));
  BOOST_TEST((b == Words(n, 7)));
  BOOST_TEST(exec.statistics().bytes_to_device == array_bytes);
  BOOST_TEST(exec.statistics().peak_bytes > array_bytes);
  BOOST_TEST(exec.statistics().peak_bytes <= array_bytes + 8192);
}

BOOST_AUTO_TEST_CASE(a_stage_that_must_wait_for_all_begins_a_pass_if_memory_is_short) {
  const Words expected = blurred(blurred(a, b), c);
  Blur wrapping = blur(b, c);
  wrapping.in = window(to(b), {.halo = wrap(2)});
  const auto work = chunked(inside(a)) | for_each(blur(a, b)) | for_each(wrapping);
  BOOST_TEST(plan_for(executor(), work).size() == 1U);
  const Executor exec = executor({.memory_limit = 16 << 10});
  BOOST_TEST(plan_for(exec, work).size() == 2U);
  sync_wait(exec, work);
  BOOST_TEST((c == expected));
}

BOOST_AUTO_TEST_CASE(mapped_data_orders_stages_and_does_not_move) {
  const Words expected = blurred(blurred(a, b), c);
  const Executor exec = executor({.chunk = 333});
  const DataRegion region(exec, to(b));
  exec.reset_statistics();
  sync_wait(exec, chunked(inside(a)) | for_each(blur(a, b)) | for_each(blur(b, c)));
  BOOST_TEST((c == expected));
  BOOST_TEST(exec.statistics().bytes_to_device == array_bytes);
}

BOOST_AUTO_TEST_CASE(a_halo_that_is_too_narrow_is_an_error_also_in_a_cache) {
  for (const Executor& exec : {executor({.chunk = 100}), Executor({.chunk = 100})}) {
    for (const Index offset : {Index{0}, n / 2}) {
      Blur narrow = blur(b, c);
      narrow.in = window(to(b), {.dims = {follow(0, {.offset = offset})}, .label = "narrow"});
      const auto work = chunked(inside(a)) | for_each(blur_to_scratch(a, b)) |
                        for_each("second", inside(a, 2), narrow);
      BOOST_TEST(mentions(message_of<AccessError>([&] { sync_wait(exec, work); }),
                          "loop \"second\" used window \"narrow\" at ("));
    }
  }
}

BOOST_AUTO_TEST_CASE(without_staging_scratch_takes_a_few_chunks_too) {
  const Executor exec({.chunk = 500});
  sync_wait(exec, through_scratch());
  BOOST_TEST((d == thrice_blurred));
  BOOST_TEST((b == Words(n, 7)));
  BOOST_TEST(exec.statistics().chunks == 40U);
  BOOST_TEST(exec.statistics().peak_bytes < (on_host ? 10000U : 50000U));
}

BOOST_AUTO_TEST_CASE(threads_share_long_rows) {
  using Grid = Kokkos::View<unsigned**, Kokkos::LayoutRight, Kokkos::HostSpace>;
  using Cells =
      Kokkos::MDRangePolicy<Kokkos::Rank<2, Kokkos::Iterate::Right, Kokkos::Iterate::Right>>;
  constexpr int rows = 9;
  constexpr int columns = n / rows;
  const Grid first(a.data(), rows, columns);
  const Grid last(c.data(), rows, columns);
  const auto scratch = window(alloc(Grid(b.data(), rows, columns)));
  sync_wait(Executor({.chunk = 2}), chunked(Cells({1, 1}, {rows - 1, columns - 1})) |
                                        for_each(Rows{window(to(first), {.halo = 1}), scratch}) |
                                        for_each(Cells({2, 2}, {rows - 2, columns - 2}),
                                                 Rows{window(scratch, {.halo = 1}), window(last)}));
  BOOST_TEST(count_wrong(Index{rows} * columns, [&](Index k) {
               const Index i = k / columns;
               const Index j = k % columns;
               if (i < 2 || i >= rows - 2 || j < 2 || j >= columns - 2) return c[k] == 8;
               return c[k] == (9 * first(i - 2, j + 2)) + (6 * first(i, j)) + first(i + 2, j - 2);
             }) == 0);
}

BOOST_AUTO_TEST_CASE(empty_chains_and_stages_do_what_kokkos_does) {
  unsigned sum = 5;
  sync_wait(chunked(n) | barrier());
  sync_wait(executor(),
            chunked(Line(3, 3)) | for_each(blur(a, b)) | reduce(SumOfWords{window(to(b))}, sum));
  BOOST_TEST(sum == 0U);
  BOOST_TEST((b == Words(n, 7)));
}

BOOST_AUTO_TEST_CASE(rows_are_planned_once_their_offsets_are_written) {
  Words lengths(101, 3);
  unsigned sum = 0;
  const auto rows = SumOfRows{window(to(lengths), {.halo = Halo(0, 1)}),
                              window(to(a), {.dims = {crs_rows(lengths)}})};
  sync_wait(executor({.chunk = 7}),
            chunked(Line(0, 101)) | scan(Prefixes{window(lengths)}) | reduce(100, rows, sum));
  BOOST_TEST(sum == std::accumulate(a.begin() + 3, a.begin() + 303, 0U));
}

BOOST_AUTO_TEST_CASE(a_result_in_a_mapped_object_is_kept_and_seen_by_later_stages) {
  Totals totals{.sum = 1, .added = 0};
  const AddSum add{mapped(totals), window(b)};
  const auto work = chunked(Line(0, n)) | for_each(add) | reduce(add, totals.sum) | for_each(add);
  sync_wait(executor({.chunk = 999}), work);
  BOOST_TEST(totals.sum == 8U * n);
  BOOST_TEST(totals.added == 2U);
  BOOST_TEST((b == Words(n, 8 + (8 * n))));
}

BOOST_AUTO_TEST_CASE(a_result_in_a_data_region_is_kept_and_seen_by_later_stages) {
  const Kokkos::View<unsigned, Kokkos::HostSpace> result("result");
  {
    const Executor exec = executor();
    const DataRegion region(exec, tofrom(result));
    sync_wait(exec, chunked(Line(0, n)) | reduce(SumOfWords{window(to(b))}, result) |
                        for_each(AddResult{window(c), window(to(result))}));
  }
  BOOST_TEST(result() == 7U * n);
  BOOST_TEST((c == Words(n, 8 + (7 * n))));
}

BOOST_AUTO_TEST_CASE(a_callback_may_run_a_loop_on_its_own_executor) {
  const Executor exec = staged(n / 2);
  const Words expected = blurred(a, c);
  call_chunked(exec, n, [&, held = window(to(b))](auto& /*chunk*/) {
    if (held.size() > 0) parallel_for_chunked(exec, inside(a), blur(a, c));
  });
  BOOST_TEST((c == expected));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace millrace::test::chain_tests
