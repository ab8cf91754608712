// Tests millrace Views as mapped data, and as members of mapped structs.
#include "memory/view_heap.hpp"
#include "support/mapping.hpp"

namespace millrace::test::paged_view_tests {

using Paged = View<double*>;

struct Fields {
  Paged now;
  Vec factor;
  /// The mapper does not list this one.
  Paged next;
  Paged skipped;
};

}  // namespace millrace::test::paged_view_tests

template <>
struct millrace::mapper<millrace::test::paged_view_tests::Fields> {
  static auto describe(test::paged_view_tests::Fields& f) {
    return std::tuple{tofrom(f.now), to(f.factor), skip(f.skipped)};
  }
};

namespace millrace::test::paged_view_tests {

namespace {

KOKKOS_INLINE_FUNCTION void advance(const Fields& fields, std::size_t i) {
  const Paged copy = fields.now;  // NOLINT(performance-unnecessary-copy-initialization)
  fields.next(i) = (copy(i) * fields.factor.data[0]) + 1;
}

}  // namespace

template <class Pointer>
struct Advance {
  Pointer fields;
  KOKKOS_FUNCTION void operator()(Index i) const { advance(*fields, i); }
};

struct AdvanceEach {
  Window<Fields, 1> all;
  KOKKOS_FUNCTION void operator()(Index s) const {
    for (std::size_t i = 0; i < all(s).now.size(); ++i) advance(all(s), i);
  }
};

struct CopyFirstToSecond {
  Vector<Paged> views;
  KOKKOS_FUNCTION void operator()(Index i) const { views[1](i) = views[0](i); }
};

/// Two Views of `size` elements take twice the budget.
struct SmallBudget {
  static constexpr std::size_t budget = detail::runs_on_host<Space> ? 256U << 10U : 32U << 20U;
  static constexpr Index size = budget / sizeof(double);
  Executor exec = staged();
  double two = 2;

  SmallBudget() { set_device_budget(budget); }
  SmallBudget(const SmallBudget&) = delete;
  SmallBudget& operator=(const SmallBudget&) = delete;
  ~SmallBudget() { set_device_budget(0); }

  Fields make(Index n) { return {Paged("now", n), {1, &two}, Paged("next", n), Paged("idle", n)}; }
};

namespace {

bool all_are(const Paged& view, double value) {
  const auto host = millrace::create_mirror(view);
  millrace::deep_copy(host, view);
  return count_wrong(view.extent_int(0), [&](Index i) { return host(i) == value; }) == 0;
}

bool is_exposed(const Paged& view) {
  return detail::ViewAccess::use(view).allocation->memory->range().exposed;
}

}  // namespace

BOOST_FIXTURE_TEST_SUITE(mapped_millrace_views, SmallBudget)

BOOST_AUTO_TEST_CASE(members_with_spilled_pages_stay_where_they_are_and_can_be_swapped) {
  Fields fields = make(size);
  discard(fields.next);
  const DataRegion region(exec, tofrom(fields));
  BOOST_TEST(report().total().spilled_bytes > 0U);
  for (int step = 0; step < 3; ++step) {
    Kokkos::parallel_for(size, Advance<Fields*>{region.device(fields)});
    std::swap(fields.now, fields.next);
  }
  BOOST_TEST((all_are(fields.now, 7) && all_are(fields.next, 3)));
  BOOST_TEST((fields.now.use_count() == 1 && fields.next.use_count() == 1));
  BOOST_TEST((is_exposed(fields.now) && is_exposed(fields.next) && !is_exposed(fields.skipped)));
  BOOST_TEST(report(exec).total().present_bytes < 1024U);
}

BOOST_AUTO_TEST_CASE(pages_spill_to_make_room_for_the_rest_of_the_region) {
  Fields fields{Paged("now", size / 2), {}, Paged("next", size / 2), {}};
  std::vector<double> factors(size / 2, 5);
  fields.factor = {factors.size(), factors.data()};
  millrace::deep_copy(fields.now, 1);
  {
    const DataRegion region(exec, tofrom(fields));
    BOOST_TEST(report().total().resident_bytes <= budget / 2);
    Kokkos::parallel_for(size / 2, Advance<Fields*>{region.device(fields)});
  }
  BOOST_TEST(all_are(fields.next, 6));
  BOOST_TEST(fields.now.label() == "now");
}

BOOST_AUTO_TEST_CASE(handles_and_windows_over_structs_reach_the_views) {
  std::vector<Fields> all{make(size), make(100), make(100)};
  parallel_for_chunked(exec, size, Advance<Mapped<Fields>>{mapped(all[0])});
  BOOST_TEST(all_are(all[0].next, 1));
  for (const Fields& fields : all) millrace::deep_copy(fields.now, 4);
  parallel_for_chunked(staged(1), Kokkos::RangePolicy<>(1, 3), AdvanceEach{window(all)});
  BOOST_TEST((all_are(all[0].next, 1) && all_are(all[1].next, 9) && all_are(all[2].next, 9)));
  BOOST_TEST(all[2].now.use_count() == 1);
}

BOOST_AUTO_TEST_CASE(a_clause_takes_a_view_or_a_vector_of_them) {
  const Paged first("first", size);
  std::vector<Paged> views{first, Paged("second", size)};
  millrace::deep_copy(first, 3);
  for (const Executor& one : {exec, Executor()}) {
    millrace::deep_copy(views[1], 0);
    const DataRegion region(one, tofrom(first), tofrom(views));
    BOOST_TEST((region.device(first) == first));
    Kokkos::parallel_for(size, CopyFirstToSecond{region.device(views)});
    BOOST_TEST(all_are(views[1], 3));
  }
  BOOST_TEST(first.use_count() == 2);
}

BOOST_AUTO_TEST_CASE(a_view_of_host_data_is_copied_as_a_kokkos_view_is) {
  const View<double*, Kokkos::HostSpace> host = Kokkos::View<double*, Kokkos::HostSpace>("host", 9);
  {
    const DataRegion region(exec, tofrom(host));
    poke(region.device(host).data() + 4, 8.0);
    BOOST_TEST(host(4) == 0);
  }
  BOOST_TEST(host(4) == 8);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace millrace::test::paged_view_tests
