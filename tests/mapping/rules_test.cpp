// Tests the mapping rules of docs/mappers.md, one by one.
#include <sstream>

#include "support/mapping.hpp"
#include "support/random.hpp"

namespace millrace::test {

// NOLINTBEGIN(modernize-avoid-c-arrays): as in the codes that are mapped.
struct Points {
  Vec* x = nullptr;
  Vec scratch;
  double unused[500000] = {};
};
struct Ways {
  Vec in, out, both;
  double table = 1, result = 2, own = 3;
};
struct Cell {
  int id = 0;
  Vec faces[2];
};
// NOLINTEND(modernize-avoid-c-arrays)
struct Padded {
  Vec inherited;
  int small = 1;
};
struct Heir : Padded {
  int in_the_padding = 2;
  Vec own;
};
struct Window2D {
  int rows = 0, columns = 0;
  double* data = nullptr;
  double* cursor = nullptr;
  double* end = nullptr;
  double sum = 0;
};
struct Slice {
  double* data = nullptr;
  Index first = 0, count = 0;
};
struct Shallow {
  static auto describe(Vec& /*v*/) { return std::tuple{}; }
};
struct ReadOnly {
  static auto describe(Vec& v) { return std::tuple{to(v.data, v.len).label("data")}; }
};

}  // namespace millrace::test

namespace millrace {

template <>
struct mapper<test::Points> {
  static auto describe(test::Points& p) {
    return std::tuple{tofrom(p.x, 1), alloc(p.scratch), skip(p.unused)};
  }
};
template <>
struct mapper<test::Ways> {
  static auto describe(test::Ways& w) {
    return std::tuple{to(w.in), from(w.out).no_init(), tofrom(w.both), to(w.table), from(w.result)};
  }
};
template <>
struct mapper<test::Cell> {
  static auto describe(test::Cell& c) { return std::tuple{tofrom(c.faces)}; }
};
template <>
struct mapper<test::Padded> {
  static auto describe(test::Padded& p) { return std::tuple{tofrom(p.inherited)}; }
};
template <>
struct mapper<test::Heir> {
  static auto describe(test::Heir& h) {
    return std::tuple{to(static_cast<test::Padded&>(h)), tofrom(h.own)};
  }
};
template <>
struct mapper<test::Window2D> {
  static auto describe(test::Window2D& w) {
    return std::tuple{tofrom(w.cursor, 0), tofrom(w.data, w.rows * w.columns), tofrom(w.end, 0)};
  }
};
template <>
struct mapper<test::Slice> {
  static auto describe(test::Slice& s) {
    return std::tuple{tofrom(s.data, Section{s.first, s.count})};
  }
};

}  // namespace millrace

namespace millrace::test {

BOOST_FIXTURE_TEST_SUITE(mapping_rules, WithPresentTable)

BOOST_AUTO_TEST_CASE(a_region_maps_through_pointers_keeps_scratch_and_skips) {
  Vec x = vec(1000);
  const auto points = std::make_unique<Points>();
  points->x = &x;
  points->scratch = vec(2000, 7);
  points->unused[5] = 5;
  {
    const DataRegion region(exec, tofrom(*points));
    Points* const p = region.device(*points);
    Kokkos::parallel_for(
        1000, KOKKOS_LAMBDA(int i) {
          p->scratch.data[p->scratch.len - 1 - i] = 1;
          p->x->data[i] += p->scratch.data[1999 - i];
        });
    BOOST_TEST(counts_from(x, 0));
    update(exec, from(*points));
    BOOST_TEST(counts_from(x, 1));
    add_to(region.device(x), 1);
  }
  BOOST_TEST(counts_from(x, 2));
  BOOST_TEST(counts_from(points->scratch, 7));
  BOOST_TEST(points->x == &x);
  BOOST_TEST(points->unused[5] == 5);
  BOOST_TEST(uploaded() == 8000U + (2 * sizeof(Vec)) + sizeof(Vec*));
}

BOOST_AUTO_TEST_CASE(data_is_uploaded_when_first_mapped_and_downloaded_with_its_last_reference) {
  Vec v = vec(10);
  {
    const DataRegion outer(exec, tofrom(v));
    v.data[0] = -5;
    {
      const DataRegion inner(exec, tofrom(v));
      add_to(inner.device(v), 1);
    }
    BOOST_TEST(v.data[0] == -5);
    BOOST_TEST(uploaded() == 96U);
    BOOST_TEST(downloaded() == 0U);
  }
  BOOST_TEST(counts_from(v, 1));
}

BOOST_AUTO_TEST_CASE(the_always_modifier_copies_data_that_is_already_mapped) {
  Vec v = vec(10);
  const DataRegion outer(exec, alloc(v));
  {
    const DataRegion inner(exec, tofrom(v).always());
    add_to(inner.device(v), 1);
  }
  BOOST_TEST(counts_from(v, 1));
}

BOOST_AUTO_TEST_CASE(a_write_back_waits_for_the_last_reference) {
  Vec v = vec(10);
  Vec scratch = vec(10);
  {
    const DataRegion outer(exec, to(v), alloc(scratch));
    {
      const DataRegion inner(exec, tofrom(v), tofrom(scratch));
      add_to(inner.device(v), 1);
    }
    BOOST_TEST(counts_from(v, 0));
  }
  BOOST_TEST(counts_from(v, 1));
  BOOST_TEST(counts_from(scratch, 0));

  // An update does the pending write-back, so later changes on the host are kept.
  {
    const DataRegion outer(exec, to(v));
    DataRegion(exec, tofrom(v)).close();
    update(exec, from(v));
    v.data[3] = -1;
  }
  BOOST_TEST(v.data[3] == -1);
}

BOOST_AUTO_TEST_CASE(scoped_and_unscoped_references_count_apart) {
  Vec v = vec(4);
  enter_data(exec, to(v), to(v.data, 4), to(v));
  exit_data(exec, release(v), release(v.data, 2));
  BOOST_TEST(blocks() == 0U);

  {
    const DataRegion region(exec, tofrom(v));
    for (int i = 0; i < 3; ++i) enter_data(exec, to(v));
    exit_data(exec, erase(v));
    exit_data(exec, release(v));
    BOOST_TEST(is_present(exec, v.data));
    add_to(region.device(v), 1);
  }
  BOOST_TEST(counts_from(v, 1));
  BOOST_TEST(!is_present(exec, v));

  enter_data(exec, to(v));
  enter_data(exec, present(v));
  DataRegion(exec, to(v)).close();
  add_to(device(exec, v), 1);
  exit_data(exec, release(v));
  BOOST_TEST(counts_from(v, 1));
  exit_data(exec, from(v));
  BOOST_TEST(counts_from(v, 2));
}

BOOST_AUTO_TEST_CASE(objects_that_entered_together_may_leave_apart) {
  Vec a = vec(4);
  Vec b = a;
  enter_data(exec, to(a), to(b));
  exit_data(exec, from(a));
  add_to(device(exec, b), 1);
  exit_data(exec, from(b));
  BOOST_TEST(counts_from(a, 1));
}

BOOST_AUTO_TEST_CASE(a_member_can_be_replaced_while_its_struct_stays) {
  Vec v = vec(4);
  enter_data(exec, to(v));
  exit_data(exec, release(v.data, v.len));
  v = vec(9);
  enter_data(exec, to(v.data, v.len));
  update(exec, to(v.len));
  add_to(device(exec, v), 1);
  exit_data(exec, from(v), from(v.data, v.len));
  BOOST_TEST(v.len == 9U);
  BOOST_TEST(counts_from(v, 1));
}

BOOST_AUTO_TEST_CASE(overlapping_clauses_merge_in_any_order) {
  for (const bool reversed : {false, true}) {
    Vec v = vec(30);
    const auto low = to(v.data, 20);
    const auto high = from(v.data, Section{.first = 10, .count = 20});
    exec.reset_statistics();
    {
      const DataRegion region =
          reversed ? DataRegion(exec, high, low) : DataRegion(exec, low, high);
      BOOST_TEST(blocks() == 1U);
      double* const d = region.device(v.data);
      Kokkos::parallel_for(30, KOKKOS_LAMBDA(int i) { d[i] += 100; });
    }
    BOOST_TEST(count_wrong(30, [&](Index i) { return v.data[i] == (i < 10 ? i : i + 100); }) == 0);
    BOOST_TEST(uploaded() == 240U);
  }
}

BOOST_AUTO_TEST_CASE(a_from_clause_uploads_unless_it_has_no_init) {
  Vec v = vec(100);
  {
    const DataRegion region(exec, from(v));
    poke(region.device(v.data) + 3, 3);
  }
  BOOST_TEST(counts_from(v, 0));

  exec.reset_statistics();
  {
    const DataRegion region(exec, from(v).no_init());
    Vec* const d = region.device(v);
    Kokkos::parallel_for(
        100, KOKKOS_LAMBDA(int i) { d->data[i] = static_cast<double>(d->len) + i; });
  }
  BOOST_TEST(counts_from(v, 100));
  BOOST_TEST(uploaded() == sizeof(Vec));
}

BOOST_AUTO_TEST_CASE(the_direction_is_that_of_both_the_caller_and_the_mapper) {
  const auto written = [&](const auto& make_clause) {
    Ways w{vec(5), vec(5), vec(5)};
    {
      const DataRegion region(exec, make_clause(w));
      for (Vec* v : {&w.in, &w.out, &w.both}) poke(region.device(v->data), -1);
      for (double* x : {&w.table, &w.result, &w.own}) poke(region.device(x), -1);
    }
    std::string changed;
    for (const double x : {*w.in.data, *w.out.data, *w.both.data, w.table, w.result, w.own}) {
      changed += x == -1 ? '1' : '0';
    }
    return changed;
  };
  BOOST_TEST(written([](Ways& w) { return tofrom(w); }) == "011011");
  BOOST_TEST(written([](Ways& w) { return from(w); }) == "011011");
  BOOST_TEST(written([](Ways& w) { return to(w); }) == "000000");
  BOOST_TEST(written([](Ways& w) { return alloc(w); }) == "000000");
}

BOOST_AUTO_TEST_CASE(updating_a_parent_spares_pointers_and_what_goes_the_other_way) {
  Ways w{vec(5), vec(5), vec(5)};
  const DataRegion region(exec, to(w));
  Ways* const d = region.device(w);
  poke(&d->result, 20);
  w.own = 30;
  w.in.data[1] = 40;
  update(exec, to(w));
  BOOST_TEST(peek(&d->result) == 20);
  BOOST_TEST(peek(&d->own) == 30);
  BOOST_TEST(peek(peek(&d->in.data) + 1) == 40);

  // Neither a mapper that does not list the pointer nor a copy of raw bytes overwrites it.
  double* const on_host_before = w.in.data;
  update(exec, to(w.in).with(Shallow{}), from(reinterpret_cast<char*>(&w.in), sizeof(Vec)));
  BOOST_TEST(peek(&d->in.data) == region.device(w.in.data));
  BOOST_TEST(w.in.data == on_host_before);
}

BOOST_AUTO_TEST_CASE(an_update_moves_one_member_or_a_strided_section) {
  for (const Index count : {5, 1000}) {
    Vec v = vec(3 * count);
    const DataRegion region(exec, to(v));
    add_to(region.device(v), 0.5);
    exec.reset_statistics();
    update(exec, from(v.data, Section{.first = 1, .count = count, .stride = 3}));
    BOOST_TEST(count_wrong(3 * count,
                           [&](Index i) { return v.data[i] == i + (i % 3 == 1 ? 0.5 : 0); }) == 0);
    BOOST_TEST(downloaded() == 8U * count);
    update(exec, to(v.data, Section{.first = 2, .count = count, .stride = 3}));
    BOOST_TEST(peek(region.device(v.data) + 3) == 3.5);
    BOOST_TEST(peek(region.device(v.data) + 5) == 5);
    BOOST_TEST(uploaded() == 8U * count);
  }
}

BOOST_AUTO_TEST_CASE(a_section_keeps_its_indices) {
  const Vec all = vec(1000);
  Slice slice{all.data, 900, 50};
  {
    const DataRegion region(exec, tofrom(slice));
    Slice* const d = region.device(slice);
    Kokkos::parallel_for(50, KOKKOS_LAMBDA(int i) { d->data[d->first + i] *= -1; });
    BOOST_TEST(report(exec).total().present_bytes == 400 + sizeof(Slice));
  }
  {
    const DataRegion region(exec, tofrom(all.data, Section{.first = 10, .count = 1}));
    poke(region.device(all.data) + 10, -10);
  }
  BOOST_TEST(count_wrong(1000, [&](Index i) {
               return all.data[i] == ((i >= 900 && i < 950) || i == 10 ? -i : i);
             }) == 0);
}

// The case of LLVM's issue 142511.
BOOST_AUTO_TEST_CASE(arrays_apply_the_mapper_of_each_member_of_each_element) {
  std::vector<Cell> cells(300);
  for (Cell& cell : cells) cell = {1, {vec(3), vec(20)}};
  {
    const DataRegion region(exec, tofrom(cells.data(), cells.size()));
    Cell* const d = region.device(cells.data());
    Kokkos::parallel_for(
        300, KOKKOS_LAMBDA(int c) {
          for (Vec& face : d[c].faces) AddToVec{&face, static_cast<double>(c)}(0);
          d[c].id = c;
        });
  }
  BOOST_TEST(count_wrong(300, [&](Index c) {
               return cells[c].id == c && counts_from(cells[c].faces[0], c) &&
                      counts_from(cells[c].faces[1], c);
             }) == 0);
}

// The case of LLVM's issue 156461.
BOOST_AUTO_TEST_CASE(a_base_class_keeps_its_array_and_its_direction) {
  Heir heir;
  heir.inherited = vec(4, 10);
  heir.own = vec(4);
  {
    const DataRegion region(exec, tofrom(heir));
    Heir* const d = region.device(heir);
    Kokkos::parallel_for(
        1, KOKKOS_LAMBDA(int) {
          AddToVec{&d->own, d->inherited.data[3]}(0);
          d->small = d->in_the_padding = 9;
        });
  }
  BOOST_TEST(counts_from(heir.own, 13));
  BOOST_TEST(heir.small == 1);
  BOOST_TEST(heir.in_the_padding == 9);
}

BOOST_AUTO_TEST_CASE(nulls_interior_pointers_aliases_and_cycles_work) {
  const Vec all = vec(12);
  Window2D w{3, 4, all.data, all.data + 5, all.data + 12};
  std::array<Vec, 4> parts{all, Vec{4, all.data + 2}, Vec{}, Vec{0, vec(1).data}};
  Linked a;
  Linked b{1, &a};
  a.next = &b;
  const DataRegion region(exec, tofrom(parts), tofrom(w), tofrom(a));
  double* const d = region.device(all.data);
  BOOST_TEST(blocks() == 5U);
  BOOST_TEST(peek(region.device(w)).cursor == d + 5);
  BOOST_TEST(peek(region.device(w)).end == d + 12);
  BOOST_TEST(peek(region.device(parts) + 1).data == d + 2);
  BOOST_TEST(peek(region.device(parts) + 2).data == nullptr);
  BOOST_TEST(peek(region.device(parts) + 3).data == nullptr);
  BOOST_TEST(peek(peek(region.device(a)).next).next == region.device(a));
}

BOOST_AUTO_TEST_CASE(swapped_pointers_are_attached_by_the_next_update_with_their_lengths) {
  for (const bool upwards : {true, false}) {
    const Vec small = vec(6);
    const Vec large = vec(20);
    std::array<Window2D, 2> w{Window2D{2, 3, small.data}, Window2D{4, 5, large.data}};
    const DataRegion region(exec, tofrom(w));
    Window2D* const d = region.device(w);
    poke(&d->sum, 42);
    std::swap(w[0], w[1]);
    upwards ? update(exec, to(w)) : update(exec, from(w));
    for (const Window2D& first : {w[0], peek(d)}) {
      BOOST_TEST((first.rows == 4 && first.columns == 5));
      BOOST_TEST(first.sum == (upwards ? 0 : 42));
    }
    BOOST_TEST(w[0].data == large.data);
    BOOST_TEST(peek(d).data == region.device(large.data));
  }
}

BOOST_AUTO_TEST_CASE(unmapping_releases_the_arrays_that_were_mapped_even_if_a_pointer_changed) {
  const Vec before = vec(10);
  const Vec after = vec(3);
  for (const bool scoped : {true, false}) {
    Vec v = before;
    std::optional<DataRegion> region;
    scoped ? static_cast<void>(region.emplace(exec, tofrom(v))) : enter_data(exec, to(v));
    add_to(device(exec, v), 1);
    v = after;
    scoped ? region->close() : exit_data(exec, from(v));
    BOOST_TEST((v.len == 3 && v.data == after.data));
    BOOST_TEST(counts_from(before, scoped ? 1 : 2));
    BOOST_TEST(counts_from(after, 0));
    BOOST_TEST(blocks() == 0U);
  }
}

BOOST_AUTO_TEST_CASE(skipped_members_and_gaps_are_never_taken_for_data) {
  Vec x = vec(1);
  const auto points = std::make_unique<Points>();
  points->x = &x;
  points->unused[5] = 5;
  const Vec row = vec(10);
  {
    const DataRegion region(exec, tofrom(*points), tofrom(row.data, Section{0, 5, 2}));
    update(exec, from(points->unused, 20));
    const DataRegion inner(exec, tofrom(points->unused, 10), tofrom(row.data, Section{1, 4, 2}));
    BOOST_TEST(peek(inner.device(points->unused[5])) == 5);
    poke(inner.device(points->unused[6]), 6);
  }
  BOOST_TEST((points->unused[5] == 5 && points->unused[6] == 6 && points->unused[15] == 0));
  BOOST_TEST(counts_from(row, 0));
}

BOOST_AUTO_TEST_CASE(a_member_that_exits_leaves_its_siblings_mapped) {
  Cell cell{1, {vec(3), vec(3)}};
  enter_data(exec, to(cell));
  for (Vec& face : cell.faces) add_to(device(exec, face), 1);
  exit_data(exec, from(cell.faces[0]));
  BOOST_TEST((counts_from(cell.faces[0], 1) && is_present(exec, cell.faces[1].data)));
  exit_data(exec, from(cell));
  BOOST_TEST(counts_from(cell.faces[1], 1));

  const Vec row = vec(10);
  for (int i = 0; i < 2; ++i) enter_data(exec, to(row.data, 10));
  exit_data(exec, from(row.data, 5), from(row.data + 5, 5));
  BOOST_TEST(is_present(exec, row.data));
  exit_data(exec, release(row.data, 10));
}

BOOST_AUTO_TEST_CASE(a_pending_write_back_skips_an_updated_section_and_needs_no_upload) {
  Ways w{vec(5), vec(1), vec(5)};
  {
    const DataRegion outer(exec, to(w));
    DataRegion inner(exec, tofrom(w));
    poke(inner.device(w.out.data), 9);
    add_to(inner.device(w.both), 1);
    inner.close();
    update(exec, from(w.both.data, Section{0, 3, 2}));
    w.both.data[2] = -1;
  }
  BOOST_TEST((*w.out.data == 9 && w.both.data[1] == 2 && w.both.data[2] == -1));
}

BOOST_AUTO_TEST_CASE(exiting_a_struct_writes_back_an_array_that_only_another_reference_keeps) {
  Vec v = vec(4);
  {
    const DataRegion region(exec, to(v.data, 4));
    enter_data(exec, to(v));
    exit_data(exec, release(v.data, 4));
    add_to(device(exec, v), 1);
    exit_data(exec, from(v));
  }
  BOOST_TEST(counts_from(v, 1));
}

BOOST_AUTO_TEST_CASE(a_named_mapper_serves_an_object_or_the_elements_of_an_array) {
  std::vector vecs{vec(4), vec(4)};
  {
    const DataRegion region(exec, tofrom(vecs).with(Shallow{}));
    BOOST_TEST(!is_present(exec, vecs[1].data));
    const DataRegion deeper(exec, tofrom(vecs[1]).with(ReadOnly{}));
    BOOST_TEST(peek(peek(region.device(vecs[1])).data + 2) == 2);
    add_to(region.device(vecs[1]), 1);
  }
  BOOST_TEST(counts_from(vecs[1], 0));
}

BOOST_AUTO_TEST_CASE(small_blocks_are_copied_packed_into_one_allocation) {
  const Executor usual = staged();
  std::vector<Vec> vecs(20000);
  for (Vec& v : vecs) v = vec(64);
  DataRegion(usual, tofrom(vecs)).close();
  BOOST_TEST(usual.statistics().bytes_to_device == 20000U * (512 + 16));
  BOOST_TEST(usual.statistics().transfers <= 8U);

  vecs.resize(200);
  DataRegion(exec, tofrom(vecs)).close();
  const Index allocations = injector->allocations;
  BOOST_TEST(allocations == 2);  // The heap's and the ring.
  DataRegion(exec, tofrom(vecs)).close();
  BOOST_TEST(injector->allocations == allocations);
}

BOOST_AUTO_TEST_CASE(a_million_nodes_do_not_overflow_the_stack) {
  std::vector<Linked> nodes(is_fast_build ? 1000000 : 100000);
  const int n = static_cast<int>(nodes.size());
  for (int i = 1; i < n; ++i) nodes[i].next = &nodes[i - 1];
  const Executor usual = staged();
  {
    const DataRegion region(usual, tofrom(nodes.back()));
    Linked* const head = region.device(nodes.back());
    Kokkos::parallel_for(
        1, KOKKOS_LAMBDA(int) {
          int number = n;
          for (Linked* node = head; node != nullptr; node = node->next) node->value = --number;
        });
  }
  BOOST_TEST(count_wrong(n, [&](Index i) { return nodes[i].value == i; }) == 0);
}

BOOST_AUTO_TEST_CASE(the_report_finds_what_is_copied_in_every_step) {
  Vec still = vec(1000);
  Vec busy = vec(100);
  const std::vector<double> in = ramp(50);
  std::vector<double> out(50);
  const DataRegion region(exec, to(still), to(busy).with(ReadOnly{}).label("busy"));
  for (int step = 0; step < 20; ++step) {
    update(exec, to(busy.data, busy.len));
    parallel_for_chunked(exec.with({.chunk = 7}), 50, twice(in, out));
  }
  const Report seen = report(exec);
  BOOST_TEST(seen.rows.front().label == "busy/data");
  BOOST_TEST(seen["busy/data"].to_device.transfers == 21U);
  BOOST_TEST(seen["busy/data"].to_device.bytes == 21U * 800);
  BOOST_TEST(seen["millrace::test::Vec/millrace::test::Vec+8"].present_bytes == 8000U);
  BOOST_TEST(seen["out"].from_device.transfers == 20U);
  BOOST_TEST(seen.total().to_device.bytes == uploaded());
  BOOST_TEST(mentions((std::ostringstream() << seen).str(), "21         0 B         0  busy/data"));
  reset_report(exec);
  BOOST_TEST(report(exec).total().to_device.bytes == 0U);
}

BOOST_AUTO_TEST_CASE(shared_memory_needs_no_copy_and_can_be_required) {
  const Executor on_the_host{Kokkos::DefaultHostExecutionSpace{}};
  Vec v = vec(10);
  std::vector<std::vector<double>> rows(3, ramp(4));
  const DataRegion region(on_the_host, tofrom(v), tofrom(rows));
  update(on_the_host, from(v));
  BOOST_TEST(region.device(v) == &v);
  BOOST_TEST(&region.device(rows)[2][3] == &rows[2][3]);
  BOOST_TEST(is_present(on_the_host, v));
  BOOST_TEST(report(on_the_host).total().present_blocks == 0U);
  BOOST_TEST(on_the_host.statistics().transfers == 0U);

  require_shared_memory(on_the_host);
  BOOST_TEST(mentions(message_of<ArgumentError>([&] { require_shared_memory(exec); }),
                      on_host ? "Staging::always" : "has memory of its own"));
}

BOOST_AUTO_TEST_CASE(every_executor_of_a_device_sees_a_region) {
  Vec v = vec(10);
  const DataRegion region(staged(), to(v));
  const Executor other;
  BOOST_TEST(device(other, v) == region.device(v));
  add_to(device(other, v), 1);
  update(other, from(v));
  BOOST_TEST(counts_from(v, 1));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace millrace::test
