// Tests which loops on spilled Views are fused, what crosses the link, and what ends a pass.
#include <future>

#include "views/grid_loops.hpp"
#include "views/vectors.hpp"

namespace millrace::test {

/// Four fields under a budget of half their size, and the same fields as plain Views.
struct FusedFields : OnOwnDevice {
  template <template <class...> class V>
  struct Fields {
    explicit Fields(const GridShape& shape)
        : per_row("per_row", shape.rows),
          per_column("per_column", shape.columns),
          buffer("buffer", shape.rows) {
      for (const char* label : {"a", "b", "c", "d"})
        all.push_back(make_field<V>(label, shape, static_cast<int>(all.size())));
      fill_varied(per_row, 1);
      fill_varied(per_column, 2);
    }
    std::vector<V<double**>> all;
    V<double*> per_row;
    V<double*> per_column;
    V<double*> buffer;
  };
  struct Call {
    GridOp op;
    int out;
    int in;
    int reach = 1;
  };

  template <template <class...> class V>
  [[nodiscard]] GridLoop<V> loop_on(const Fields<V>& fields, const Call& call) const {
    return {call.op,
            shape.rows,
            shape.columns,
            call.reach,
            step_counter,
            bias,
            fields.all[call.out],
            fields.all[call.in],
            fields.all[3 - (call.out == 3 ? 1 : 0)],
            fields.per_row,
            fields.per_column,
            fields.buffer};
  }
  void run(std::initializer_list<Call> calls) const {
    for (const Call& call : calls) {
      loop_on(paged, call).run("loop" + std::to_string(&call - calls.begin()));
      loop_on(plain, call).run_plain();
    }
  }
  /// Takes steps until the pages have their places, and returns the report of one more.
  template <class Step>
  Report steady(const Step& step) {
    for (int s = 0; s < 8; ++s) {
      if (s == 7) reset_report();
      step();
      fence();
    }
    return report();
  }
  [[nodiscard]] bool agree(std::initializer_list<int> fields = {0, 1, 2, 3}) const {
    return std::ranges::all_of(fields,
                               [&](int f) { return have_same_bits(paged.all[f], plain.all[f]); });
  }
  /// Leaves two loops recorded, of which the second writes field 0.
  void record_two_loops() const {
    for (int s = 0; s < 3; ++s) {
      reset_report();
      run({{GridOp::stencil, 2, 0}, {GridOp::stencil, 0, 2}});
    }
    BOOST_TEST_REQUIRE(detail::any_loop_recorded());
  }

  GridShape shape = GridShape::of(on_host ? 1200 : 400);
  bool has_budget = (set_device_budget(2 * shape.bytes()), true);
  Fields<View> paged{shape};
  Fields<Kokkos::View> plain{shape};
  int step_counter = 0;
  double bias = 0;
};

/// The library cannot foresee an index that comes from a real number.
struct ShiftByData {
  View<double**> out;
  View<double**> in;
  double shift;
  KOKKOS_FUNCTION void operator()(int i, int j) const {
    const int by = static_cast<int>(shift);
    out(i, j) = in((i + by) % out.extent_int(0), (j + by) % out.extent_int(1));
  }
};

/// Copies `in`, but the last element comes from the first, through an address.
struct CopyWithFarEnd {
  View<double**> out;
  View<double**> in;
  KOKKOS_FUNCTION void operator()(int k) const {
    const int rows = in.extent_int(0);
    const int last = static_cast<int>(in.size()) - 1;
    const bool rows_first = in.stride(1) == 1;
    const int i = rows_first ? k / in.extent_int(1) : k % rows;
    const int j = rows_first ? k % in.extent_int(1) : k / rows;
    out(i, j) = k != last ? in(i, j) : (&in(i, j))[-last];
  }
};

/// Loops over flat arrays beside a small one. All values are whole numbers.
struct WithTable {
  enum class Op : std::uint8_t { raise_table, raise, add_row, set_row, count, add_count };
  Op op;
  View<double*> out;
  View<double*> table;
  View<double*> in = {};  // NOLINT(readability-redundant-member-init): g++ wants it.
  KOKKOS_FUNCTION void operator()(int i) const {
    if (op == Op::raise_table) table(i) += 1;
    if (op == Op::raise) out(i) += 1;
    if (op == Op::add_row) out(i) += table(i / (out.extent_int(0) / table.extent_int(0)));
    if (op == Op::set_row) {
      const int columns = in.extent_int(0) / table.extent_int(0);
      if (i % columns == 0) table(i / columns) = in(i);
    }
    if (op == Op::count && i % 64 == 0)
      Kokkos::atomic_add(&table(9 * static_cast<int>(in(i))), 1.0);
    if (op == Op::count) out(i) = in(i);
    if (op == Op::add_count) out(i) += table(9 * static_cast<int>(in(i)));
  }
  void run(std::size_t count) const { parallel_for_chunked(staged(), count, *this); }
};

/// Each thread of a team adds 1 to an element of its own.
struct RaiseByThread {
  View<double*> out;
  KOKKOS_FUNCTION void operator()(const Kokkos::TeamPolicy<>::member_type& team) const {
    out((team.league_rank() * team.team_size()) + team.team_rank()) += 1;
  }
};

namespace {

boost::test_tools::predicate_result is_one_pass(const Report& report, std::size_t loops) {
  boost::test_tools::predicate_result result(report.passes.size() == 1 &&
                                             report.passes[0].loops == loops);
  result.message() << '\n' << report;
  return result;
}

}  // namespace

BOOST_FIXTURE_TEST_SUITE(fusion, FusedFields)

BOOST_AUTO_TEST_CASE(a_step_with_boundary_loops_crosses_the_link_once) {
  const Report step = steady([&] {
    run({{GridOp::first_rows, 0, 0, 2},
         {GridOp::last_rows, 0, 0, 2},
         {GridOp::row_ends, 0, 0, 2},
         {GridOp::stencil, 1, 0},
         {GridOp::scaled_by_spacings, 2, 1},
         {GridOp::row_to_buffer, 0, 2},
         {GridOp::buffer_to_rows, 2, 0},
         {GridOp::flat_interior, 1, 2},
         {GridOp::stencil, 0, 1}});
  });
  BOOST_TEST(is_one_pass(step, 9));
  BOOST_TEST(step.total().to_device.bytes > 0U);
  for (const Report::Row& row : step.rows) BOOST_TEST(row.to_device.bytes <= row.spilled_bytes);
  BOOST_TEST(step["d"].from_device.bytes == 0U, "no loop changes it");
  BOOST_TEST(agree());
}

BOOST_AUTO_TEST_CASE(loops_that_need_both_ends_of_an_array_do_not_end_a_pass) {
  const Report step = steady([&] {
    run({{GridOp::stencil, 1, 0},
         {GridOp::both_walls, 1, 1, 2},
         {GridOp::periodic, 2, 1, 0},
         {GridOp::periodic, 0, 2, 4}});
  });
  BOOST_TEST(is_one_pass(step, 4));
  BOOST_TEST(agree());
}

BOOST_AUTO_TEST_CASE(discarded_temporaries_do_not_cross_the_link) {
  const auto step = [&] {
    run({{GridOp::stencil, 2, 0},
         {GridOp::periodic, 0, 2},
         {GridOp::stencil, 1, 0},
         {GridOp::periodic, 0, 1}});
  };
  const Report kept = steady(step);
  BOOST_TEST_REQUIRE(!kept.savings.empty());
  BOOST_TEST(kept.savings[0].bytes == kept[kept.savings[0].label].to_device.bytes +
                                          kept[kept.savings[0].label].from_device.bytes);
  set_device_budget(3 * shape.bytes());
  const Report discarded = steady([&] {
    step();
    discard(paged.all[1]);
    discard(paged.all[2]);
  });
  BOOST_TEST(is_one_pass(discarded, 4));
  BOOST_TEST(discarded.total().spilled_bytes > 0U);
  BOOST_TEST(discarded.total().to_device.bytes + discarded.total().from_device.bytes == 0U);
  BOOST_TEST(agree({0, 3}));
}

BOOST_AUTO_TEST_CASE(branches_that_were_not_observed_are_right) {
  const auto step = [&] {
    run({{GridOp::upwind, 1, 0}, {GridOp::only_when_late, 2, 1}, {GridOp::upwind, 0, 2}});
  };
  BOOST_TEST(is_one_pass(steady(step), 3));
  bias = 5;
  BOOST_TEST(is_one_pass(steady(step), 3));
  BOOST_TEST(agree());
}

BOOST_AUTO_TEST_CASE(a_branch_that_first_writes_a_discarded_view_keeps_its_values) {
  const auto step = [&] {
    run({{GridOp::stencil, 3, 0}, {GridOp::periodic, 0, 3, 1}});
    discard(paged.all[3]);
    run({{GridOp::only_when_late, 0, 1}});
  };
  fill_varied(paged.all[3], 3);
  steady(step);
  bias = 5;
  step();
  const auto interior = [](const auto& field) {
    return millrace::subview(field, Kokkos::pair(2, field.extent_int(0) - 2), 5);
  };
  const View<double*> column("column", interior(paged.all[3]).size());
  const Kokkos::View<double*> expected("expected", column.size());
  millrace::deep_copy(column, interior(paged.all[3]));
  millrace::deep_copy(expected, interior(plain.all[3]));
  BOOST_TEST(have_same_bits(column, expected));
}

BOOST_AUTO_TEST_CASE(a_buffer_may_be_rewritten_with_its_own_values_at_first) {
  const auto step = [&] {
    run({{GridOp::row_to_buffer, 0, 1}, {GridOp::buffer_to_rows, 2, 0}, {GridOp::stencil, 0, 2}});
  };
  // A plain loop has filled the buffer already, so the observation sees no change.
  loop_on(paged, {GridOp::row_to_buffer, 0, 1}).run_plain();
  BOOST_TEST(is_one_pass(steady(step), 3));
  fill_varied(paged.all[1], 7);
  fill_varied(plain.all[1], 7);
  step();
  BOOST_TEST(agree());
}

BOOST_AUTO_TEST_CASE(a_step_counter_is_learned_not_to_matter) {
  const Report step = steady([&] {
    ++step_counter;
    bias += 0.1;
    run({{GridOp::stencil, 2, 0}, {GridOp::stencil, 0, 2}});
  });
  BOOST_TEST(is_one_pass(step, 2));
  BOOST_TEST(agree());
}

BOOST_AUTO_TEST_CASE(every_way_to_see_the_data_sees_the_recorded_loops) {
  const auto expect = [&](const char* cause) {
    BOOST_TEST(!detail::any_loop_recorded(), cause);
    BOOST_TEST(mentions(report().passes.at(0).ended_by, cause));
    BOOST_TEST(agree());
  };
  record_two_loops();
  loop_on(paged, {GridOp::stencil, 1, 0}).run_plain();
  loop_on(plain, {GridOp::stencil, 1, 0}).run_plain();
  expect("a plain Kokkos loop on View");
  record_two_loops();
  millrace::deep_copy(Kokkos::create_mirror(plain.all[0]), paged.all[0]);
  expect("a copy or a loan of View \"a\"");
  record_two_loops();
  std::ignore = window(paged.all[0]);
  expect("a copy or a loan of View \"a\"");
  record_two_loops();
  staged().fence();
  expect("a fence");
  if constexpr (on_host) {
    record_two_loops();
    BOOST_TEST(paged.all[0](7, 7) == plain.all[0](7, 7));
    expect("host code that uses View \"a\"");
  }
  record_two_loops();
  std::ignore = paged.all[0].data();
  expect("view() or data() of View \"a\"");
  BOOST_TEST(mentions(steady([&] { run({{GridOp::stencil, 2, 0}}); }).passes.at(0).ended_by,
                      "holds View \"a\", which is lent, or was given out"));
}

BOOST_AUTO_TEST_CASE(a_loop_that_uses_an_address_at_one_of_its_ends_is_not_fused) {
  const Report step = steady([&] {
    loop_on(paged, {GridOp::stencil, 2, 0}).run();
    parallel_for_chunked(staged(), "far", shape.rows * shape.columns,
                         CopyWithFarEnd{paged.all[0], paged.all[2]});
  });
  BOOST_TEST(mentions(step.passes.at(0).ended_by, "loop \"far\", as it may go from one element"));
}

BOOST_AUTO_TEST_CASE(loops_without_a_result_do_not_pile_up) {
  loop_on(paged, {GridOp::last_rows, 2, 2}).run();
  int recorded = 0;
  do {
    loop_on(paged, {GridOp::last_rows, 2, 2}).run();
  } while (detail::any_loop_recorded() && ++recorded < 1000);
  BOOST_TEST(recorded == 255);
}

BOOST_AUTO_TEST_CASE(a_loop_that_leaves_its_footprint_is_an_error_with_a_cure) {
  const Kokkos::MDRangePolicy<Kokkos::Rank<2>> all(
      {0, 0}, {paged.all[0].extent(0), paged.all[0].extent(1)});
  const auto step = [&](double shift) {
    loop_on(paged, {GridOp::stencil, 2, 0}).run();
    parallel_for_chunked(staged(), "advect", all, ShiftByData{paged.all[0], paged.all[2], shift});
  };
  steady([&] { step(1); });
  step(shape.rows / 2.0);
  // Another thread runs the pass, and the one whose loops they are gets the error too.
  const auto error_of_fence = [] { return message_of<AccessError>([] { fence(); }); };
  const std::string message = std::async(std::launch::async, error_of_fence).get();
  BOOST_TEST(error_of_fence() == message);
  BOOST_TEST(mentions(message, "loop \"advect\" holds View \"c\""));
  BOOST_TEST(mentions(message, "const auto lent = mr::lend(c);"));
  step(shape.rows / 2.0);
  BOOST_CHECK_NO_THROW(fence());
}

BOOST_AUTO_TEST_SUITE_END()

/// Two flat arrays of zeros, of which one fits the budget.
struct FlatFields : OnOwnDevice {
  using Op = WithTable::Op;
  std::size_t count = pages(on_host ? 200 : 25) / 8;
  bool has_budget = (set_device_budget(8 * count), true);
  View<double*> a{"a", count};
  View<double*> b{"b", count};
};

BOOST_FIXTURE_TEST_SUITE(fusion_of_flat_loops, FlatFields)

BOOST_AUTO_TEST_CASE(a_loop_may_move_slowly_through_a_table_that_another_changes) {
  for (const int rows : {25, 400}) {
    const View<double*> per_row("per_row", rows);
    millrace::deep_copy(a, 0.0);
    for (int step = 0; step < 6; ++step) {
      reset_report();
      WithTable{Op::raise, b, {}}.run(count);
      WithTable{Op::raise_table, {}, per_row}.run(rows);
      WithTable{Op::add_row, a, per_row}.run(count);
    }
    BOOST_TEST(report().passes.at(0).loops > 1U);
    BOOST_TEST(is_line(a, 0, 21));
  }
}

BOOST_AUTO_TEST_CASE(a_second_observation_remembers_that_a_loop_has_changed_a_table) {
  const View<double*> per_row("per_row", 100);
  for (int step = 0; step < 6; ++step) {
    millrace::deep_copy(a, step < 4 ? 1.0 : 2.0);
    WithTable{Op::raise, b, {}}.run(count);
    WithTable{Op::set_row, {}, per_row, a}.run(count);
    WithTable{Op::add_row, b, per_row}.run(count);
  }
  BOOST_TEST(is_line(b, 0, 14));
}

BOOST_AUTO_TEST_CASE(the_values_of_a_histogram_may_move_to_other_bins) {
  const View<double*> bins("bins", 64);
  for (int step = 0; step < 6; ++step) {
    WithTable{Op::raise, a, {}}.run(count);
    WithTable{Op::raise, b, {}}.run(count);
    WithTable{Op::raise_table, {}, bins}.run(bins.size());
    WithTable{Op::count, b, bins, a}.run(count);
    WithTable{Op::add_count, b, bins, a}.run(count);
    fence();
  }
  BOOST_TEST(is_line(b, 0, 12 + (static_cast<double>(count) / 64)));
}

BOOST_AUTO_TEST_CASE(a_loop_is_observed_again_for_another_team_size) {
  if (Space().concurrency() < 2) return;
  for (const int threads : {1, 1, 1, 2, 2, 2}) {
    const Kokkos::TeamPolicy<> teams(static_cast<int>(count / 2), threads);
    WithTable{Op::raise, a, {}}.run(count);
    parallel_for_chunked(staged(), teams, RaiseByThread{a});
    WithTable{Op::raise, b, {}}.run(count);
    fence();
  }
  BOOST_TEST(is_line(millrace::subview(a, Kokkos::pair(count / 2, count)), 0, 9));
}

BOOST_AUTO_TEST_SUITE_END()

#if defined(__CUDACC__)
__global__ void set_corner(View<double**> field) { field(3, 3) = 5; }

// It is a suite of its own, since the process fuses no loops afterwards.
BOOST_FIXTURE_TEST_SUITE(fusion_and_cuda_kernels, FusedFields)

BOOST_AUTO_TEST_CASE(a_cuda_kernel_among_recorded_loops_is_an_error_once_and_then_right) {
  record_two_loops();
  set_corner<<<1, 1>>>(paged.all[0]);
  BOOST_TEST(mentions(message_of<AccessError>([] { fence(); }), "call mr::fence() before"));
  for (int f = 0; f < 4; ++f) millrace::deep_copy(paged.all[f], plain.all[f]);
  run({{GridOp::stencil, 2, 0}, {GridOp::stencil, 0, 2}});
  BOOST_TEST(!detail::any_loop_recorded());
  BOOST_TEST(agree());
}

BOOST_AUTO_TEST_SUITE_END()
#endif

}  // namespace millrace::test
