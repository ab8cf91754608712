// Tests that a mapping call that fails says why, and changes nothing.
#include "support/mapping.hpp"

namespace millrace::test {

struct ThroughStar {
  static auto describe(Linked& c) { return std::tuple{tofrom(*c.next)}; }
};
struct TwoEnds {
  static auto describe(Vec& v) {
    return std::tuple{to(v.data, 1), to(v.data, Section{.first = 9, .count = 1})};
  }
};

BOOST_FIXTURE_TEST_SUITE(mapping_refusals, WithPresentTable)

BOOST_AUTO_TEST_CASE(a_range_may_not_extend_a_block_or_span_two) {
  const Vec all = vec(30);
  Vec other = vec(5);
  const DataRegion region(exec, to(all.data, 10).label("low"), to(all.data + 10, 10));
  for (const auto& [first, count] : {std::pair(15, 10), std::pair(5, 10), std::pair(0, 30)}) {
    BOOST_CHECK_THROW(enter_data(exec, to(other), to(all.data + first, count)), OverlapError);
    BOOST_CHECK_THROW(update(exec, from(all.data + first, count)), OverlapError);
    BOOST_TEST(!is_present(exec, to(all.data + first, count)));
  }
  BOOST_TEST(
      mentions(message_of<OverlapError>([&] { enter_data(exec, to(all.data, 11).label("wide")); }),
               R"("wide" (88 B) overlaps "low" (80 B))"));
  BOOST_TEST(blocks() == 2U);
  BOOST_TEST(is_present(exec, to(all.data + 3, 7)));
}

BOOST_AUTO_TEST_CASE(absent_data_is_an_error_before_anything_moves) {
  Vec here = vec(5);
  Vec absent = vec(5);
  const DataRegion region(exec, to(here));
  add_to(region.device(here), 1);
  BOOST_TEST(mentions(
      message_of<AbsentError>([&] { update(exec, from(here), from(absent).label("x")); }), "\"x"));
  BOOST_CHECK_THROW(enter_data(exec, to(here), present(absent)), AbsentError);
  BOOST_CHECK_THROW(enter_data(exec, to(absent), to(absent).present()), AbsentError);
  BOOST_CHECK_THROW(exit_data(exec, from(here).always(), release(absent)), AbsentError);
  BOOST_CHECK_THROW(std::ignore = region.device(absent), AbsentError);
  BOOST_TEST(counts_from(here, 0));
  BOOST_TEST(blocks() == 2U);

  here.data = absent.data;
  BOOST_CHECK_THROW(update(exec, to(here)), AbsentError);
}

BOOST_AUTO_TEST_CASE(bad_lengths_and_pointers_are_named) {
  const auto refusal = [&](Vec bad) {
    std::array vecs{vec(3), bad};
    return message_of<ArgumentError>([&] { enter_data(exec, to(vecs).label("vecs")); });
  };
  double* const some = vec(1).data;
  BOOST_TEST(mentions(refusal({3, nullptr}), "Vec+8\" is a null pointer with the length 3"));
  BOOST_TEST(mentions(refusal({std::size_t{1} << 61U, some}), "overflows"));
  BOOST_TEST(mentions(refusal({static_cast<std::size_t>(-1), some}), "overflows"));

  std::vector<double> four(4);
  for (const Executor& where : {exec, Executor()}) {
    BOOST_CHECK_THROW(enter_data(where, to(some, -1)), ArgumentError);
    BOOST_CHECK_THROW(enter_data(where, to(static_cast<double*>(nullptr), 1)), ArgumentError);
    BOOST_CHECK_THROW(enter_data(where, to(some, Section{.count = 2, .stride = 0})), ArgumentError);
    BOOST_CHECK_THROW(enter_data(where, to(four, Section{1, 2, 3})), ArgumentError);
    BOOST_CHECK_THROW(enter_data(where, release(four)), ArgumentError);
  }
}

BOOST_AUTO_TEST_CASE(a_mapper_that_would_leave_a_host_pointer_is_refused) {
  Linked last;
  Linked first{0, &last};
  Vec v = vec(10);
  BOOST_TEST(
      mentions(message_of<ArgumentError>([&] { enter_data(exec, to(first).with(ThroughStar{})); }),
               "list the pointer"));
  BOOST_TEST(mentions(message_of<ArgumentError>([&] { enter_data(exec, to(v).with(TwoEnds{})); }),
                      "two sections"));
}

BOOST_AUTO_TEST_CASE(memory_that_runs_out_changes_nothing) {
  std::array vecs{vec(3), Vec{std::size_t{1} << 42U, vec(1).data}};
  BOOST_TEST(mentions(message_of<AllocationError>([&] { enter_data(exec, alloc(vecs)); }),
                      "32 TiB of device memory"));
  BOOST_CHECK_THROW(enter_data(exec, to(vecs.data(), std::size_t{1} << 40U)), AllocationError);
  BOOST_TEST(uploaded() == 0U);
}

BOOST_AUTO_TEST_CASE(a_failure_at_any_point_leaves_the_table_as_it_was) {
  std::vector vecs{vec(3), vec(700), vec(40), vec(0)};
  const auto with_each_failure = [&](std::size_t blocks_before, const auto& call) {
    for (Index point = 0;; ++point) {
      injector.device().trim();
      injector->failing_call = injector->calls + point;
      if (message_of<Error>(call) == "nothing was thrown") return point;
      BOOST_TEST(blocks() == blocks_before);
      BOOST_TEST(injector->undrained == 0);
    }
  };
  BOOST_TEST(with_each_failure(0, [&] { enter_data(exec, to(vecs)); }) > 4);
  injector->failing_call = -1;
  add_to(device(exec, vecs).data() + 1, 1);
  std::swap(vecs[0], vecs[2]);
  BOOST_TEST(with_each_failure(4, [&] { update(exec, from(vecs)); }) > 4);
  injector->failing_call = -1;
  add_to(device(exec, vecs).data(), 2);
  BOOST_TEST(with_each_failure(4, [&] { exit_data(exec, from(vecs)); }) > 3);
  injector->failing_call = -1;
  BOOST_TEST((vecs[0].len == 40 && counts_from(vecs[0], 2) && counts_from(vecs[1], 1) &&
              counts_from(vecs[2], 0)));
  injector.device().trim();
  BOOST_TEST(injector->live_allocations == 0);
}

BOOST_AUTO_TEST_CASE(a_region_that_cannot_copy_back_says_so_and_unmaps_its_data) {
  Vec v = vec(5);
  const auto fail_at_the_end = [&](bool throwing) {
    const DataRegion region(exec, tofrom(v));
    injector->failing_call = injector->calls;
    if (throwing) throw std::logic_error("the user's");
  };
  BOOST_CHECK_THROW(fail_at_the_end(false), DeviceError);
  const CapturedStderr caught;
  BOOST_CHECK_THROW(fail_at_the_end(true), std::logic_error);
  BOOST_TEST(mentions(caught.text.str(), "an injected failure"));
}

BOOST_AUTO_TEST_CASE(after_a_failed_upload_without_waiting_no_garbage_comes_back) {
  Vec v = vec(5);
  DataRegion(exec, to(v)).close();
  injector->failing_call = injector->calls + 1;
  Token token = enter_data(exec, nowait, to(v));
  BOOST_CHECK_THROW(token.wait(), DeviceError);
  BOOST_CHECK_THROW(exit_data(exec, from(v)), DeviceError);
  exit_data(exec, release(v));
  DataRegion(exec, tofrom(v)).close();
  BOOST_TEST(counts_from(v, 0));
}

BOOST_AUTO_TEST_CASE(data_still_mapped_at_the_end_is_reported) {
  Vec v = vec(128);
  const CapturedStderr caught;
  enter_data(OnFaultInjectingDevice().executor(), to(v.data, v.len).label("forgotten"));
  BOOST_TEST(mentions(caught.text.str(), "still mapped at the end"));
  BOOST_TEST(mentions(caught.text.str(), "1 KiB        1"));
  BOOST_TEST(mentions(caught.text.str(), "forgotten"));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace millrace::test
