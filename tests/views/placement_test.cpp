// Tests where the pages of Views lie, which of them travel, and what is reported of both.
#include <cstdlib>

#include "support/tool_recorder.hpp"
#include "views/vectors.hpp"

namespace millrace::test {
namespace {

Index spilled_bytes(const std::string& label) {
  return static_cast<Index>(report()[label].spilled_bytes);
}
Index uploaded(const Report::Row& row) { return static_cast<Index>(row.to_device.bytes); }
Index downloaded(const Report::Row& row) { return static_cast<Index>(row.from_device.bytes); }

/// Runs the loops so often that the pages find their places, and then resets the report.
void settle(std::initializer_list<ScaleInto> loops) {
  for (int pass = 0; pass < 12; ++pass) {
    for (const ScaleInto& loop : loops) {
      loop.run();
      fence();  // Otherwise the loops would be fused.
    }
  }
  reset_report();
}

struct AddComponentNumber {
  View<double**, Kokkos::LayoutRight> u;
  KOKKOS_FUNCTION void operator()(Index i) const {
    for (int c = 0; c < u.extent_int(0); ++c) u(c, i) += c;
  }
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(view_placement, OnOwnDevice)

BOOST_AUTO_TEST_CASE(nothing_spills_or_travels_while_all_fits) {
  set_device_budget(pages(16));
  const ScaleInto loop{paged_ramp("out", 8), paged_ramp("in", 8), 2};
  loop.run();
  const Report::Row total = report().total();
  BOOST_TEST((total.spilled_bytes == 0 && uploaded(total) + downloaded(total) == 0));
  BOOST_TEST(is_line(loop.out, 2));
}

BOOST_AUTO_TEST_CASE(a_repeated_loop_moves_at_most_the_spilled_share_and_a_twentieth) {
  const PagedVector data = paged_ramp("data", 200);
  const ScaleInto negate{data, data, -1};
  for (const Index budget : {160, 100}) {
    set_device_budget(pages(budget));
    settle({negate});
    negate.run();
    const Report::Row total = report().total();
    for (const Index bytes : {uploaded(total), downloaded(total)}) {
      BOOST_TEST(bytes >= pages(200 - budget));
      BOOST_TEST(bytes <= pages(200 - budget + 10));
    }
  }
  BOOST_TEST(is_line(data, 1));
}

BOOST_AUTO_TEST_CASE(only_the_spilled_components_of_an_array_travel) {
  set_device_budget(pages(160));
  const AddComponentNumber body{View<double**, Kokkos::LayoutRight>("u", 5, (pages(40) / 8) - 3)};
  for (int run = 0; run < 3; ++run) {
    reset_report();
    parallel_for_chunked(staged(), body.u.extent(1), body);
  }
  BOOST_TEST(uploaded(report()["u"]) > pages(36));
  BOOST_TEST(uploaded(report()["u"]) < pages(84));
  for (int c = 0; c < 5; ++c) BOOST_TEST(is_line(subview(body.u, c, Kokkos::ALL), 0, 3 * c));
}

BOOST_AUTO_TEST_CASE(pages_that_a_loop_leaves_unchanged_do_not_travel_back) {
  set_device_budget(pages(24));
  const PagedVector data = paged_ramp("data", 48);
  settle({{data, data, 1}});
  ScaleInto{data, data, 1}.run();
  BOOST_TEST(uploaded(report()["data"]) >= pages(24));
  BOOST_TEST(downloaded(report()["data"]) == 0);
}

BOOST_AUTO_TEST_CASE(discarded_pages_do_not_travel) {
  set_device_budget(pages(48));
  const PagedVector in = paged_ramp("in", 32);
  const PagedVector out = paged_ramp("out", 32);
  settle({{in, in, -1}, {in, in, -1}, {out, in, 1}});
  BOOST_TEST(spilled_bytes("out") >= pages(16));
  discard(out);
  ScaleInto{out, in, 2}.run();
  BOOST_TEST(uploaded(report()["out"]) < pages(1));
  BOOST_TEST(downloaded(report()["out"]) > 0);
  BOOST_TEST(is_line(out, 2));

  discard(in);
  discard(out);
  reset_report();
  set_device_budget(pages(4));
  set_device_budget(pages(64));
  BOOST_TEST(uploaded(report().total()) + downloaded(report().total()) == 0);
}

BOOST_AUTO_TEST_CASE(pages_come_back_after_another_view_is_freed) {
  set_device_budget(pages(12));
  PagedVector first = paged_ramp("first", 8);
  const PagedVector second = paged_ramp("second", 8);
  BOOST_TEST(spilled_bytes("second") == pages(4));
  first = {};
  Kokkos::parallel_for(second.size(), ScaleInto{second, second, 2});
  BOOST_TEST(spilled_bytes("second") == 0);
  BOOST_TEST(is_line(second, 2));
}

BOOST_AUTO_TEST_CASE(a_reallocated_view_takes_the_place_of_its_old_array_at_its_first_use) {
  set_device_budget(pages(12));
  PagedVector data = paged_ramp("data", 10);
  millrace::realloc(data, pages(11) / 8);
  ScaleInto{data, data, 2}.run();
  BOOST_TEST(spilled_bytes("data") == 0);
  BOOST_TEST(is_line(data, 0));
}

BOOST_AUTO_TEST_CASE(pages_follow_a_change_of_use) {
  set_device_budget(pages(24));
  const PagedVector first = paged_ramp("first", 16);
  const PagedVector second = paged_ramp("second", 16);
  settle({{second, second, -1}});
  BOOST_TEST(spilled_bytes("second") == 0);
  settle({{first, first, -1}, {first, first, -1}});
  BOOST_TEST(spilled_bytes("first") == 0);
  BOOST_TEST((is_line(first, 1) && is_line(second, 1)));
}

BOOST_AUTO_TEST_CASE(a_cyclic_sweep_moves_no_pages) {
  set_device_budget(pages(32));
  const std::array views{paged_ramp("a", 16), paged_ramp("b", 16), paged_ramp("c", 16)};
  const std::initializer_list<ScaleInto> loops{
      {views[0], views[0], -1}, {views[1], views[1], -1}, {views[2], views[2], -1}};
  const auto places = [] {
    return std::vector{spilled_bytes("a"), spilled_bytes("b"), spilled_bytes("c")};
  };
  settle(loops);
  const std::vector settled = places();
  for (int pass = 0; pass < 8; ++pass) {
    for (const ScaleInto& loop : loops) {
      loop.run();
      BOOST_TEST_REQUIRE(places() == settled);
    }
  }
}

BOOST_AUTO_TEST_CASE(lent_pages_stay_until_the_loan_ends) {
  const PagedVector data = paged_ramp("data", 8);
  {
    const auto lent = lend(data);
    set_device_budget(pages(4));
    BOOST_TEST(spilled_bytes("data") == 0);
  }
  BOOST_TEST(is_line(data, 1));
  BOOST_TEST(spilled_bytes("data") == pages(4));
}

BOOST_AUTO_TEST_CASE(the_report_and_kokkos_tools_show_where_a_view_lies_and_what_has_moved) {
  // The recorder keeps only allocations whose label starts like this one.
  const std::string label = "millrace field";
  ToolRecorder tool;
  const auto tracked = [&] {
    std::vector<Index> parts;
    for (const auto& [address, part] : tool.alive) {
      if (part.first.ends_with(label)) parts.push_back(static_cast<Index>(part.second));
    }
    return parts;
  };
  PagedVector field(label, pages(7) / 8);
  BOOST_TEST(tracked() == std::vector{pages(7)});
  tool.copied.clear();
  set_device_budget(pages(5));
  BOOST_TEST(tracked() == (std::vector{pages(5), pages(2)}));

  const Report::Row row = report()[label];
  BOOST_TEST((std::cmp_equal(row.resident_bytes, pages(5)) && spilled_bytes(label) == pages(2)));
  BOOST_TEST(downloaded(row) - uploaded(row) == pages(2));
  std::size_t copied = 0;
  for (const auto& [name, bytes] : tool.copied) copied += name.ends_with(label) ? bytes : 0;
  BOOST_TEST(copied == row.from_device.bytes + row.to_device.bytes);
  std::ostringstream table;
  table << report();
  BOOST_TEST(mentions(table.str(), label));
  BOOST_TEST(mentions(table.str(), "spilled"));

  field = {};
  BOOST_TEST(tracked().empty());
  BOOST_TEST(tool.violations.empty());
}

BOOST_AUTO_TEST_CASE(a_view_that_is_too_large_is_an_error_that_changes_nothing) {
  set_device_budget(pages(12));
  PagedVector data = paged_ramp("data", 8);
  const Index huge = Index{1} << 42U;
  for (const std::string& message :
       {message_of<AllocationError>([&] { return PagedVector("data", huge); }),
        message_of<AllocationError>([&] { return View<double**>("data", huge, huge); }),
        message_of<AllocationError>([&] { millrace::resize(data, huge); }),
        message_of<AllocationError>([&] { millrace::realloc(data, huge); })}) {
    BOOST_TEST(mentions(message, "\"data\" needs"));
    BOOST_TEST(mentions(message, "the device and the host together cannot hold"));
  }
  BOOST_TEST(mentions(message_of<ArgumentError>([] { return PagedVector("data", -1); }),
                      "negative extent"));
  BOOST_TEST((spilled_bytes("data") == 0 && std::cmp_equal(data.size(), pages(8) / 8)));
  BOOST_TEST(is_line(data, 1));
}

BOOST_AUTO_TEST_CASE(a_budget_that_is_too_small_is_an_error_that_changes_nothing) {
  set_device_budget(pages(16));
  const PagedVector data = paged_ramp("data", 8);
  BOOST_TEST(mentions(message_of<MemoryLimitError>([] { set_device_budget(pages(3)); }),
                      "the least is " + std::to_string(pages(4))));
  const std::vector<double> mapped(pages(6) / 8);
  const DataRegion region(staged(), to(mapped));
  BOOST_TEST(mentions(message_of<MemoryLimitError>([] { set_device_budget(pages(5)); }),
                      "mapped data and buffers now take"));
  BOOST_TEST((std::cmp_equal(device_budget(), pages(16)) && spilled_bytes("data") == 0));
}

BOOST_AUTO_TEST_SUITE_END()

// The library reads its variables once, so this needs a process of its own.
BOOST_AUTO_TEST_CASE(the_environment_sets_the_device_budget, *boost::unit_test::disabled()) {
  setenv("MILLRACE_DEVICE_BUDGET", "16MiB", 1);  // NOLINT(concurrency-mt-unsafe)
  const PagedVector data("data", 3U << 20U);
  BOOST_TEST(device_budget() == 16U << 20U);
  BOOST_TEST(spilled_bytes("data") == Index{8} << 20U);
}

}  // namespace millrace::test
