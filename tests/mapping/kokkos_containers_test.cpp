// Tests OffsetView, DynRankView and DualView as the data of windows and of data regions.
#include <Kokkos_DualView.hpp>
#include <Kokkos_DynRankView.hpp>
#include <Kokkos_OffsetView.hpp>
#include <optional>

#include "support/mapping.hpp"
#include "support/random.hpp"

namespace millrace::test {

using OffsetRow = Kokkos::Experimental::OffsetView<double*, Kokkos::HostSpace>;
using OffsetPlane =
    Kokkos::Experimental::OffsetView<double**, Kokkos::LayoutRight, Kokkos::HostSpace>;
using AnyRank = Kokkos::DynRankView<double, Kokkos::HostSpace>;
using SignedRange = Kokkos::RangePolicy<Kokkos::IndexType<Index>>;
using SignedPlane = Kokkos::MDRangePolicy<Kokkos::Rank<2>, Kokkos::IndexType<Index>>;

/// Kokkos's DualView has one array on a CPU. This stand-in has two everywhere, with the same flags.
class TwoSided {
 public:
  using Side = Kokkos::View<double*, Kokkos::HostSpace>;

  explicit TwoSided(int size) : host_("sides_mirror", size), device_("sides", size) {}

  [[nodiscard]] const Side& view_host() const { return host_; }
  [[nodiscard]] const Side& view_device() const { return device_; }
  [[nodiscard]] bool need_sync_host() const { return modified_() == device_side; }
  [[nodiscard]] bool need_sync_device() const { return modified_() == host_side; }
  void modify_host() { modify(host_side); }
  void modify_device() { modify(device_side); }
  void sync_host() { sync(device_side, host_, device_); }
  void sync_device() { sync(host_side, device_, host_); }

 private:
  enum Modified : std::uint8_t { nowhere, host_side, device_side };

  void modify(Modified side) {
    BOOST_TEST((modified_() == nowhere || modified_() == side));
    modified_() = side;
  }
  void sync(Modified side, const Side& stale, const Side& current) {
    if (modified_() != side) return;
    Kokkos::deep_copy(stale, current);
    modified_() = nowhere;
  }

  Side host_;
  Side device_;
  Kokkos::View<int, Kokkos::HostSpace> modified_{"modified"};
};

struct Containers {
  OffsetRow row;
  AnyRank any;
  Kokkos::DualView<double*> dual;
};

}  // namespace millrace::test

template <>
struct millrace::mapper<millrace::test::Containers> {
  static auto describe(test::Containers& c) {
    return std::tuple{tofrom(c.row), tofrom(c.any), tofrom(c.dual)};
  }
};

namespace millrace::test {

/// Each row of `out` gets its periodic neighbours in `in`, and a term that tells its indices.
struct PeriodicRows {
  Window<const double, 2> in;
  Window<WriteOnly<double>, 2> out;

  KOKKOS_FUNCTION void operator()(Index i, Index j) const {
    const Index above = i == in.begin(0) ? in.end(0) - 1 : i - 1;
    const Index below = i + 1 == in.end(0) ? in.begin(0) : i + 1;
    const auto row = subview(in, i, Kokkos::ALL);
    out(i, j) = in(above, j) + (2 * in(below, j)) + (4 * row(0)) + static_cast<double>(i - j);
  }
};

struct ShiftedSum {
  Window<const double, 1> in;
  Window<double, 1> out;
  Index shift;

  KOKKOS_FUNCTION void operator()(Index i) const { out(i) = in(i + shift) + 1; }
};

template <class Array>
struct DoubleCells {
  Array array;
  KOKKOS_FUNCTION void operator()(Index i, Index j) const { array(i, j) *= 2; }
};

template <class Array>
struct AddIndex {
  Array array;
  KOKKOS_FUNCTION void operator()(Index i) const { array(i) += static_cast<double>(i); }
};

struct FirstOfRows {
  DynRankWindow<const double> matrix;
  DynRankWindow<WriteOnly<double>> column;

  KOKKOS_FUNCTION void operator()(Index i, Index j) const {
    if (j == 1) column(i) = subview(matrix, i, Kokkos::ALL)(0) + matrix.rank();
  }
};

struct WriteContainers {
  Containers* all;

  KOKKOS_FUNCTION void operator()(int /*only*/) const {
    on_device(all->row)(-2) = 1;
    on_device(all->any)(1, 2) = on_device(all->any).rank();
    on_device(all->dual)(3) = 3;
  }
};

namespace {

OffsetPlane numbered_plane(Index first_row, Index first_column, Index rows, Index columns) {
  const Kokkos::View<double**, Kokkos::LayoutRight, Kokkos::HostSpace> view("plane", rows, columns);
  std::iota(view.data(), view.data() + view.size(), 0);
  return {view, OffsetPlane::begins_type{first_row, first_column}};
}

OffsetRow numbered_row(const char* label, Index first, Index count) {
  const Kokkos::View<double*, Kokkos::HostSpace> view(label, count);
  std::iota(view.data(), view.data() + count, static_cast<double>(first));
  return {view, OffsetRow::begins_type{first}};
}

template <class Dual>
void check_flags(const Executor& exec, Dual dual) {
  const auto set_on_device = [&](double value) {
    dual.sync_device();
    Kokkos::deep_copy(dual.view_device(), value);
    dual.modify_device();
  };
  const auto both_sides_have = [&](double last) {
    const bool on_the_host = !dual.need_sync_host() && dual.view_host()(9) == last;
    dual.sync_device();
    const auto seen = Kokkos::create_mirror_view_and_copy(Kokkos::HostSpace{}, dual.view_device());
    return on_the_host && seen(9) == last;
  };
  const AddIndex<Window<double, 1>> add{window(dual)};
  set_on_device(100);
  parallel_for_chunked(exec, 10, add);
  BOOST_TEST(both_sides_have(109));

  set_on_device(200);
  {
    const DataRegion region(exec, tofrom(dual));
    parallel_for_chunked(exec, 10, add);
    dual.sync_device();
  }
  BOOST_TEST(both_sides_have(209));

  enter_data(exec, to(dual));
  BOOST_TEST(!dual.need_sync_device());
  if (dual.view_device().data() != dual.view_host().data()) {
    set_on_device(300);
    if (!shares_memory(exec)) {
      BOOST_TEST(mentions(message_of<ArgumentError>([&] { parallel_for_chunked(exec, 10, add); }),
                          "two versions"));
      BOOST_CHECK_THROW(exit_data(exec, from(dual)), ArgumentError);
    }
    update(exec, to(dual));
    parallel_for_chunked(exec, 10, add);
    update(exec, from(dual));
    BOOST_TEST(both_sides_have(309));
  }
  exit_data(exec, release(dual));
}

}  // namespace

BOOST_FIXTURE_TEST_SUITE(kokkos_containers, WithPresentTable)

BOOST_AUTO_TEST_CASE(a_window_keeps_the_indices_of_an_offset_view) {
  for (int seed = 0; seed < seeds(24); ++seed) {
    Random random(seed);
    const auto first = random.pick<Index>({-40, -1, 1, 7, Index{1} << 33U});
    const Index left = random.between(-9, 9);
    const Index rows = random.between(2, 30);
    const OffsetPlane in = numbered_plane(first, left, rows, 5);
    const OffsetPlane out = numbered_plane(first - 2, left - 1, rows + 3, 7);
    const Executor where = seed % 3 == 0 ? Executor() : exec.with({.chunk = random.between(1, 6)});
    std::optional<DataRegion> region;
    if (seed % 4 == 0) region.emplace(where, to(in), tofrom(out));
    parallel_for_chunked(
        where, SignedPlane({first, left}, {first + rows, left + 5}),
        PeriodicRows{window(to(in), {.halo = {wrap(1), 0}, .dims = {follow(0), whole()}}),
                     window(from(out))});
    where.fence();
    region.reset();
    const auto is_right = [&](Index n) {
      const Index i = out.begin(0) + (n / 7);
      const Index j = out.begin(1) + (n % 7);
      if (i < first || i >= first + rows || j < left || j >= left + 5) return out(i, j) == n;
      const auto row = [&](Index step) { return first + ((i - first + rows + step) % rows); };
      return out(i, j) ==
             in(row(-1), j) + (2 * in(row(1), j)) + (4 * in(i, left)) + static_cast<double>(i - j);
    };
    BOOST_TEST_REQUIRE(count_wrong(out.size(), is_right) == 0, "seed " << seed);
  }
}

BOOST_AUTO_TEST_CASE(a_chain_lags_by_the_indices_of_offset_views_in_the_cache_and_streamed) {
  constexpr Index n = 3000;
  for (const Executor& where : {exec.with({.chunk = 170}), Executor({.chunk = 170})}) {
    const OffsetRow in = numbered_row("in", -500, n + 500);
    const OffsetRow between = numbered_row("between", -3, n + 6);
    const OffsetRow out = numbered_row("out", 1, n);
    const auto chain = chunked(SignedRange(-2, n)) |
                       for_each(ShiftedSum{window(to(in), {.dims = {follow(0, {.offset = -400})}}),
                                           window(between), -400}) |
                       for_each(SignedRange(1, n - 2),
                                ShiftedSum{window(to(between), {.halo = 2}), window(out), 2});
    sync_wait(where, chain);
    BOOST_TEST(count_wrong(n, [&](Index k) {
                 return out(k + 1) == (k + 1 < n - 2 ? k - 395 : k + 1);
               }) == 0);
  }
}

BOOST_AUTO_TEST_CASE(errors_chunks_and_swaps_keep_the_indices_of_an_offset_view) {
  const OffsetRow in = numbered_row("in", -5, 10);
  const OffsetRow out = numbered_row("out", -6, 12);
  const auto refusal = [&](Index begin, Index end) {
    return message_of<AccessError>([&] {
      parallel_for_chunked(exec, SignedRange(begin, end),
                           ShiftedSum{window(to(in)), window(out), -1});
    });
  };
  BOOST_TEST(mentions(refusal(-5, -4), "at (-6), outside the array, which is [-5, 5)"));
  BOOST_TEST(mentions(refusal(-2, -1), "at (-3), but it holds [-2, -1)"));

  const auto seen = window(to(in), {.halo = 1});
  int chunks = 0;
  call_chunked(exec.with({.chunk = 3}), SignedRange(-4, 5), [seen, &chunks](const Chunk<>& chunk) {
    chunk.space().fence();
    chunks += chunk.origin(seen) == chunk.begin() - 1 &&
              peek(chunk.view(seen).data()) == chunk.begin() - 1;
  });
  BOOST_TEST(chunks == 3);

  auto now = window(in);
  auto next = window(out);
  {
    const DataRegion region(exec, tofrom(now), alloc(next));
    BOOST_CHECK_THROW(std::ignore = region.device(now), ArgumentError);
    parallel_for_chunked(exec, SignedRange(-4, 6),
                         ShiftedSum{window(to(now), {.halo = 1}), next, -1});
    swap(now, next);
  }
  BOOST_TEST((now.begin(0) == -6 && now(5) == 5 && now(-4) == -4 && next(-5) == -5));
}

BOOST_AUTO_TEST_CASE(a_window_takes_as_many_indices_as_its_dyn_rank_view_has) {
  for (const Executor& where : {exec.with({.chunk = 4}), Executor()}) {
    const AnyRank matrix("matrix", 10, 3);
    const AnyRank column("column", 10);
    std::iota(matrix.data(), matrix.data() + 30, 0);
    const SignedPlane cells({0, 0}, {10, 3});
    parallel_for_chunked(where, cells, DoubleCells<DynRankWindow<double>>{window(matrix)});
    parallel_for_chunked(where, cells,
                         FirstOfRows{window(to(matrix), {.halo = {0, 2}}), window(from(column))});
    where.fence();
    BOOST_TEST(count_wrong(10, [&](Index i) {
                 return column(i) == (6 * i) + 2 && matrix(i, 2) == (6 * i) + 4;
               }) == 0);
    BOOST_TEST(window(matrix).host()(9, 2, 0, 0, 0, 0, 0) == 58);
  }
  const AnyRank small("small", 2, 2);
  BOOST_TEST(mentions(message_of<AccessError>([&] {
                        parallel_for_chunked(exec, SignedPlane({1, 2}, {2, 3}),
                                             DoubleCells<DynRankWindow<double>>{window(small)});
                      }),
                      "at (1, 2), outside the array, which is [0, 2) x [0, 2)"));
}

BOOST_AUTO_TEST_CASE(a_region_gives_each_container_its_own_device_form) {
  for (const Executor& where : {exec, Executor()}) {
    Containers all{numbered_row("row", -2, 4), AnyRank("any", 2, 3),
                   Kokkos::DualView<double*>("dual", 4)};
    {
      const DataRegion region(where, tofrom(all));
      Kokkos::parallel_for(1, WriteContainers{region.device(all)});
    }
    BOOST_TEST((all.row(-2) == 1 && all.any(1, 2) == 2 && all.dual.view_host()(3) == 3));
    {
      const DataRegion region(where, tofrom(all.row), tofrom(all.any), tofrom(all.dual));
      const auto row = region.device(all.row);
      const auto any = region.device(all.any);
      Kokkos::parallel_for(SignedRange(-2, 2), AddIndex<std::remove_const_t<decltype(row)>>{row});
      Kokkos::parallel_for(SignedPlane({0, 0}, {2, 3}),
                           DoubleCells<std::remove_const_t<decltype(any)>>{any});
      parallel_for_chunked(where, SignedPlane({0, 0}, {2, 3}),
                           DoubleCells<DynRankWindow<double>>{window(all.any)});
      poke(region.device(all.dual).data(), 4);
    }
    BOOST_TEST((all.row(-2) == -1 && all.row(1) == 2 && all.any(1, 2) == 8 &&
                all.dual.view_host()(0) == 4));
  }
}

BOOST_AUTO_TEST_CASE(no_side_of_a_dual_view_is_stale_without_its_flag) {
  for (const Executor& where : {exec, Executor()}) {
    check_flags(where, TwoSided(10));
    check_flags(where, Kokkos::DualView<double*>("dual", 10));
  }
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace millrace::test
