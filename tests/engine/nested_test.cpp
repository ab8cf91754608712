// Tests chunked loops over mapped data: `mapped` objects, windows on data that is present, and
// streamed structs that own arrays.
#include "support/random.hpp"
#include "support/twin_mappers.hpp"

namespace millrace::test {

/// Adds to all that struct `i + shift` owns.
struct AddToEach {
  Window<Vec, 1> vecs;
  Index shift = 0;

  KOKKOS_FUNCTION void operator()(Index i) const {
    const Vec& v = vecs(i + shift);
    for (std::size_t k = 0; k < v.len; ++k) Kokkos::atomic_add(&v.data[k], static_cast<double>(i));
  }
};

/// Sums what the structs from `i - 1` to `i + 1` own.
struct SumAround {
  Window<const Vec, 1> vecs;
  Window<WriteOnly<double>, 1> sums;

  KOKKOS_FUNCTION void operator()(Index i) const {
    double sum = 0;
    for (Index n = i > 0 ? i - 1 : 0; n <= i + 1 && n < vecs.extent_int(0); ++n) {
      for (std::size_t k = 0; k < vecs(n).len; ++k) sum += vecs(n).data[k];
    }
    sums(i) = sum;
  }
};

struct AddFromHandle {
  Mapped<Vec> table;
  Window<const double, 1> in;

  KOKKOS_FUNCTION void operator()(Index i) const {
    table->data[i] += in(i) + static_cast<double>((*table).len);
  }
};

BOOST_FIXTURE_TEST_SUITE(loops_on_mapped_data, WithPresentTable)

BOOST_AUTO_TEST_CASE(a_clause_on_a_window_names_its_array) {
  std::vector<double> first = ramp(40);
  std::vector<double> second(40);
  Twice step{window(to(first)), window(from(second))};
  {
    const DataRegion region(exec, to(step.in), tofrom(step.out));
    BOOST_TEST(is_present(exec, step.in));
    BOOST_TEST(region.device(step.out).data() == region.device(second.data()));
    parallel_for_chunked(exec, 40, step);
    swap(step.in, step.out);
    update(exec, from(step.in));
    BOOST_TEST(is_twice(first, second));
    parallel_for_chunked(exec, 40, step);
    BOOST_TEST(first[1] == 1);
  }
  BOOST_TEST(is_twice(second, first));
  BOOST_TEST(!is_present(exec, step.in));

  const auto constant = window(std::as_const(first));
  BOOST_TEST(mentions(message_of<ArgumentError>([&] { enter_data(exec, tofrom(constant)); }),
                      "an unlabelled window is on const data"));
  std::vector<Vec> vecs{vec(3)};
  BOOST_TEST(mentions(message_of<ArgumentError>([&] { enter_data(exec, to(window(vecs))); }),
                      "map the View or the container itself"));
}

BOOST_AUTO_TEST_CASE(a_region_keeps_the_view_of_a_window_alive) {
  const Kokkos::View<double*, Kokkos::HostSpace> view("view", 5);
  DataRegion region(exec, tofrom(window(view)));
  BOOST_TEST(view.use_count() > 1);
  region.close();
  BOOST_TEST(view.use_count() == 1);
}

BOOST_AUTO_TEST_CASE(a_loop_maps_the_object_of_a_handle_for_its_duration) {
  for (const Executor& where : {exec.with({.chunk = 9}), Executor()}) {
    Vec v = vec(100);
    const std::vector<double> ones(100, 1);
    parallel_for_chunked(where, 100, AddFromHandle{mapped(v), window(ones)});
    BOOST_TEST(counts_from(v, 101));

    const auto constant = mapped(to(v));
    double sum = 0;
    parallel_reduce_chunked(
        where, 100, KOKKOS_LAMBDA(int i, double& s) { s += constant->data[i]; }, sum);
    BOOST_TEST(sum == 10100 + 4950);
    BOOST_TEST(report(where).total().present_blocks == 0U);
  }
  BOOST_TEST(downloaded() == 808U);
}

BOOST_AUTO_TEST_CASE(a_failed_loop_leaves_the_object_of_a_handle_alone) {
  Vec v = vec(100);
  const std::vector<double> too_few(50);
  BOOST_CHECK_THROW(parallel_for_chunked(exec, 100, AddFromHandle{mapped(v), window(too_few)}),
                    AccessError);
  BOOST_TEST(counts_from(v, 0));
}

BOOST_AUTO_TEST_CASE(handles_and_windows_on_present_data_move_nothing) {
  Vec v = vec(100);
  const std::vector<double> ones(100, 1);
  std::vector vecs{vec(3), vec(4)};
  {
    const DataRegion region(exec, to(v), to(ones), to(vecs));
    exec.reset_statistics();
    const AddFromHandle body{mapped(v), window(ones)};
    BOOST_TEST(plan_for(exec, "", 100, body).arrays.empty());
    parallel_for_chunked(exec, 100, body);
    parallel_for_chunked(exec, 2, AddToEach{window(vecs)});
    BOOST_TEST(exec.statistics().transfers == 0U);
    BOOST_TEST(counts_from(v, 0));
  }
  // The regions are `to`, but the loops said that they write.
  BOOST_TEST(counts_from(v, 101));
  BOOST_TEST(counts_from(vecs[1], 1));
}

BOOST_AUTO_TEST_CASE(a_loop_without_an_executor_sees_a_region) {
  const std::vector<double> in = ramp(100);
  std::vector<double> out(100);
  const DataRegion region(staged(), tofrom(out));
  parallel_for_chunked(100, twice(in, out));
  BOOST_TEST(out[5] == 0);
  update(Executor(), from(out));
  BOOST_TEST(is_twice(in, out));
}

BOOST_AUTO_TEST_CASE(a_window_needs_only_what_the_loop_touches_to_be_present) {
  const std::vector<double> in = ramp(100);
  std::vector<double> out(100, -1);
  {
    const DataRegion region(exec, to(out, Section{.first = 40, .count = 30}));
    parallel_for_chunked(exec, Kokkos::RangePolicy(45, 65), twice(in, out));
    BOOST_TEST(downloaded() == 0U);
    parallel_for_chunked(exec, 40, twice(in, out));
    BOOST_CHECK_THROW(parallel_for_chunked(exec, 100, twice(in, out)), OverlapError);
    out[41] = -2;
  }
  BOOST_TEST(count_wrong(100, [&](Index i) {
               return out[i] == (i < 40 || (i >= 45 && i < 65) ? 2 * i : i == 41 ? -2 : -1);
             }) == 0);
}

BOOST_AUTO_TEST_CASE(a_window_follows_a_change_of_layout) {
  const Kokkos::View<int**, Kokkos::LayoutRight, Kokkos::HostSpace> matrix("matrix", 7, 9);
  {
    const DataRegion region(exec, to(matrix).with(ViewAs<Kokkos::LayoutLeft>{}));
    const auto w = window(from(matrix));
    parallel_for_chunked(
        exec, Kokkos::MDRangePolicy({1, 2}, {6, 9}),
        KOKKOS_LAMBDA(int i, int j) { w(i, j) = (9 * i) + j; });
  }
  BOOST_TEST(count_wrong(63, [&](Index n) {
               return matrix.data()[n] == (n >= 9 && n < 54 && n % 9 >= 2 ? n : 0);
             }) == 0);
}

// The case of Cabana's issue 120.
BOOST_AUTO_TEST_CASE(structs_stream_with_what_they_own_within_the_limit) {
  constexpr Index n = 1003;
  std::vector<Vec> vecs(n);
  for (Index i = 0; i < n; ++i) vecs[i] = vec(i % 41);
  const Executor limited = exec.with({.memory_limit = 20000});
  const AddToEach body{window(vecs)};
  parallel_for_chunked(limited, n, body);
  BOOST_TEST(count_wrong(n, [&](Index i) { return counts_from(vecs[i], i); }) == 0);
  BOOST_TEST(exec.statistics().peak_bytes <= 20000U);
  BOOST_TEST(exec.statistics().chunks > 20U);
  BOOST_TEST(uploaded() == (16U * n) + (8 * ((24 * 820) + 171)));
  BOOST_TEST(plan_for(limited, "", n, body).device_bytes == exec.statistics().peak_bytes);
}

BOOST_AUTO_TEST_CASE(a_limit_too_small_for_one_struct_states_the_minimum) {
  std::vector<Vec> vecs(5000);
  for (Vec& v : vecs) v = vec(2);
  vecs[4321] = vec(3000);
  std::size_t minimum = 0;
  try {
    parallel_for_chunked(exec.with({.memory_limit = 20000}), 5000, AddToEach{window(vecs)});
  } catch (const MemoryLimitError& error) {
    minimum = error.minimum();
  }
  BOOST_TEST((minimum > 24000 && minimum < 25000 && uploaded() == 0));
  const auto plan = [&](std::size_t limit) {
    return plan_for(exec.with({.memory_limit = limit}), "", 5000, AddToEach{window(vecs)});
  };
  BOOST_CHECK_THROW(plan(minimum - 1), MemoryLimitError);
  BOOST_TEST(plan(minimum).device_bytes == minimum);
  BOOST_TEST(plan(2 * minimum).chunk > 100);
}

BOOST_AUTO_TEST_CASE(sharing_halos_and_present_parts_give_the_plain_result) {
  for (int seed = 0; seed < seeds(40); ++seed) {
    Random random(seed);
    const Index n = random.between(1, 60);
    const Vec pool = vec(300);
    std::vector<Vec> vecs(n);
    const Index spread = random.pick({0, 4, 290});
    for (Index i = 0; i < n; ++i) {
      vecs[i] = {static_cast<std::size_t>(random.between(0, 5)),
                 pool.data + (((4 * i) + random.between(0, spread)) % 290)};
    }
    std::vector<double> expected = ramp(300);
    for (Index i = 0; i < n; ++i) {
      for (std::size_t k = 0; k < vecs[i].len; ++k)
        expected[vecs[i].data + k - pool.data] += static_cast<double>(i);
    }
    const Executor where = exec.with(
        {.chunk = random.between(0, 9), .buffers = static_cast<int>(random.between(0, 3))});
    std::vector<double> sums(n);
    {
      const DataRegion region(exec, to(pool.data, random.one_in(3) ? 300 : 0));
      parallel_for_chunked(where, n, AddToEach{window(vecs, {.halo = random.between(0, 1)})});
      parallel_for_chunked(where, n, SumAround{window(to(vecs), {.halo = 1}), window(from(sums))});
    }
    std::vector<double> expected_sums(n);
    for (Index i = 0; i < n; ++i) SumAround{window(to(vecs)), window(from(expected_sums))}(i);
    BOOST_TEST_CONTEXT("seed " << seed) {
      BOOST_TEST(std::equal(expected.begin(), expected.end(), pool.data));
      BOOST_TEST((sums == expected_sums));
    }
  }
}

BOOST_AUTO_TEST_CASE(windows_over_vectors_and_converted_types_are_streamed) {
  for (const Executor& where : {exec.with({.chunk = 3}), Executor()}) {
    std::vector<std::vector<double>> rows(10, ramp(4));
    std::vector<Samples> samples(10, {{1, 2}});
    std::vector<double> precise(10, 0.1);
    const auto r = window(rows);
    const auto s = window(samples);
    const auto p = window(tofrom(precise).with(AsFloat{}));
    parallel_for_chunked(
        where, Kokkos::RangePolicy(1, 10), KOKKOS_LAMBDA(int i) {
          r(i)[3] = on_device(s(i).values)[1] + i;
          on_device(s(i).values)[0] = 2 * i;
          p(i) *= 2;
        });
    BOOST_TEST(count_wrong(9, [&](Index i) {
                 return rows[i + 1][3] == i + 5 && samples[i + 1].values.front() == i + 1 &&
                        precise[i + 1] == 2 * 0.1F;
               }) == 0);
    BOOST_TEST(precise[0] == 0.1);
  }
}

BOOST_AUTO_TEST_CASE(mistakes_with_streamed_structs_are_errors) {
  std::vector<Vec> vecs(20);
  for (Vec& v : vecs) v = vec(3);
  const Executor small = exec.with({.chunk = 5});
  const std::string outside = message_of<AccessError>(
      [&] { parallel_for_chunked(small, 19, AddToEach{window(vecs, {.label = "vecs"}), 1}); });
  BOOST_TEST(mentions(outside, "window \"vecs\" at (5)"));

  const SumAround aliased{window(to(vecs), {.halo = 1}), window(from(std::span(vecs[12].data, 3)))};
  BOOST_TEST(mentions(message_of<ArgumentError>([&] { parallel_for_chunked(small, 20, aliased); }),
                      "shares memory"));

  double* const last = std::exchange(vecs[19].data, nullptr);
  BOOST_CHECK_THROW(parallel_for_chunked(small, 20, AddToEach{window(vecs)}), ArgumentError);
  vecs[19].data = last;
  BOOST_TEST(count_wrong(20, [&](Index i) { return counts_from(vecs[i], 0); }) == 0);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace millrace::test
