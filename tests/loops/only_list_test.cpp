// Tests `only(...)`, which lists the windows that a loop uses and their directions.
#include "support/loops.hpp"

namespace millrace::test::only_tests {

constexpr Index n = 1000;
constexpr std::size_t field_bytes = n * sizeof(double);

/// Sets `b(i) = a(i + 1)` for even `i`. Its other members make it break its declared accesses.
struct Fields {
  Window<double, 1> a{"a", n + 1};
  Window<double, 1> b{"b", n};
  Window<double, 1> unused{"unused", n};
  Index writes_a_at = -1;
  Index uses_unused_at = -1;

  KOKKOS_FUNCTION void operator()(Index i) const {
    if (i % 2 == 0) b(i) = a(i + 1);
    if (i == writes_a_at) a(i) = -1;
    if (i == uses_unused_at) unused(i) = 1;
  }
};

struct Filled {
  Fields f;
  Executor exec = staged(64);
  Window<const double, 1> ahead = window(to(f.a), {.halo = Halo(0, 1)});

  Filled() {
    for (Index i = 0; i <= n; ++i) f.a(i) = static_cast<double>(i);
    Kokkos::deep_copy(f.b.host(), -7);
  }
  [[nodiscard]] Index errors() const {
    return count_wrong(
        n, [&](Index i) { return f.b(i) == static_cast<double>(i % 2 == 0 ? i + 1 : -7); });
  }
};

BOOST_FIXTURE_TEST_SUITE(only_lists, Filled)

BOOST_AUTO_TEST_CASE(a_readable_window_listed_as_from_is_still_uploaded) {
  parallel_for_chunked(exec, n, only(ahead, from(f.b)), f);
  BOOST_TEST(errors() == 0);
  BOOST_TEST(exec.statistics().bytes_to_device == (2 * field_bytes) + sizeof(double));
  BOOST_TEST(exec.statistics().bytes_from_device == field_bytes);
}

BOOST_AUTO_TEST_CASE(no_init_spares_the_upload_and_keeps_what_is_not_used) {
  parallel_for_chunked(exec, n, only(ahead, from(f.b).no_init()), f);
  BOOST_TEST(errors() == 0);
  BOOST_TEST(exec.statistics().bytes_to_device == field_bytes + sizeof(double));
}

BOOST_AUTO_TEST_CASE(a_write_under_to_is_an_error_and_is_not_just_lost) {
  f.writes_a_at = 500;
  BOOST_TEST(mentions(
      message_of<AccessError>([&] { parallel_for_chunked(exec, "step", n, only(ahead, f.b), f); }),
      "window \"a\" was written, but loop \"step\" lists it in `only` as `to`"));
}

BOOST_AUTO_TEST_CASE(a_write_under_to_is_an_error_also_if_another_stage_may_write_the_array) {
  Fields writer = f;
  writer.writes_a_at = 400;
  for (const Executor& each : {exec, Executor({.chunk = 64})}) {
    for (const Index writes_a_at : {-1, 500}) {
      f.writes_a_at = writes_a_at;
      const auto work = chunked(n) | for_each("reads", only(ahead, f.b), f) |
                        for_each(only(window(f.a, {.halo = 1}), f.b), writer) |
                        for_each(only(ahead, f.b), Fields{f.a, f.b, f.unused});
      BOOST_TEST(
          mentions(message_of<AccessError>([&] { sync_wait(each, work); }),
                   writes_a_at < 0 ? "nothing was thrown" : "was written, but loop \"reads\""));
    }
  }
}

BOOST_AUTO_TEST_CASE(a_window_that_is_not_listed_is_named) {
  f.uses_unused_at = 500;
  BOOST_TEST(
      mentions(message_of<AccessError>([&] { parallel_for_chunked(exec, n, only(ahead, f.b), f); }),
               "window \"unused\" at (500), but its `only` does not list that"));
}

BOOST_AUTO_TEST_CASE(an_array_is_listed_once_and_const_data_as_to) {
  BOOST_CHECK_THROW(std::ignore = only(ahead, from(f.a)), ArgumentError);
  const std::vector<double> constants(3);
  BOOST_CHECK_THROW(std::ignore = only(from(window(constants))), ArgumentError);
}

BOOST_AUTO_TEST_CASE(empty_arrays_are_not_taken_for_one_another) {
  const std::vector<double> in;
  std::vector<double> out;
  const Twice body = twice(in, out);
  BOOST_CHECK_NO_THROW(parallel_for_chunked(exec, 0, only(body.in, body.out), body));
}

BOOST_AUTO_TEST_CASE(listed_data_that_is_mapped_stays_where_it_is) {
  {
    const DataRegion region(exec, to(f.a.host()), tofrom(f.b.host()));
    exec.reset_statistics();
    parallel_for_chunked(exec, n, only(ahead, from(f.b)), f);
    BOOST_TEST(exec.statistics().transfers == 0U);
  }
  BOOST_TEST(errors() == 0);
}

BOOST_AUTO_TEST_CASE(the_host_view_of_an_owning_window_outlives_it) {
  const auto view = Window<int, 2>("owned", 3, 4).host<Space::array_layout>();
  BOOST_TEST(view.use_count() == 1);
  BOOST_TEST(view.label() == "owned");
  BOOST_TEST(view.extent(1) == 4U);
  BOOST_CHECK_THROW((Window<int, 1>("owned", -1)), ArgumentError);
  const Kokkos::View<int**, Kokkos::LayoutLeft, Kokkos::HostSpace> columns("columns", 3, 4);
  BOOST_TEST(&window(columns).host()(2, 1) == &columns(2, 1));
  BOOST_CHECK_THROW(std::ignore = window(columns).host<Kokkos::LayoutRight>(), ArgumentError);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace millrace::test::only_tests
