// Tests variables that are swapped or resized while their arrays are mapped.
#include <algorithm>
#include <array>
#include <optional>

#include "support/mapping.hpp"

namespace millrace::test {

using HostLevel = Kokkos::View<double*, Kokkos::HostSpace>;

struct Levels {
  HostLevel now;
};

struct TwoLevels {
  HostLevel now, next;
};

/// Arrays of each kind, and more of them behind a pointer.
struct Buffers {
  Vec now, next;
  std::vector<double> vector_now, vector_next;
  Levels levels;
  Buffers* inner = nullptr;
};

}  // namespace millrace::test

template <>
struct millrace::mapper<millrace::test::Levels> {
  static auto describe(test::Levels& l) { return std::tuple{tofrom(l.now)}; }
};
template <>
struct millrace::mapper<millrace::test::TwoLevels> {
  static auto describe(test::TwoLevels& l) { return std::tuple{tofrom(l.now), alloc(l.next)}; }
};
template <>
struct millrace::mapper<millrace::test::Buffers> {
  static auto describe(test::Buffers& b) {
    return std::tuple{tofrom(b.now),        alloc(b.next),    tofrom(b.vector_now),
                      alloc(b.vector_next), tofrom(b.levels), tofrom(b.inner)};
  }
};

namespace millrace::test {
namespace {

constexpr int swapped_cells = 70;

template <class T>
T* first_element(T* pointer) {
  return pointer;
}
template <class Array>
auto* first_element(const Array& array) {
  return array.data();
}

/// The array of a vector that lies on the device.
double* array_in(const std::vector<double>* on_device) {
  return peek(reinterpret_cast<double* const*>(on_device));
}

/// Sets `next` to the negation of `now` on the device, and swaps the two.
template <class Array>
void negate_and_swap(const Executor& exec, Array& now, Array& next, int steps) {
  for (int step = 0; step < steps; ++step) {
    const auto* const in = first_element(device(exec, now));
    auto* const out = first_element(device(exec, next));
    for (const int i : {0, swapped_cells - 1}) poke(out + i, peek(in + i) == 0 ? 1 : 0);
    using std::swap;
    swap(now, next);
  }
}

/// Checks that `now` has the result in the end, for each way to map the two arrays.
template <class Array>
void check_swaps(const Executor& exec, Array now, Array next) {
  for (int way = 0; way < 10; ++way) {
    const int steps = 2 + (way % 2);
    now[0] = now[swapped_cells - 1] = next[0] = next[swapped_cells - 1] = {};
    if (way / 2 == 0) {
      const DataRegion region(exec, tofrom(now), alloc(next));
      negate_and_swap(exec, now, next, steps);
    } else if (way / 2 == 1) {
      DataRegion region(exec, to(next), tofrom(now));
      negate_and_swap(exec, now, next, steps);
      region.close(nowait).wait();
    } else if (way / 2 == 2) {
      const DataRegion outer(exec, alloc(next));
      const DataRegion inner(exec, tofrom(now));
      negate_and_swap(exec, now, next, steps);
    } else if (way / 2 == 3) {
      const DataRegion outer(exec, tofrom(next));
      const DataRegion inner(exec, tofrom(now));
      negate_and_swap(exec, now, next, steps);
    } else {
      enter_data(exec, to(now), alloc(next));
      negate_and_swap(exec, now, next, steps);
      exit_data(exec, from(now), release(next));
    }
    BOOST_TEST((now[0] == steps % 2 && now[swapped_cells - 1] == steps % 2), "way " << way);
  }
}

}  // namespace

BOOST_FIXTURE_TEST_SUITE(swaps_of_mapped_arrays, WithPresentTable)

BOOST_AUTO_TEST_CASE(every_kind_of_array_swaps_as_vectors_do) {
  check_swaps(exec, std::vector<double>(swapped_cells), std::vector<double>(swapped_cells));
  check_swaps(exec, HostLevel("now", swapped_cells), HostLevel("next", swapped_cells));
  check_swaps(exec, Window<double, 1>("now", swapped_cells),
              Window<double, 1>("next", swapped_cells));
  check_swaps(exec, std::span(vec(swapped_cells).data, swapped_cells),
              std::span(vec(swapped_cells).data, swapped_cells));
  for (const Executor& where : {exec, Executor()}) {
    check_swaps(where, std::vector<bool>(swapped_cells), std::vector<bool>(swapped_cells));
  }
}

BOOST_AUTO_TEST_CASE(pointers_members_and_views_of_an_inner_region_swap_as_vectors_do) {
  double* now = vec(swapped_cells).data;
  double* next = vec(swapped_cells).data;
  {
    const DataRegion region(exec, tofrom(now, swapped_cells), alloc(next, swapped_cells));
    negate_and_swap(exec, now, next, 1);
  }
  BOOST_TEST(now[0] == 1);

  Levels levels{HostLevel("now", swapped_cells)};
  HostLevel spare("spare", swapped_cells);
  {
    const DataRegion outer(exec, alloc(spare));
    const DataRegion inner(exec, tofrom(levels));
    negate_and_swap(exec, levels.now, spare, 1);
  }
  BOOST_TEST(levels.now(0) == 1);
  {
    const DataRegion outer(exec, tofrom(levels.now));
    const DataRegion inner(exec, alloc(spare));
    poke(outer.device(levels.now).data(), 0);
    levels.now(0) = spare(0) = 5;
    negate_and_swap(exec, levels.now, spare, 1);
  }
  BOOST_TEST(levels.now(0) == 1);
}

BOOST_AUTO_TEST_CASE(asking_for_a_struct_attaches_the_members_that_the_host_has_swapped) {
  Buffers inner{vec(2), vec(3), ramp(2), ramp(3), {}, nullptr};
  Buffers outer{vec(4), vec(5), ramp(4), ramp(5), {}, &inner};
  for (Buffers* const swapped : {&outer, &inner}) {
    {
      const DataRegion region(exec, tofrom(outer));
      for (int step = 0; step < 3; ++step) {
        Buffers* d = region.device(outer);
        if (swapped == &inner) d = peek(&d->inner);
        BOOST_TEST(peek(&d->now.len) == swapped->now.len);
        poke(peek(&d->next.data), peek(peek(&d->now.data)) + 1);
        poke(array_in(&d->vector_next), peek(array_in(&d->vector_now)) + 1);
        std::swap(swapped->now, swapped->next);
        std::swap(swapped->vector_now, swapped->vector_next);
      }
      static_cast<void>(region.device(outer));
      const std::size_t traffic = uploaded() + downloaded();
      static_cast<void>(region.device(outer));
      BOOST_TEST(uploaded() + downloaded() == traffic);
    }
    BOOST_TEST(swapped->now.data[0] == 3);
    BOOST_TEST(swapped->vector_now[0] == ramp(1)[0] + 3);
  }
}

BOOST_AUTO_TEST_CASE(whole_structs_may_be_swapped_between_steps) {
  Vec now = vec(4);
  Vec next = vec(4);
  Levels first{HostLevel("first", 4)};
  Levels second{HostLevel("second", 4)};
  {
    const DataRegion region(exec, tofrom(now), alloc(next), tofrom(first), tofrom(second));
    const double* const second_array = region.device(second.now).data();
    for (int step = 0; step < 3; ++step) {
      poke(peek(region.device(next)).data, peek(peek(region.device(now)).data) + 1);
      std::swap(now, next);
    }
    std::swap(first, second);
    // The device form of a View has its pointer where the View has it.
    std::array<const double*, sizeof(Levels) / sizeof(void*)> words{};
    copy_bytes(static_cast<void*>(words.data()), region.device(first), sizeof(words), false);
    BOOST_TEST(std::ranges::count(words, second_array) == 1);
  }
  BOOST_TEST(now.data[0] == 3);
}

BOOST_AUTO_TEST_CASE(asking_for_a_struct_whose_array_was_replaced_by_an_absent_one_throws) {
  Vec v = vec(4);
  const DataRegion region(exec, to(v));
  v = vec(6);
  BOOST_TEST(mentions(message_of<AbsentError>([&] { static_cast<void>(region.device(v)); }),
                      "map it first"));
  const DataRegion replacement(exec, to(v.data, v.len));
  const Vec seen = peek(region.device(v));
  BOOST_TEST((seen.len == 6 && seen.data == replacement.device(v.data)));
}

BOOST_AUTO_TEST_CASE(vectors_that_are_named_by_their_data_may_be_swapped_if_both_come_back) {
  std::vector<double> now(swapped_cells);
  std::vector<double> next(swapped_cells);
  {
    const DataRegion region(exec, tofrom(now.data(), now.size()), tofrom(next.data(), next.size()));
    negate_and_swap(exec, now, next, 3);
  }
  BOOST_TEST(now[0] == 1);
}

BOOST_AUTO_TEST_CASE(vectors_that_are_named_by_their_data_are_followed_once_device_has_seen_them) {
  for (const int steps : {1, 2, 3}) {
    std::vector<double> now(swapped_cells);
    std::vector<double> next(swapped_cells);
    {
      const DataRegion region(exec, tofrom(now.data(), now.size()),
                              alloc(next.data(), next.size()));
      negate_and_swap(exec, now, next, steps);
    }
    BOOST_TEST((now[0] == steps % 2 && (steps != 2 || next[0] == 0)));
  }
}

BOOST_AUTO_TEST_CASE(scratch_stays_on_the_device_if_only_addresses_take_turns) {
  std::vector<double> field(swapped_cells);
  std::vector<double> scratch(swapped_cells, 7);
  double* in = field.data();
  double* out = scratch.data();
  {
    const DataRegion region(exec, tofrom(field.data(), swapped_cells),
                            alloc(scratch.data(), swapped_cells));
    negate_and_swap(exec, in, out, 3);
  }
  BOOST_TEST(scratch[0] == 7);
}

BOOST_AUTO_TEST_CASE(a_vector_with_a_count_is_followed_even_if_device_gets_only_addresses) {
  std::vector<double> now(swapped_cells);
  std::vector<double> next(swapped_cells);
  {
    const DataRegion region(exec, tofrom(now, swapped_cells), alloc(next, swapped_cells));
    poke(region.device(next.data()), 1);
    std::swap(now, next);
  }
  BOOST_TEST(now[0] == 1);
}

BOOST_AUTO_TEST_CASE(a_view_that_was_resized_by_hand_is_reported_if_a_result_would_be_lost) {
  Levels levels;
  const auto resized_under = [&](const auto& clause_for, bool updates) {
    levels.now = HostLevel("field", 10);
    return message_of<ArgumentError>([&] {
      const DataRegion region(exec, clause_for());
      poke(region.device(levels.now).data() + 9, 1);
      if (updates) update(exec, from(levels.now));
      const HostLevel larger("larger", 20);
      Kokkos::deep_copy(Kokkos::subview(larger, std::pair(0, 10)), levels.now);
      levels.now = larger;
      DataRegion(exec, to(levels.now)).close();
    });
  };
  const auto check = [&](const auto& clause_for) {
    BOOST_TEST(mentions(resized_under(clause_for, false), "field\" was resized"));
    BOOST_TEST(resized_under(clause_for, true) == "nothing was thrown");
    BOOST_TEST(levels.now(9) == 1);
  };
  check([&] { return tofrom(levels.now); });
  check([&] { return tofrom(levels); });
  BOOST_TEST(resized_under([&] { return to(levels.now); }, false) == "nothing was thrown");
  BOOST_TEST(resized_under([&] { return to(levels); }, false) == "nothing was thrown");
}

BOOST_AUTO_TEST_CASE(a_member_may_get_another_view_if_its_old_array_has_another_owner) {
  const HostLevel kept("kept", 4);
  Levels levels{kept};
  {
    const DataRegion region(exec, tofrom(levels));
    poke(region.device(kept).data(), 1);
    levels.now = HostLevel("other", 9);
  }
  BOOST_TEST(kept(0) == 1);
}

BOOST_AUTO_TEST_CASE(a_window_that_was_made_anew_on_its_resized_view_is_reported) {
  HostLevel view("field", 10);
  Window<double, 1> cells = window(view);
  const auto resized_under = [&](const auto& one) {
    return message_of<ArgumentError>([&] {
      const DataRegion region(exec, one);
      Kokkos::resize(view, view.size() + 5);
      cells = window(view);
    });
  };
  BOOST_TEST(mentions(resized_under(tofrom(cells)), "\"field\" was resized"));
  BOOST_TEST(resized_under(to(cells)) == "nothing was thrown");
}

BOOST_AUTO_TEST_CASE(windows_may_be_made_in_turn_from_one_variable) {
  const std::array blocks{HostLevel("block", 4), HostLevel("block", 9), HostLevel("block", 4)};
  HostLevel variable = blocks[0];
  DataRegion first(exec, tofrom(window(variable)));
  poke(first.device(blocks[0]).data(), 3);
  variable = blocks[1];
  DataRegion(exec, tofrom(window(variable))).close();
  first.close();

  variable = blocks[0];
  DataRegion again(exec, tofrom(window(variable)));
  poke(again.device(blocks[0]).data() + 1, 4);
  variable = blocks[2];
  again.close();
  BOOST_TEST((blocks[0](0) == 3 && blocks[0](1) == 4));
}

BOOST_AUTO_TEST_CASE(a_view_that_was_resized_after_a_swap_is_reported) {
  TwoLevels levels;
  const auto resized_under = [&](const auto&... clauses) {
    levels = {HostLevel("now", swapped_cells), HostLevel("next", swapped_cells)};
    return message_of<ArgumentError>([&] {
      const DataRegion region(exec, clauses...);
      negate_and_swap(exec, levels.now, levels.next, 1);
      Kokkos::resize(levels.now, swapped_cells + 5);
    });
  };
  BOOST_TEST(mentions(resized_under(tofrom(levels.now), alloc(levels.next)), "next\" was resized"));
  BOOST_TEST(mentions(resized_under(tofrom(levels)), "next\" was resized"));
}

BOOST_AUTO_TEST_CASE(a_view_may_end_or_be_reused_before_its_region_does) {
  const std::vector views{HostLevel("a", 4), HostLevel("b", 4), HostLevel("c", 9)};
  {
    auto variable = std::make_unique<HostLevel>(views[0]);
    std::optional<DataRegion> first(std::in_place, exec, tofrom(*variable));
    *variable = views[1];
    const DataRegion second(exec, to(*variable));
    poke(device(exec, views[0]).data(), 1);
    poke(device(exec, views[1]).data(), 2);
    first.reset();

    *variable = views[0];
    const DataRegion replaced(exec, tofrom(*variable));
    *variable = views[2];
    auto gone = std::make_unique<HostLevel>(views[0]);
    const DataRegion orphaned(exec, tofrom(*gone));
    gone.reset();
    poke(device(exec, views[0]).data() + 1, 3);
  }
  BOOST_TEST((views[0](0) == 1 && views[0](1) == 3 && views[1](0) == 0));
}

BOOST_AUTO_TEST_CASE(a_view_that_was_resized_is_reported) {
  Levels levels{HostLevel("field", 10)};
  const auto resized_under = [&](const auto& one) {
    const HostLevel alias = levels.now;  // NOLINT(performance-*): it outlives the resize.
    return message_of<ArgumentError>([&] {
      const DataRegion region(exec, one);
      Kokkos::resize(levels.now, levels.now.size() + 5);
    });
  };
  BOOST_TEST(mentions(resized_under(tofrom(levels.now)), "\"field\" was resized"));
  BOOST_TEST(mentions(resized_under(tofrom(levels)), "field\" was resized"));
  BOOST_TEST(resized_under(to(levels.now)) == "nothing was thrown");
  BOOST_TEST(resized_under(to(levels)) == "nothing was thrown");

  enter_data(exec, to(levels.now));
  Kokkos::resize(levels.now, 3);
  BOOST_TEST(mentions(message_of<ArgumentError>([&] { exit_data(exec, from(levels.now)); }),
                      "was resized"));
  exit_data(exec, release(levels.now));
}

BOOST_AUTO_TEST_CASE(views_of_one_label_that_pass_through_one_variable_were_not_resized) {
  const std::array blocks{HostLevel("block", 10), HostLevel("block", 10)};
  HostLevel variable = blocks[0];
  DataRegion first(exec, tofrom(variable));
  poke(first.device(variable).data(), 3);
  variable = blocks[1];
  DataRegion(exec, tofrom(variable)).close();
  first.close();
  BOOST_TEST(blocks[0](0) == 3);
}

BOOST_AUTO_TEST_CASE(a_vector_of_bools_that_grew_within_its_last_word_is_reported) {
  std::vector<std::vector<bool>> rows{{true, false}, {}};
  {
    const DataRegion region(exec, tofrom(rows));
    const auto row = peek(region.device(rows).data());
    BOOST_TEST((row.size() == 2 && peek(row.data()) == 1));
    poke(row.data() + 1, 1);
  }
  BOOST_TEST(mentions(message_of<ArgumentError>([&] {
                        const DataRegion region(exec, tofrom(rows[0]));
                        rows[0].push_back(true);
                      }),
                      "grown"));
  BOOST_TEST((rows[0] == std::vector{true, true, true}));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace millrace::test
