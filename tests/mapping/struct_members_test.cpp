// Tests struct members that no mapper lists, and pointers whose arrays are unmapped first.
#include <cstdint>
#include <optional>
#include <string>

#include "support/mapping.hpp"
#include "support/random.hpp"

namespace millrace::test {

/// Members of every size, several to a word.
struct Mixed {
  Vec field;
  int step = 0;
  int hits = 0;
  std::int16_t level = 0;
  bool done = false;
  char phase = 0;
  float rate = 0;
  std::int64_t total = 0;
  double time = 0;
};

struct Counters {
  int step = 0;
  int hits = 0;
};

struct Tape {
  Vec cells;
  double* head = nullptr;
  double* end = nullptr;
  double* best = nullptr;
  std::uintptr_t number = 0;
};

/// A class whose members the library cannot enumerate at compile time.
class Opaque {
 public:
  explicit Opaque(Vec v, double* p = nullptr) : cells(v), head(p) {}

  Vec cells;
  double* head;
  int step = 0;
  int hits = 0;
  double time = 1;
  std::string name = "short";
};

struct WithHead {
  static auto describe(Opaque& o) { return std::tuple{tofrom(o.cells), tofrom(o.head, 0)}; }
};

struct WithCounters {
  static auto describe(Opaque& o) {
    return std::tuple{tofrom(o.cells), tofrom(o.step), tofrom(o.hits)};
  }
};

struct TwoArrays {
  Vec raw;
  std::vector<double> owned;
  Kokkos::View<double*, Kokkos::HostSpace> unused = {};  // NOLINT(*-redundant-member-init)
  double* cursor = nullptr;
};

}  // namespace millrace::test

template <>
struct millrace::mapper<millrace::test::Mixed> {
  static auto describe(test::Mixed& m) {
    return std::tuple{tofrom(m.field), from(m.total).no_init()};
  }
};
template <>
struct millrace::mapper<millrace::test::Tape> {
  static auto describe(test::Tape& t) { return std::tuple{tofrom(t.cells)}; }
};
template <>
struct millrace::mapper<millrace::test::Opaque> {
  static auto describe(test::Opaque& o) { return std::tuple{tofrom(o.cells)}; }
};
template <>
struct millrace::mapper<millrace::test::TwoArrays> {
  static auto describe(test::TwoArrays& t) { return std::tuple{tofrom(t.raw), tofrom(t.owned)}; }
};

namespace millrace::test {

struct CountHits {
  Window<Mixed, 1> all;
  KOKKOS_FUNCTION void operator()(Index i) const {
    all(i).hits += 1;
    all(i).total = 7;
  }
};

struct AdvanceTape {
  Window<Tape, 1> tapes;
  KOKKOS_FUNCTION void operator()(Index i) const {
    for (Tape& tape = tapes(i); tape.head != tape.end; ++tape.head) *tape.head = -1;
  }
};

struct SumField {
  const Mixed* mixed;
  KOKKOS_FUNCTION void operator()(Index i, double& sum) const { sum += mixed->field.data[i]; }
};

BOOST_FIXTURE_TEST_SUITE(mapped_struct_members, WithPresentTable)

BOOST_AUTO_TEST_CASE(each_member_ends_with_the_value_of_the_side_that_changed_it) {
  for (int seed = 0; seed < seeds(60); ++seed) {
    Random random(seed);
    std::vector<Mixed> host(random.between(1, 4));
    for (Mixed& one : host) one.field = vec(2);
    std::vector<Mixed> expected = host;
    std::optional<DataRegion> region;
    seed % 2 == 0 ? static_cast<void>(region.emplace(exec, tofrom(host)))
                  : enter_data(exec, to(host));
    Mixed* const on_device = device(exec, host.data());
    std::int64_t round = 0;
    // Where both sides write, the device writes last, and in other bytes than the host.
    const auto change = [&]<class T>(T Mixed::* member, bool device_must = false) {
      for (std::size_t i = 0; i < host.size(); ++i) {
        const T old = host[i].*member;
        if (random.one_in(2))
          expected[i].*member = host[i].*member = static_cast<T>(old + (sizeof(T) > 1 ? 256 : 1));
        if (!device_must && random.one_in(2)) continue;
        const T value = std::is_same_v<T, bool> ? old == T{} : static_cast<T>(old + 2);
        if (value == peek(&(on_device[i].*member)) && !device_must) continue;
        poke(&(on_device[i].*member), expected[i].*member = value);
      }
    };
    for (; round < 3; ++round) {
      change(&Mixed::step), change(&Mixed::hits), change(&Mixed::level), change(&Mixed::done);
      change(&Mixed::phase), change(&Mixed::rate), change(&Mixed::total, true),
          change(&Mixed::time);
      if (round == 0) update(exec, from(host));
      if (round == 1) update(exec, nowait, from(host)).wait();
    }
    region ? region->close(nowait).wait() : exit_data(exec, from(host));
    const auto values = [](const Mixed& m) {
      return std::tuple(m.step, m.hits, m.level, m.done, m.phase, m.rate, m.total, m.time);
    };
    BOOST_TEST_REQUIRE(std::ranges::equal(host, expected, {}, values, values), "seed " << seed);
  }
}

BOOST_AUTO_TEST_CASE(
    members_of_a_class_or_a_struct_without_a_mapper_keep_the_changes_of_both_sides) {
  Counters settings;
  Opaque opaque(vec(3));
  double scalar = 1;
  {
    const DataRegion region(exec, tofrom(settings), tofrom(opaque), tofrom(scalar));
    settings.step = opaque.step = 5;
    scalar = 2;
    opaque.name = "so long that it needs memory of its own";
    poke(&region.device(settings)->hits, 7);
    poke(&region.device(opaque)->hits, 7);
  }
  BOOST_TEST((settings.step == 5 && settings.hits == 7 && opaque.step == 5 && opaque.hits == 7));
  BOOST_TEST((scalar == 2 && opaque.name.size() == 39));
}

BOOST_AUTO_TEST_CASE(the_device_wins_a_whole_member_of_a_class_if_the_mapper_lists_it) {
  for (const int on_host : {256, 2}) {
    Opaque opaque(vec(3));
    {
      const DataRegion region(exec, tofrom(opaque).with(WithCounters{}));
      poke(&region.device<WithCounters>(opaque)->step, 1);
      opaque.step = on_host;
      opaque.hits = 5;
    }
    BOOST_TEST((opaque.step == 1 && opaque.hits == 5));
  }
}

BOOST_AUTO_TEST_CASE(a_word_of_a_class_that_both_sides_changed_is_refused_and_keeps_both_values) {
  for (const bool waits : {true, false}) {
    Opaque opaque(vec(3));
    DataRegion region(exec, tofrom(opaque));
    Opaque* const d = region.device(opaque);
    poke(&d->step, 1);
    poke(region.device(opaque.cells.data), 8);
    opaque.step = 256;
    const std::string message = message_of<ArgumentError>(
        [&] { waits ? region.close() : update(exec, nowait, from(opaque)).wait(); });
    BOOST_TEST_REQUIRE(mentions(message, "byte 25 of a millrace::test::Opaque"));
    BOOST_TEST((opaque.step == 256 && peek(&d->step) == 1 && opaque.cells.data[0] == 8));
    waits ? update(exec, from(opaque.step)) : update(exec, to(opaque.step));
    region.close();
    BOOST_TEST(opaque.step == (waits ? 1 : 256));
  }
}

BOOST_AUTO_TEST_CASE(a_double_of_a_class_never_becomes_a_mixture_of_both_sides_halves) {
  const double nearly_one = 1 + 1e-9;
  for (const auto& [on_host, on_device] :
       {std::pair(2.0, nearly_one), {nearly_one, 2.0}, {0.0, nearly_one}, {nearly_one, -1.0}}) {
    Opaque opaque(vec(3));
    DataRegion region(exec, tofrom(opaque));
    poke(&region.device(opaque)->time, on_device);
    opaque.time = on_host;
    BOOST_TEST(mentions(message_of<ArgumentError>([&] { region.close(); }), "list"));
    BOOST_TEST(opaque.time == on_host);
    update(exec, to(opaque.time));
  }
}

BOOST_AUTO_TEST_CASE(two_counters_in_one_word_of_a_class_may_be_large_or_negative) {
  for (const int start : {0, -1, -70000, 400'000'000}) {
    Opaque opaque(vec(3));
    opaque.step = opaque.hits = start;
    {
      const DataRegion region(exec, tofrom(opaque));
      poke(&region.device(opaque)->hits, start + 1'000'000'000);
      ++opaque.step;
    }
    BOOST_TEST((opaque.step == start + 1 && opaque.hits == start + 1'000'000'000));
  }
}

BOOST_AUTO_TEST_CASE(a_change_by_the_host_next_to_a_member_that_both_changed_is_not_overwritten) {
  Opaque opaque(vec(3));
  BOOST_TEST(mentions(message_of<ArgumentError>([&] {
                        const DataRegion region(exec, tofrom(opaque));
                        poke(&region.device(opaque)->hits, 7);
                        opaque.hits = 2;
                        opaque.step = 5;
                      }),
                      "list"));
  BOOST_TEST(opaque.step == 5);
}

BOOST_AUTO_TEST_CASE(the_error_of_a_merge_whose_token_is_dropped_reaches_the_executor) {
  Opaque opaque(vec(3));
  DataRegion region(exec, tofrom(opaque));
  poke(&region.device(opaque)->step, 1);
  opaque.step = 256;
  static_cast<void>(region.close(nowait));
  BOOST_TEST(mentions(message_of<ArgumentError>([&] { exec.fence(); }), "Opaque"));
}

BOOST_AUTO_TEST_CASE(both_sides_may_change_the_padding_of_an_aggregate_of_numbers) {
  struct Best {
    double value;
    int index;
  } best{};
  const auto padding = [](Best* of) { return reinterpret_cast<char*>(of) + 12; };
  {
    const DataRegion region(exec, tofrom(best));
    poke(&region.device(best)->index, 1);
    poke(padding(region.device(best)), static_cast<char>(~padding(&best)[0]));
    padding(&best)[1] ^= 1;
  }
  BOOST_TEST(best.index == 1);
}

BOOST_AUTO_TEST_CASE(an_update_of_a_number_fetches_it_even_if_the_device_wrote_the_same_again) {
  Mixed mixed{.field = vec(1)};
  int flag = 0;
  const DataRegion region(exec, tofrom(mixed), tofrom(flag));
  for (int step = 0; step < 3; ++step) {
    poke(region.device(flag), 1);
    poke(&region.device(mixed)->time, 2);
    update(exec, from(flag), from(mixed.time));
    BOOST_TEST(std::exchange(flag, 0) == 1);
    BOOST_TEST(std::exchange(mixed.time, 0) == 2);
  }
}

BOOST_AUTO_TEST_CASE(a_member_that_was_not_uploaded_comes_back_even_as_zero) {
  Mixed mixed{.field = vec(1), .total = 9};
  {
    const DataRegion region(exec, tofrom(mixed));
    poke(&region.device(mixed)->total, 0);
  }
  BOOST_TEST(mixed.total == 0);
}

BOOST_AUTO_TEST_CASE(the_result_of_a_reduction_outlasts_the_copy_back) {
  Mixed mixed{.field = vec(10)};
  {
    const DataRegion region(exec, tofrom(mixed));
    poke(&region.device(mixed)->total, 0);
    poke(&region.device(mixed)->time, -1);
    parallel_reduce_chunked(exec, 10, SumField{region.device(mixed)}, mixed.time);
    BOOST_TEST(peek(&region.device(mixed)->time) == 45);
  }
  BOOST_TEST(mixed.time == 45);
}

BOOST_AUTO_TEST_CASE(the_host_may_change_members_of_structs_that_are_being_streamed) {
  std::vector<Mixed> all(40);
  for (Mixed& one : all) one.field = vec(2);
  int reports = 0;
  const auto count = [&](const Progress& /*progress*/) {
    ++reports;
    for (Mixed& one : all) ++one.step;
  };
  parallel_for_chunked(executor({.chunk = 4, .progress = count}), 40, CountHits{window(all)});
  BOOST_TEST(reports >= 10);
  BOOST_TEST(count_wrong(40, [&](Index i) {
               return all[i].step == reports && all[i].hits == 1 && all[i].total == 7;
             }) == 0);
}

BOOST_AUTO_TEST_CASE(an_unlisted_pointer_is_translated_both_ways_and_a_number_is_not) {
  const Vec cells = vec(10);
  const auto address = reinterpret_cast<std::uintptr_t>(cells.data);
  Tape tape{cells, cells.data + 4, cells.data + 10, nullptr, address};
  {
    const DataRegion region(exec, tofrom(tape));
    Tape* const d = region.device(tape);
    double* const first = region.device(cells.data);
    const Tape seen = peek(d);
    BOOST_TEST((seen.head == first + 4 && seen.end == first + 10 && seen.best == nullptr));
    BOOST_TEST(seen.number == address);

    poke(&d->head, first + 5);
    update(exec, from(tape));
    BOOST_TEST(tape.head == cells.data + 5);
    tape.end = cells.data + 8;
    update(exec, to(tape));
    BOOST_TEST(peek(d).end == first + 8);
    poke(&d->head, first + 4);
    poke(&d->best, first + 2);
  }
  BOOST_TEST(
      (tape.head == cells.data + 4 && tape.end == cells.data + 8 && tape.best == cells.data + 2));
}

BOOST_AUTO_TEST_CASE(an_unlisted_pointer_follows_an_array_that_comes_later_and_leaves_sooner) {
  const Vec other = vec(10);
  Tape tape{vec(1), other.data + 3};
  std::vector<double*> rows{other.data, other.data + 5};
  const DataRegion region(exec, to(tape), to(rows));
  for (int round = 0; round < 2; ++round) {
    BOOST_TEST(peek(region.device(tape)).head == tape.head);
    const DataRegion inner(exec, to(other.data, 10));
    BOOST_TEST(peek(region.device(tape)).head == inner.device(other.data) + 3);
    BOOST_TEST(peek(region.device(rows).data() + 1) == inner.device(other.data) + 5);
  }
}

BOOST_AUTO_TEST_CASE(unlisted_pointers_of_streamed_structs_are_translated_too) {
  std::vector<Tape> tapes;
  for (int t = 0; t < 20; ++t) {
    const Vec cells = vec(6);
    tapes.push_back({cells, cells.data + (t % 6), cells.data + 6});
  }
  parallel_for_chunked(exec.with({.chunk = 3}), 20, AdvanceTape{window(tapes)});
  BOOST_TEST(count_wrong(120, [&](Index n) {
               const Tape& tape = tapes[n / 6];
               return tape.head == tape.end &&
                      tape.cells.data[n % 6] == (n % 6 < n / 6 % 6 ? n % 6 : -1);
             }) == 0);
}

BOOST_AUTO_TEST_CASE(a_word_of_a_class_that_may_be_a_pointer_or_a_number_is_refused) {
  const Vec cells = vec(10);
  Opaque at_the_start(cells, cells.data);
  Opaque inside(cells, cells.data + 4);
  const DataRegion region(exec, to(at_the_start));
  BOOST_TEST(peek(&region.device(at_the_start)->head) == region.device(cells.data));
  BOOST_TEST(mentions(message_of<ArgumentError>([&] { enter_data(exec, to(inside)); }),
                      "at byte 16 of a millrace::test::Opaque"));
  const DataRegion listed(exec, to(inside).with(WithHead{}));
  BOOST_TEST(peek(&listed.device<WithHead>(inside)->head) == region.device(cells.data) + 4);
}

BOOST_AUTO_TEST_CASE(unmapping_an_array_gives_its_pointers_the_host_address) {
  TwoArrays two{vec(100), ramp(100)};
  two.cursor = &two.owned[5];
  Vec alias = two.raw;
  enter_data(exec, to(two), to(alias));
  TwoArrays* const d = device(exec, two);
  const auto owned_data = [&] { return peek(reinterpret_cast<double* const*>(&d->owned)); };
  BOOST_TEST(peek(&d->cursor) == owned_data() + 5);
  exit_data(exec, nowait, from(two.owned)).wait();
  BOOST_TEST(peek(&d->cursor) == two.cursor);
  BOOST_TEST(owned_data() == two.owned.data());
  BOOST_TEST(peek(&d->raw.data) == device(exec, two.raw.data));
  exit_data(exec, erase(two.raw.data, 100));
  BOOST_TEST(peek(&d->raw.data) == two.raw.data);
  BOOST_TEST(peek(device(exec, alias)).data == two.raw.data);

  {
    const DataRegion again(exec, to(two.raw.data, 100), to(two.owned));
    BOOST_TEST(peek(&d->raw.data) == again.device(two.raw.data));
    BOOST_TEST(owned_data() == again.device(two.owned).data());
  }
  BOOST_TEST((peek(&d->raw.data) == two.raw.data && owned_data() == two.owned.data()));
  exit_data(exec, release(two), release(alias));
}

BOOST_AUTO_TEST_CASE(a_pointer_gets_the_host_address_when_another_region_keeps_only_its_struct) {
  Vec v = vec(10);
  DataRegion deep(exec, to(v));
  const DataRegion only_the_length(exec, to(v.len));
  Vec* const d = deep.device(v);
  deep.close();
  BOOST_TEST(peek(d).data == v.data);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace millrace::test
