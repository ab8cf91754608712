// Tests that scratch has the host's values until a stage writes it, and is copied only if needed.
#include "backend/host/topology.hpp"
#include "support/blur.hpp"

namespace millrace::test::scratch_tests {

constexpr Index n = 20000;
constexpr std::size_t array_bytes = n * sizeof(unsigned);

struct Accumulate {
  Window<const unsigned, 1> in;
  Window<unsigned, 1> sum;
  bool overwrites = false;
  KOKKOS_FUNCTION void operator()(Index i) const { sum(i) = in(i) + (overwrites ? 0 : sum(i)); }
};

namespace {

Words accumulated(const Words& in, Words sum) {
  for (Index i = 1; i < std::ssize(in) - 1; ++i) sum[i] += in[i];
  return sum;
}

}  // namespace

struct Arrays {
  Words in = ramp<unsigned>(n);
  Words out = Words(n, 8);

  /// Adds `in` to the inside of `scratch`, and blurs that into `out`.
  Chain<Line> through(Words& scratch, bool with_barrier = false) {
    auto work = chunked(inside(in)) |
                for_each(Accumulate{window(to(in)), window(alloc(scratch), {.halo = 1})});
    if (with_barrier) work |= barrier();
    return work | for_each(blur(scratch, out));
  }
};

BOOST_FIXTURE_TEST_SUITE(scratch_arrays, Arrays)

BOOST_AUTO_TEST_CASE(borders_and_skipped_elements_have_the_host_values_below_and_above_the_cache) {
  const Index large = (detail::l3_cache_bytes() / Index{sizeof(unsigned)} / 2) + 1000;
  for (const auto& [exec, size] :
       {std::pair(Executor(), n), {staged(999), n}, {Executor(), large}}) {
    for (const Index hole : {Index{0}, size - 500}) {
      const Words source = ramp<unsigned>(size);
      Words between = source;
      Words result(size);
      const Words expected = blurred(blurred(source, between, 1, hole), result);
      Blur first = blur_to_scratch(source, between);
      first.hole = hole;
      sync_wait(exec, chunked(inside(source)) | for_each(first) | for_each(blur(between, result)));
      BOOST_TEST((result == expected));
    }
  }
}

BOOST_AUTO_TEST_CASE(a_stage_may_read_scratch_first_and_only_values_that_differ_are_uploaded) {
  Words bordered(n, 7);
  bordered.front() = bordered.back() = 9;
  Words one_differs(n, 7);
  one_differs[n / 2] = 9;
  for (const auto& [values, uploaded] :
       {std::pair(Words(n, 7), 0L), {bordered, 2}, {one_differs, n}}) {
    for (const Executor& exec : {staged(999), Executor({.chunk = 999})}) {
      Words between = values;
      sync_wait(exec, through(between));
      BOOST_TEST((out == blurred(accumulated(in, values), out)));
      if (on_host && exec.options().staging != Staging::always) continue;
      BOOST_TEST(exec.statistics().bytes_to_device == (n - 2 + uploaded) * sizeof(unsigned));
      BOOST_TEST(exec.statistics().bytes_from_device < array_bytes);
    }
  }
}

BOOST_AUTO_TEST_CASE(no_init_spares_the_upload_whatever_the_host_holds) {
  Words between = ramp<unsigned>(n);
  const Executor exec = staged(999);
  sync_wait(exec, chunked(Line(0, n)) |
                      for_each(Accumulate{window(to(in)), window(alloc(between).no_init()), true}) |
                      for_each(inside(in), blur(between, out)));
  BOOST_TEST((out == blurred(in, out)));
  BOOST_TEST(exec.statistics().bytes_to_device == array_bytes);
}

BOOST_AUTO_TEST_CASE(between_passes_scratch_stays_on_the_device_if_it_fits_and_else_on_the_host) {
  for (const Words& values : {Words(n, 7), ramp<unsigned>(n)}) {
    for (const std::size_t limit : {2 * array_bytes, array_bytes / 2}) {
      Words between = values;
      const Executor exec = staged(0, limit);
      sync_wait(exec, through(between, true));
      BOOST_TEST((out == blurred(accumulated(in, values), out)));
      BOOST_TEST(exec.statistics().peak_bytes <= limit);
      BOOST_TEST((exec.statistics().bytes_from_device < array_bytes) == (limit > array_bytes));
    }
  }
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace millrace::test::scratch_tests
