// Tests that what a stencil reads apart from its `Point` is either right or an error.
#include <millrace/solvers.hpp>

#include "solvers/grid/support/stencils.hpp"
#include "solvers/grid/support/views.hpp"
#include "solvers/support/schedules.hpp"
#include "support/loops.hpp"

namespace millrace::test::solvers {

enum class Reads : std::uint8_t {
  /// The update adds the entry of the table that the cell's value selects.
  table,
  /// The update diffuses at the rate in the table, whose entries start at the value 300.
  rate,
  /// The update adds the source of the opposite row, once the cell's value is positive.
  far_source,
  /// The update reads the opposite row of a View.
  far_view,
  /// The update moves towards the mean of the neighbours, by the share that the source gives.
  damping,
};

/// One update for all tests, as each costs much to compile.
template <class Memory>
struct Reader {
  Reads reads;
  Window<const double, 1> table;
  Window<const double, 2> source;
  ViewOf<const double, 2, Kokkos::LayoutRight, Memory> view;
  /// Counts the values for which `rate` has no entry.
  Kokkos::View<int*, Memory> misses;

  KOKKOS_FUNCTION double operator()(const Point<double, 2>& p) const {
    const double own = p(0, 0);
    const double mean = (p(-1, 0) + p(1, 0) + p(0, -1) + p(0, 1)) / 4;
    const Index opposite = source.extent_int(0) - 1 - p.i;
    if (reads == Reads::far_view) return ((mean + view(opposite, p.j)) / 2) + 1;
    if (reads == Reads::far_source) return mean + (own > 0 ? source(opposite, p.j) : 1);
    if (reads == Reads::damping) return own + (source(p.i, p.j) * (mean - own));
    if (reads == Reads::table) return own + table(static_cast<int>(own));
    if (own < 300 || own > 400) Kokkos::atomic_inc(&misses(0));
    return own + (table(static_cast<int>(own) - 300) * (mean - own));
  }
};

/// One row reads the source two rows on, whatever the field's values.
struct SkipsAhead {
  Window<const double, 2> source;
  Index row;

  KOKKOS_FUNCTION double operator()(const Point<double, 2>& p) const {
    return p(0, 0) + source(p.i + (2 * static_cast<Index>(p.i == row)), p.j);
  }
};

using DefaultMemory = Kokkos::DefaultExecutionSpace::memory_space;
using ReadHostPlane = ViewOf<double, 2, Kokkos::LayoutRight, Kokkos::HostSpace>;

/// An object that leads to a View, through a list of others and behind `Numbers` doubles.
template <int Numbers>
struct Simulation {
  std::array<double, Numbers> parameters{};
  std::vector<ReadHostPlane> fields;
  std::vector<std::unique_ptr<Simulation>> parts;

  [[nodiscard]] const ReadHostPlane& field() const {
    const Simulation* last = this;
    while (!last->parts.empty()) last = last->parts.back().get();
    return last->fields.back();
  }
};

/// What an update that captures nothing can read. It does so in `row`, or else in all rows, once a
/// cell's value has reached `least`.
struct GlobalRead {
  const ReadHostPlane* view = nullptr;
  Index row = 0;
  double least = 0;
};
namespace {
GlobalRead global_read;
}  // namespace

enum class Via : std::uint8_t { global, view, simulation, large };

/// `Reads::far_view` as a lambda on the host would have it, if it captured a View by reference, or
/// `this`, or neither.
struct ReadsByReference {
  Via via = Via::global;
  const void* object = nullptr;

  KOKKOS_FUNCTION double operator()(const Point<double, 2>& p) const {
    const double mean = (p(-1, 0) + p(1, 0) + p(0, -1) + p(0, 1)) / 4;
    double far = 0;
    KOKKOS_IF_ON_HOST((far = far_value(p);))
    return ((mean + far) / 2) + 1;
  }

  [[nodiscard]] double far_value(const Point<double, 2>& p) const {
    const ReadHostPlane* read = global_read.view;
    if (via == Via::view) read = static_cast<const ReadHostPlane*>(object);
    if (via == Via::simulation) read = &static_cast<const Simulation<20>*>(object)->field();
    if (via == Via::large) read = &static_cast<const Simulation<2000>*>(object)->field();
    if (via == Via::global) {
      if (p(0, 0) < global_read.least || (global_read.row > 0 && p.i != global_read.row)) return 0;
    }
    return (*read)(read->extent_int(0) - 1 - p.i, p.j);
  }
};

/// A field of zeros, and a table of ones.
template <class Memory = DefaultMemory, class FieldMemory = Memory>
struct Reading {
  using Field = ViewOf<double, 2, Kokkos::LayoutRight, FieldMemory>;

  Reading(Reads reads, Index rows, Index entries = 10)
      : extents{rows, 12, 1},
        u("u", rows, 12),
        source(view_with<ReadHostPlane>("source", extents, ramp(rows * 12))),
        update{reads,
               window(to(view_with<ViewOf<double, 1, Kokkos::LayoutRight, Kokkos::HostSpace>>(
                   "table", {entries, 1, 1}, std::vector<double>(entries, 1)))),
               window(to(source)),
               {},
               Kokkos::View<int*, Memory>("misses", 1)} {}

  /// What a plain loop gives for a far read.
  [[nodiscard]] std::vector<double> after(int sweeps, bool in_place = false) const {
    const auto [rows, columns, unused] = extents;
    std::vector<double> now(rows * columns);
    for (int sweep = 0; sweep < sweeps; ++sweep) {
      const std::vector<double> before = now;
      const std::vector<double>& old = in_place ? now : before;
      for (Index i = 1; i < rows - 1; ++i) {
        for (Index j = 1; j < columns - 1; ++j) {
          const Index at = (i * columns) + j;
          const double mean =
              (old[at - columns] + old[at + columns] + old[at - 1] + old[at + 1]) / 4;
          const double added = old[at] > 0 ? source(rows - 1 - i, j) : 1;
          const double far = old[((rows - 1 - i) * columns) + j];
          now[at] = update.reads == Reads::far_view ? ((mean + far) / 2) + 1 : mean + added;
        }
      }
    }
    return now;
  }

  Triple extents;
  Field u;
  ReadHostPlane source;
  Reader<Memory> update;
};

namespace {

/// Laplace's equation with a border of `solution`. The rows from 6 on are damped by `second`, and
/// the others by `first`.
Reading<> damped(double first, double second, double start, double solution) {
  Reading reading(Reads::damping, 12);
  std::vector<double> values(reading.u.size(), solution);
  for (Index i = 1; i < 11; ++i) {
    std::fill_n(&values[(12 * i) + 1], 10, start);
    std::fill_n(&reading.source(i, 0), 12, i < 6 ? first : second);
  }
  assign(reading.u, values);
  return reading;
}

/// For each of two lambdas, whether each sweep checks its window. The second takes a slice.
std::array<bool, 2> lambdas_check_windows() {
  const Reading reading(Reads::table, 40);
  const auto source = reading.update.source;
  const auto fixed = KOKKOS_LAMBDA(Point<double, 2> p) { return p(1, 0) + source(p.i, p.j); };
  const auto moving = KOKKOS_LAMBDA(Point<double, 2> p) {
    return subview(source, static_cast<int>(p(0, 0)), Kokkos::ALL)(0);
  };
  return {GridSolver(Executor(), reading.u, fixed).plan().checks_windows,
          GridSolver(Executor(), reading.u, moving).plan().checks_windows};
}

}  // namespace

BOOST_AUTO_TEST_SUITE(stencil_reads)

BOOST_AUTO_TEST_CASE(a_lambda_keeps_its_time_tiles_unless_an_index_depends_on_the_field) {
  const auto [fixed, moving] = lambdas_check_windows();
  BOOST_TEST(moving);
#ifndef __clang__
  if (is_fast_build) BOOST_TEST(!fixed);
#endif
}

BOOST_AUTO_TEST_CASE(an_index_that_leaves_its_window_in_a_later_sweep_is_an_access_error) {
  for (const bool check_input : {true, false}) {
    const Reading reading(Reads::table, 40);
    GridSolver solver(Executor(), reading.u, reading.update, {.check_input = check_input});
    BOOST_TEST(solver.plan().checks_windows);
    solver.advance(4);
    BOOST_TEST(mentions(message_of<AccessError>([&] { solver.advance(20); }), "\"table\" at (10)"));

    assign(reading.u, std::vector<double>(reading.u.size()));
    solver.advance(10);
    BOOST_TEST(values_of(reading.u)[13] == 10);
  }
}

BOOST_AUTO_TEST_CASE(an_index_that_leaves_its_window_ends_a_solve_at_its_next_check) {
  for (const Schedule schedule : all_schedules) {
    for (const Measure measure : all_measures) {
      BOOST_TEST_CONTEXT(name_of(schedule) << ", " << name_of(measure)) {
        const Reading reading(Reads::table, 6);
        const SolveOptions options{
            .measure = measure,
            .schedule = schedule,
            .chunk = 4,
            .observer = [](const Check& check) { BOOST_TEST(check.sweeps <= 10); }};
        BOOST_CHECK_THROW(std::ignore = solve(Executor(), reading.u, reading.update, options),
                          AccessError);
      }
    }
  }
}

BOOST_AUTO_TEST_CASE(each_order_checks_the_reads_of_a_plain_loop_and_no_others) {
  using Host = Kokkos::DefaultHostExecutionSpace;
  const auto check = [](const auto& in_order) {
    const Reading<Kokkos::HostSpace> reading(Reads::table, 12);
    const auto method = in_order(reading.update);
    advance<Host>(Executor(Host()), reading.u, method, 10);
    BOOST_TEST(values_of(reading.u)[13] == 10);
    Kokkos::deep_copy(reading.u, 0);
    reading.u(6, 6) = 1;
    BOOST_CHECK_THROW(advance<Host>(Executor(Host()), reading.u, method, 10), AccessError);
  };
  check([](const auto& update) { return red_black(update); });
  check([](const auto& update) { return natural_order(update); });
}

BOOST_AUTO_TEST_CASE(a_far_read_that_begins_later_is_right_on_a_whole_window_and_else_an_error) {
  for (const bool check_input : {true, false}) {
    Reading<DefaultMemory, Kokkos::HostSpace> reading(Reads::far_source, 600);
    const Executor exec = staged(0, 2 * reading.u.size() * sizeof(double));
    const GridOptions grid{.check_input = check_input};
    BOOST_TEST(mentions(
        message_of<AccessError>([&] { advance(exec, reading.u, reading.update, 3, grid); }),
        "give its window `dims`"));

    Kokkos::deep_copy(reading.u, 0);
    reading.update.source = window(to(reading.source), {.dims = {whole(), whole()}});
    GridSolver solver(exec, reading.u, reading.update, grid);
    BOOST_TEST(solver.plan().streams);
    solver.advance(3);
    BOOST_TEST(difference(values_of(reading.u), reading.after(3)) == "");
  }
}

BOOST_AUTO_TEST_CASE(indices_that_do_not_depend_on_the_field_are_checked_once_for_each_layer) {
  using Host = Kokkos::DefaultHostExecutionSpace;
  const ReadHostPlane u("u", 100, 260);
  const ReadHostPlane ones("ones", u.layout());
  Kokkos::deep_copy(ones, 1);
  const Executor exec(Host(),
                      {.memory_limit = 2 * u.size() * sizeof(double), .staging = Staging::always});
  const GridOptions grid{.check_input = false};
  GridSolver<double, 2, Host> solver(exec, u, SkipsAhead{window(to(ones)), 0}, grid);
  BOOST_TEST(solver.plan().streams);
#ifndef __clang__
  if (is_fast_build) BOOST_TEST(!solver.plan().checks_windows);
#endif
  solver.advance(3);
  BOOST_TEST(std::count(u.data(), u.data() + u.size(), 3.0) == 98 * 258);

  // A checked sweep may find the row in its slab, and then gives the right result.
  if (solver.plan().checks_windows) return;
  for (const Index row : {40, 41, 42, 43}) {
    const SkipsAhead update{window(to(ones)), row};
    BOOST_CHECK_THROW(advance<Host>(exec, u, update, 3, grid), AccessError);
  }
}

BOOST_AUTO_TEST_CASE(a_window_that_is_too_short_is_an_error_also_without_a_check_of_the_input) {
  const Stencil stencil = plane_star_with_windows();
  Trial trial = simple_trial(stencil.kind, {8, 8});
  trial.array_extents = {11, 12, 1};
  trial.options.max_sweeps = 4;
  trial.grid.check_input = false;
  BOOST_CHECK_THROW(perform(stencil, trial), AccessError);
}

BOOST_AUTO_TEST_CASE(a_solve_gives_an_update_only_values_in_the_range_of_the_field) {
  const Reading reading(Reads::rate, 10, 101);
  std::vector<double> start(reading.u.size(), 400);
  for (Index i = 1; i < 9; ++i) std::fill_n(&start[(12 * i) + 1], 10, 300);
  assign(reading.u, start);
  BOOST_TEST(solve(Executor(), reading.u, reading.update).converged());
  BOOST_TEST(largest_distance(values_of(reading.u), std::vector<double>(start.size(), 400)) < 1e-3);

  const SolveReport again = solve(Executor(), reading.u, reading.update);
  BOOST_TEST(again.converged());
  BOOST_TEST(again.sweeps <= 1);
  BOOST_TEST(values_of(reading.update.misses)[0] == 0);
}

BOOST_AUTO_TEST_CASE(cells_that_an_update_barely_moves_keep_a_solve_from_converging) {
  for (const Schedule schedule : all_schedules) {
    for (const auto& [start, solution] : {std::pair{0, 1}, {3, 1}, {1, 0}}) {
      BOOST_TEST_CONTEXT(name_of(schedule) << ", from " << start << " to " << solution) {
        const Reading reading = damped(1, 1e-12, start, solution);
        const SolveReport report =
            solve(Executor(), reading.u, reading.update, {.schedule = schedule, .max_sweeps = 400});
        BOOST_TEST(to_string(report.status) == "limit");
        BOOST_TEST(report.measure > 0.01);
      }
    }
  }
}

BOOST_AUTO_TEST_CASE(damped_cells_are_solved_as_accurately_as_the_others) {
  const Reading reading = damped(1, 0.005, 0, 1);
  BOOST_TEST(solve(Executor(), reading.u, reading.update, {.tolerance = 1e-4}).converged());
  BOOST_TEST(largest_distance(values_of(reading.u), std::vector<double>(144, 1)) < 2e-3);
  BOOST_TEST(solve(Executor(), reading.u, reading.update, {.tolerance = 1e-4}).sweeps == 0);
}

BOOST_AUTO_TEST_CASE(even_damping_and_frozen_cells_cost_no_further_sweeps) {
  for (const auto& [first, second] : {std::pair{0.1, 0.1}, {1, 0}}) {
    for (const double solution : {0, 1}) {
      const Reading reading = damped(first, second, 1 - solution, solution);
      GridSolver solver(Executor(), reading.u, reading.update);
      Bookmark bookmark;
      BOOST_TEST(solver.resume({}, bookmark).converged());
      BOOST_TEST(bookmark.scaled_unit == 0);
    }
  }
}

BOOST_AUTO_TEST_CASE(an_update_that_reads_its_field_through_a_view_gets_the_last_sweep) {
  const Executor exec({.staging = Staging::automatic});
  for (const Index rows : {5, 200}) {
    Reading reading(Reads::far_view, rows);
    reading.update.view = reading.u;
    GridSolver solver(exec, reading.u, reading.update);
    BOOST_TEST(solver.plan().holds_field);
    solver.advance(7);
    BOOST_TEST(difference(values_of(reading.u), reading.after(7)) == "");
    for (const Schedule schedule : all_schedules) {
      assign(reading.u, reading.after(0));
      const SolveReport report = solver.solve({.tolerance = 0.2, .schedule = schedule});
      BOOST_TEST(report.converged());
      BOOST_TEST(difference(values_of(reading.u), reading.after(report.sweeps)) == "");
    }
  }
}

BOOST_AUTO_TEST_CASE(in_natural_order_a_view_of_the_field_shows_each_new_value_at_once) {
  using Host = Kokkos::DefaultHostExecutionSpace;
  for (const Index rows : {5, 200}) {
    Reading<Kokkos::HostSpace> reading(Reads::far_view, rows);
    reading.update.view = reading.u;
    GridSolver<double, 2, Host> solver(Executor(Host()), reading.u, natural_order(reading.update));
    solver.advance(7);
    BOOST_TEST(difference(values_of(reading.u), reading.after(7, true)) == "");
    for (const Schedule schedule : all_schedules) {
      for (const Measure measure : {Measure::relative_residual, Measure::largest_change}) {
        assign(reading.u, reading.after(0));
        const SolveReport report =
            solver.solve({.tolerance = 0.2, .measure = measure, .schedule = schedule});
        BOOST_TEST(report.converged());
        BOOST_TEST(difference(values_of(reading.u), reading.after(report.sweeps, true)) == "");
      }
    }
  }
}

BOOST_AUTO_TEST_CASE(a_view_of_the_field_is_refused_where_it_cannot_show_the_last_sweep) {
  using Host = Kokkos::DefaultHostExecutionSpace;
  Reading<Kokkos::HostSpace> reading(Reads::far_view, 600);
  reading.update.view = reading.u;
  const auto refusal = [&](const Options& options, const auto& method) {
    return message_of<ArgumentError>(
        [&] { advance<Host>(Executor(Host(), options), reading.u, method, 2); });
  };
  const auto method = red_black(reading.update);
  BOOST_TEST(mentions(refusal({.staging = Staging::always}, method), "work on a copy"));
  BOOST_TEST(mentions(refusal({.memory_limit = 60'000, .staging = Staging::always}, method),
                      "the field streams; read the field only through the Point"));
  BOOST_TEST(difference(values_of(reading.u), reading.after(0)) == "");

  // An update that holds the View and does not read it.
  reading.update.reads = Reads::table;
  advance<Host>(Executor(Host(), {.staging = Staging::always}), reading.u, reading.update, 2,
                {.check_reads = false});
  BOOST_TEST(reading.u(1, 1) == 2);
}

BOOST_AUTO_TEST_CASE(a_reference_to_the_view_of_the_field_counts_as_the_view) {
  using Host = Kokkos::DefaultHostExecutionSpace;
  const Reading<Kokkos::HostSpace> reading(Reads::far_view, 40);
  advance<Host>(Executor(Host()), reading.u, ReadsByReference{Via::view, &reading.u}, 7);
  BOOST_TEST(difference(values_of(reading.u), reading.after(7)) == "");
}

BOOST_AUTO_TEST_CASE(a_view_of_the_field_behind_this_counts_from_the_call_that_finds_it_there) {
  using Host = Kokkos::DefaultHostExecutionSpace;
  const Reading<Kokkos::HostSpace> reading(Reads::far_view, 200);
  const auto simulation = std::make_unique<Simulation<20>>();
  simulation->fields = {reading.source};
  const ReadsByReference update{Via::simulation, simulation.get()};
  GridSolver<double, 2, Host> solver(Executor(Host()), reading.u, update);
  simulation->fields.push_back(reading.u);
  solver.advance(7);
  BOOST_TEST(difference(values_of(reading.u), reading.after(7)) == "");

  const Executor staging(Host(), {.staging = Staging::always});
  BOOST_TEST(mentions(
      message_of<ArgumentError>([&] { advance<Host>(staging, reading.u, update, 1); }), "`this`"));
}

BOOST_AUTO_TEST_CASE(a_view_of_the_field_counts_however_far_behind_this_it_lies) {
  using Host = Kokkos::DefaultHostExecutionSpace;
  const Reading<Kokkos::HostSpace> reading(Reads::far_view, 200);
  const auto check = [&](const ReadsByReference& update) {
    Kokkos::deep_copy(reading.u, 0);
    advance<Host>(Executor(Host(), {.staging = Staging::automatic}), reading.u, update, 7);
    BOOST_TEST(difference(values_of(reading.u), reading.after(7)) == "");
  };
  const auto large = std::make_unique<Simulation<2000>>();
  large->fields = {reading.u};
  check({Via::large, large.get()});

  for (const auto& [depth, width] : {std::pair{5, 1}, {1, 300}}) {
    const auto top = std::make_unique<Simulation<20>>();
    Simulation<20>* last = top.get();
    for (int level = 0; level < depth; ++level, last = last->parts.back().get()) {
      for (int n = 0; n < width; ++n) last->parts.push_back(std::make_unique<Simulation<20>>());
    }
    last->fields = {reading.u};
    check({Via::simulation, top.get()});
  }
}

BOOST_AUTO_TEST_CASE(a_search_that_is_cut_short_refuses_only_an_update_that_reads_the_field) {
  using Host = Kokkos::DefaultHostExecutionSpace;
  const Reading<Kokkos::HostSpace> reading(Reads::far_view, 600);
  const auto large = std::make_unique<Simulation<2000>>();
  const ReadsByReference update{Via::large, large.get()};
  for (const std::size_t limit : {0, 60'000}) {
    const Executor exec(Host(), {.memory_limit = limit, .staging = Staging::always});
    large->fields = {reading.source};
    advance<Host>(exec, reading.u, update, 7);
    large->fields = {reading.u};
    BOOST_CHECK_THROW(advance<Host>(exec, reading.u, update, 7), AccessError);
  }
}

BOOST_AUTO_TEST_CASE(a_global_view_of_the_field_is_an_access_error) {
  using Host = Kokkos::DefaultHostExecutionSpace;
  const Executor exec(Host(), {.staging = Staging::automatic});
  const Reading<Kokkos::HostSpace> reading(Reads::far_view, 200);
  const auto is_refused = [&](const auto& call) {
    Kokkos::deep_copy(reading.u, 0);
    return mentions(message_of<AccessError>(call), "capture the field's View by value");
  };
  const ReadsByReference update;
  for (const GlobalRead read : {GlobalRead{&reading.u}, {&reading.u, 1}, {&reading.u, 0, 1.5}}) {
    global_read = read;
    BOOST_TEST(is_refused([&] { advance<Host>(exec, reading.u, update, 200); }));
    for (const Schedule schedule : all_schedules) {
      const SolveOptions options{.schedule = schedule, .observer = [](const Check&) {}};
      BOOST_TEST(is_refused([&] { std::ignore = solve<Host>(exec, reading.u, update, options); }),
                 name_of(schedule) << ", row " << read.row << ", from " << read.least);
    }
  }
  // The first solver for a type of update samples every cell of a grid of this size.
  global_read = {&reading.u, 77};
  BOOST_TEST(is_refused([&] { advance<Host>(exec, reading.u, natural_order(update), 1); }));

  global_read = {&reading.u};
  Kokkos::deep_copy(reading.u, 0);
  advance<Host>(exec, reading.u, update, 1);
  BOOST_TEST(difference(values_of(reading.u), reading.after(1)) == "");
}

BOOST_AUTO_TEST_CASE(an_update_may_read_other_globals_and_an_observer_may_change_them) {
  using Host = Kokkos::DefaultHostExecutionSpace;
  const Reading<Kokkos::HostSpace> reading(Reads::far_view, 40);
  global_read = {&reading.source};
  GridSolver<double, 2, Host> solver(Executor(Host()), reading.u, ReadsByReference{});
  BOOST_TEST(!solver.plan().holds_field);
  const auto observer = [&](const Check& check) {
    Kokkos::deep_copy(reading.source, static_cast<double>(std::min<Index>(check.sweeps, 9)));
  };
  BOOST_TEST(solver.solve({.schedule = Schedule::plain, .observer = observer}).converged());
}

BOOST_AUTO_TEST_CASE(an_update_with_only_other_views_and_windows_does_not_hold_its_field) {
  Reading reading(Reads::far_view, 40);
  reading.update.view = decltype(reading.u)("other", 40, 12);
  BOOST_TEST(!GridSolver(Executor(), reading.u, reading.update).plan().holds_field);
}

BOOST_AUTO_TEST_CASE(a_host_view_of_a_mapped_array_is_refused_while_the_device_has_newer_values) {
  using Host = Kokkos::DefaultHostExecutionSpace;
  const Executor exec(Host(), {.staging = Staging::always});
  Reading<Kokkos::HostSpace> reading(Reads::far_view, 40);
  const ReadHostPlane other("other", 40, 12);
  reading.update.view = other;
  const DataRegion region(exec, tofrom(other));
  DataRegion(exec, tofrom(other)).close();  // Its copy back waits for the outer region.
  BOOST_TEST(mentions(
      message_of<ArgumentError>([&] { advance<Host>(exec, reading.u, reading.update, 1); }),
      "host's copy of \"other\""));
  update(exec, from(other));
  BOOST_CHECK_NO_THROW(advance<Host>(exec, reading.u, reading.update, 1));
}

BOOST_AUTO_TEST_CASE(the_automatic_omega_reads_the_device_copy_of_mapped_coefficients) {
  const Executor exec = staged();
  const ReadHostPlane u("u", 20, 20);
  const ReadHostPlane c("c", 20, 20);
  Kokkos::deep_copy(c, 3);
  const DataRegion region(exec, to(c));
  Kokkos::deep_copy(c, 0);
  BOOST_TEST(omega_of(exec, sor(helmholtz(1, c)), u) == omega_of(sor(helmholtz(1, 3)), u));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace millrace::test::solvers
