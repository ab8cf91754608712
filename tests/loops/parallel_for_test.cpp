// Tests what `parallel_for_chunked` promises, case by case.
#include "support/loops.hpp"

namespace millrace::test {
namespace {

using Kokkos::HostSpace;

void smooth(const Executor& exec, const std::vector<double>& in, std::vector<double>& out) {
  const auto a = window(to(in), {.halo = 1});
  const auto b = window(from(out));
  parallel_for_chunked(
      exec, "smooth", Kokkos::RangePolicy(1, a.extent_int(0) - 1),
      KOKKOS_LAMBDA(int i) { b(i) = (a(i - 1) + a(i) + a(i + 1)) / 3; });
}

void copy_but_every_third(const Executor& exec, const std::vector<std::uint8_t>& in,
                          std::vector<std::uint8_t>& out) {
  const auto a = window(in);
  const auto b = window(from(out));
  parallel_for_chunked(
      exec, in.size(), KOKKOS_LAMBDA(int i) {
        if (i % 3 != 0) b(i) = a(i);
      });
}

struct Model {
  struct Scale {};
  Window<double, 1> y;
  double factor = 3;

  // NOLINTNEXTLINE(performance-unnecessary-value-param): as helpers take Views.
  KOKKOS_FUNCTION static void add(Window<double, 1> by_value, int i, double x) { by_value(i) += x; }
  KOKKOS_FUNCTION void operator()(Scale /*tag*/, int i) const { y(i) *= factor; }

  void step(const Executor& exec) const {
    parallel_for_chunked(exec, Kokkos::RangePolicy<Scale>(0, y.size()), *this);
    parallel_for_chunked(exec, y.size(), KOKKOS_CLASS_LAMBDA(int i) { add(y, i, factor); });
  }
};

void histogram(const Executor& exec, const std::vector<int>& values, std::vector<int>& counts) {
  const auto v = window(values);
  const auto c = window(counts, {.dims = {whole()}});
  parallel_for_chunked(
      exec, values.size(), KOKKOS_LAMBDA(int i) { Kokkos::atomic_inc(&c(v(i) % 5)); });
}

void reverse_in_place(const Executor& exec, std::vector<double>& values) {
  const int last = static_cast<int>(values.size()) - 1;
  const auto front = window(values);
  const auto back = window(values, {.dims = {follow(0, {.stride = -1, .offset = last})}});
  parallel_for_chunked(
      exec, (last + 1) / 2,
      KOKKOS_LAMBDA(int i) { Kokkos::kokkos_swap(front(i), back(last - i)); });
}

using Grid = Kokkos::View<double**, Kokkos::LayoutRight, HostSpace>;

void copy_column(const Executor& exec, const Grid& grid) {
  const auto inner = window(to(grid), {.dims = {follow(0), fixed(1, 2)}});
  const auto border = window(from(grid), {.dims = {follow(0), fixed(0, 1)}});
  parallel_for_chunked(exec, grid.extent(0), KOKKOS_LAMBDA(int i) { border(i, 0) = inner(i, 1); });
}

void add(const Executor& exec, const Window<const double, 1>& a, const Window<const double, 1>& b,
         const Window<WriteOnly<double>, 1>& sum) {
  parallel_for_chunked(exec, sum.size(), KOKKOS_LAMBDA(int i) { sum(i) = a(i) + b(i); });
}

void increment_twice(const Executor& exec, const Window<double, 2>& w,
                     const Window<const double, 2>& r) {
  parallel_for_chunked(
      exec, w.extent(0), KOKKOS_LAMBDA(int i) {
        w(i, 0) = r(i, 1) + 1;
        w(i, 0) = r(i, 1) + 1;
      });
}

template <class Part>
void add_along_antidiagonal(const Executor& exec, const Part& upper, const Part& lower) {
  const int last = upper.extent_int(1) - 1;
  const Access access{.dims = {follow(0), follow(0, {.stride = -1, .offset = last})}};
  const auto a = window(upper, access);
  const auto b = window(lower, access);
  parallel_for_chunked(exec, last + 1, KOKKOS_LAMBDA(int i) { a(i, last - i) += b(i, last - i); });
}

template <class In, class Out>
void transpose(const Executor& exec, const In& in, const Out& out) {
  const auto a = window(to(in), {.dims = {follow(1), follow(0)}});
  const auto b = window(from(out));
  parallel_for_chunked(
      exec, Kokkos::MDRangePolicy({0, 0}, {b.extent(0), b.extent(1)}),
      KOKKOS_LAMBDA(int i, int j) { b(i, j) = a(j, i); });
}

void fill_rank_six(const Executor& exec, const Window<WriteOnly<int>, 6>& w) {
  parallel_for_chunked(
      exec,
      Kokkos::MDRangePolicy<Kokkos::Rank<6>>({0, 0, 0, 0, 0, 0}, {5, 2, 3, 2, 2, 5},
                                             {2, 2, 2, 2, 2, 2}),
      KOKKOS_LAMBDA(int a, int b, int c, int d, int e, int f) {
        w(a, b, c, d, e, f) = a + b + c + d + e + f;
      });
}

void square(const Executor& exec, const Kokkos::View<int*>& view) {
  parallel_for_chunked(exec, view.size(), KOKKOS_LAMBDA(int i) { view(i) = i * i; });
}

Grid numbered(int rows, int columns) {
  Grid grid("grid", rows, columns);
  std::iota(grid.data(), grid.data() + grid.size(), 0.0);
  return grid;
}

}  // namespace

BOOST_AUTO_TEST_SUITE(chunked_for)

BOOST_AUTO_TEST_CASE(each_element_is_transferred_once_and_from_uploads_nothing) {
  const Index n = 100003;
  const std::vector in = ramp(n);
  std::vector out(n, -1.0);
  const Executor exec = staged(0, 64 << 10);
  smooth(exec, in, out);
  BOOST_TEST(
      count_wrong(n, [&](Index i) { return out[i] == (i == 0 || i == n - 1 ? -1 : in[i]); }) == 0);
  const Statistics statistics = exec.statistics();
  BOOST_TEST(statistics.bytes_to_device == n * sizeof(double));
  BOOST_TEST(statistics.bytes_from_device == (n - 2) * sizeof(double));
  BOOST_TEST(statistics.peak_bytes <= 64U << 10U);
  BOOST_TEST(statistics.chunks > 20U);
}

BOOST_AUTO_TEST_CASE(unwritten_elements_keep_their_value_whatever_is_written_elsewhere) {
  // Large enough for the real ring to wrap, and with every value that could pass for "unwritten".
  const Index n = on_host ? 100000 : 100000000;
  const auto in = ramp<std::uint8_t>(n);
  std::vector<std::uint8_t> out(n, 7);
  const Executor exec = staged();
  copy_but_every_third(exec, in, out);
  BOOST_TEST(count_wrong(n, [&](Index i) { return out[i] == (i % 3 != 0 ? in[i] : 7); }) == 0);
  BOOST_TEST(exec.statistics().bytes_to_device == static_cast<std::size_t>(n));
}

BOOST_AUTO_TEST_CASE(all_call_forms_work_with_default_options) {
  const std::vector in = ramp(500);
  std::vector outs(4, std::vector<double>(500));
  parallel_for_chunked(500, twice(in, outs[0]));
  parallel_for_chunked("label", std::size_t{500}, twice(in, outs[1]));
  parallel_for_chunked(Kokkos::RangePolicy(0, 500), twice(in, outs[2]));
  parallel_for_chunked(std::string("label"), Kokkos::RangePolicy(Space{}, 0, 500),
                       twice(in, outs[3]));
  Kokkos::fence();
  for (const auto& out : outs) BOOST_TEST(is_twice(in, out));
}

BOOST_AUTO_TEST_CASE(class_members_work_tags_and_helpers_need_no_adapter) {
  for (const Executor& exec : {staged(9), Executor()}) {
    std::vector values = ramp(40);
    Model{window(values)}.step(exec);
    BOOST_TEST(count_wrong(40, [&](Index i) {
                 return values[i] == 3.0 * static_cast<double>(i + 1);
               }) == 0);
  }
}

BOOST_AUTO_TEST_CASE(a_whole_array_stays_on_the_device_for_the_loop) {
  std::vector counts(5, 1);
  const Executor exec = staged(64);
  histogram(exec, ramp<int>(1000), counts);
  BOOST_TEST(counts == std::vector(5, 201));
  BOOST_TEST(exec.statistics().bytes_from_device == 5 * sizeof(int));
}

BOOST_AUTO_TEST_CASE(two_ends_of_one_array_slide_apart) {
  std::vector values = ramp(10001);
  reverse_in_place(staged(0, 8 << 10), values);
  BOOST_TEST(count_wrong(
                 10001, [&](Index i) { return values[i] == static_cast<double>(10000 - i); }) == 0);
}

BOOST_AUTO_TEST_CASE(readers_of_overlapping_spans_share_one_upload) {
  const std::vector values = ramp(100000);
  std::vector<double> out(99999);
  const Executor exec = staged(5000);
  add(exec, window(std::span(values).first(99999)), window(std::span(values).subspan(1)),
      window(from(out)));
  BOOST_TEST(count_wrong(99999, [&](Index i) { return out[i] == values[i] + values[i + 1]; }) == 0);
  BOOST_TEST(exec.statistics().bytes_to_device == 100000 * sizeof(double));
}

BOOST_AUTO_TEST_CASE(a_write_shows_at_every_index_of_its_element) {
  std::vector values = ramp(20);
  const Kokkos::View<double**, Kokkos::LayoutStride, HostSpace> doubled(
      values.data(), Kokkos::LayoutStride(20, 1, 2, 0));
  increment_twice(staged(6), window(doubled, {.dims = {follow(0), fixed(0, 1)}}),
                  window(to(doubled)));
  BOOST_TEST(count_wrong(20, [&](Index i) { return values[i] == static_cast<double>(i + 2); }) ==
             0);
}

BOOST_AUTO_TEST_CASE(overlapping_parts_may_be_walked_along_an_antidiagonal) {
  const Grid grid = numbered(41, 40);
  add_along_antidiagonal(staged(2), Kokkos::subview(grid, std::pair(0, 40), Kokkos::ALL),
                         Kokkos::subview(grid, std::pair(1, 41), Kokkos::ALL));
  BOOST_TEST(count_wrong(1640, [&](Index n) {
               return grid.data()[n] ==
                      static_cast<double>((n / 40) + (n % 40) == 39 ? (2 * n) + 40 : n);
             }) == 0);
}

BOOST_AUTO_TEST_CASE(a_nest_of_loops_runs_in_place_in_any_layout) {
  const Grid in = numbered(70, 90);
  const Kokkos::View<double**, Kokkos::LayoutLeft> out("out", 90, 70);
  const Executor exec;
  transpose(exec, Kokkos::create_mirror_view_and_copy(Space::memory_space{}, in), out);
  const auto result = Kokkos::create_mirror_view_and_copy(HostSpace{}, out);
  BOOST_TEST(count_wrong(
                 6300, [&](Index n) { return result(n / 70, n % 70) == in(n % 70, n / 70); }) == 0);
  BOOST_TEST(exec.statistics().loops == 0U);
}

BOOST_AUTO_TEST_CASE(a_boundary_loop_moves_only_the_boundary) {
  const Grid grid = numbered(50, 40);
  const Executor exec = staged(16);
  copy_column(exec, grid);
  BOOST_TEST(count_wrong(2000, [&](Index n) {
               return grid.data()[n] == static_cast<double>(n % 40 == 0 ? n + 1 : n);
             }) == 0);
  BOOST_TEST(exec.statistics().bytes_to_device == 50 * sizeof(double));
  BOOST_TEST(exec.statistics().bytes_from_device == 50 * sizeof(double));
}

BOOST_AUTO_TEST_CASE(a_transpose_streams_within_a_small_limit) {
  const Grid in = numbered(70, 90);
  const Grid out("out", 90, 70);
  transpose(staged(0, 20 << 10), in, out);
  BOOST_TEST(
      count_wrong(6300, [&](Index n) { return out(n / 70, n % 70) == in(n % 70, n / 70); }) == 0);
}

BOOST_AUTO_TEST_CASE(a_loop_may_have_six_indices) {
  const Kokkos::View<int******, HostSpace> cells("cells", 5, 2, 3, 2, 2, 5);
  fill_rank_six(staged(2), window(from(cells)));
  BOOST_TEST(cells(4, 1, 2, 0, 1, 3) == 11);
  BOOST_TEST(std::accumulate(cells.data(), cells.data() + cells.size(), 0) == 3900);
}

BOOST_AUTO_TEST_CASE(an_empty_loop_moves_nothing) {
  std::vector<double> empty;
  std::vector values = ramp(5);
  const Executor exec = staged(0, 1);
  parallel_for_chunked(exec, 0, twice(empty, empty));
  parallel_for_chunked(exec, Kokkos::RangePolicy(3, 3), twice(values, values));
  BOOST_TEST(values == ramp(5));
  BOOST_TEST(exec.statistics().transfers == 0U);
}

BOOST_AUTO_TEST_CASE(resident_data_and_plain_views_are_used_where_they_are) {
  const Kokkos::View<double*> in("in", 100);
  const Kokkos::View<double*> out("out", 100);
  const Kokkos::View<int*> squares("squares", 100);
  Kokkos::deep_copy(in, 21);
  const Executor exec({.memory_limit = 1});
  const Twice body{window(to(in)), window(from(out))};
  parallel_for_chunked(exec, 100, body);
  square(exec.with({.chunk = 3}), squares);
  BOOST_TEST(Kokkos::create_mirror_view_and_copy(HostSpace{}, out)(99) == 42);
  BOOST_TEST(Kokkos::create_mirror_view_and_copy(HostSpace{}, squares)(99) == 9801);
  BOOST_TEST(exec.statistics().loops == 0U);
  BOOST_TEST(plan_for(exec, "twice", 100, body).arrays.empty());
}

BOOST_FIXTURE_TEST_CASE(resident_and_streamed_windows_mix, OnFaultInjectingDevice) {
  const Kokkos::View<double*> in("in", 101);
  Kokkos::deep_copy(in, 21);
  injector->resident = in.data();
  // A span does not say where its memory is, so the back end is asked.
  for (const auto& resident : {window(to(in)), window(to(std::span(in.data(), 101)))}) {
    std::vector<double> out(100);
    const Executor exec = executor({.chunk = 30});
    parallel_for_chunked(exec, 100, Twice{resident, window(from(out)), 1});
    BOOST_TEST(out == std::vector(100, 42.0));
    BOOST_TEST(exec.statistics().bytes_to_device == 0U);
  }
}

BOOST_FIXTURE_TEST_CASE(pinned_memory_skips_the_staging_ring, OnFaultInjectingDevice) {
  const Kokkos::View<double*, Kokkos::SharedHostPinnedSpace> data("data", 200);
  std::iota(data.data(), data.data() + 200, 0.0);
  injector->user_memory = detail::MemoryKind::pinned;
  const std::span all(data.data(), 200);
  const Executor exec = executor({.chunk = 30});
  parallel_for_chunked(exec, 100, Twice{window(to(data)), window(from(all.last(100)))});
  BOOST_TEST(data(199) == 198);
  BOOST_TEST(exec.statistics().bytes_from_device == 100 * sizeof(double));
  BOOST_TEST(exec.statistics().bytes_staged == 0U);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace millrace::test
