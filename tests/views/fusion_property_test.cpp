// Runs random time steps on spilled millrace Views, and the same with Kokkos on plain Views.
#include "support/random.hpp"
#include "views/grid_loops.hpp"

namespace millrace::test {
namespace {

constexpr int field_count = 5;
/// The last field is a temporary: each step overwrites it first, and discards it last.
constexpr int temporary = field_count - 1;
constexpr int regular_steps = 10;

enum class Action : std::uint8_t { loop, teams, plain_loop, reduce, swap, copy, loan, fence };

struct Statement {
  Action action;
  GridOp op;
  int out;
  int in;
  int other;
  int reach;
  /// It runs in every step, or in every second one.
  int period;
};

Statement random_statement(Random& random) {
  Statement statement{Action::loop, GridOp::stencil, 0, 0, 0, 0, random.one_in(8) ? 2 : 1};
  if (random.one_in(4)) {
    statement.action =
        random.pick({Action::teams, Action::teams, Action::plain_loop, Action::reduce, Action::swap,
                     Action::swap, Action::copy, Action::loan, Action::fence});
  }
  do {
    statement.op = static_cast<GridOp>(random.between(0, static_cast<int>(GridOp::flat_interior)));
  } while (statement.op == GridOp::permuted && !random.one_in(3));
  std::array<int, field_count> fields{0, 1, 2, 3, 4};
  random.shuffle(fields.begin(), fields.end());
  std::tie(statement.out, statement.in, statement.other) =
      std::tie(fields[0], fields[1], fields[2]);
  statement.reach = static_cast<int>(random.between(statement.op > GridOp::permuted ? 1 : 0, 2));
  return statement;
}

template <template <class...> class V>
class GridProgram {
  static constexpr bool is_chunked = millrace_view<V<double*>>;

 public:
  GridProgram(const GridShape& shape, bool counts_steps)
      : shape_(shape),
        counts_steps_(counts_steps),
        per_row_("per_row", shape.rows),
        per_column_("per_column", shape.columns),
        buffer_("buffer", shape.rows),
        order_("order", shape.rows) {
    for (int f = 0; f < field_count; ++f)
      fields.push_back(make_field<V>("field" + std::to_string(f), shape, f, f / 3));
    fill_varied(per_row_, 1);
    fill_varied(per_column_, 2);
  }

  void run_step(std::span<const Statement> statements, int step, bool discards) {
    if (step == 0 || step == regular_steps) set_order(step == 0 ? 1 : 1009);
    if (discards) overwrite_temporary();
    for (const Statement& statement : statements) {
      if (step % statement.period == 0) run(statement, step);
    }
    if (discards) discard(fields[temporary]);
  }
  void overwrite_temporary() {
    const auto& field = fields[temporary];
    const Kokkos::MDRangePolicy<Kokkos::Rank<2>> all({0, 0}, {field.extent(0), field.extent(1)});
    if constexpr (is_chunked) {
      parallel_for_chunked(staged(), "overwrite", all, SetToIndex{field});
    } else {
      Kokkos::parallel_for(all, SetToIndex{field});
    }
  }

  std::vector<V<double**>> fields;
  std::vector<double> sums;

  struct SetToIndex {
    V<double**> field;
    KOKKOS_FUNCTION void operator()(int i, int j) const { field(i, j) = (i + (3 * j)) % 1021; }
  };

 private:
  void set_order(int multiplier) {
    const auto host = millrace::create_mirror(order_);
    for (int r = 0; r < shape_.rows; ++r) host(r) = r * multiplier % shape_.rows;
    millrace::deep_copy(order_, host);
  }

  void run(const Statement& statement, int step) {
    const auto [action, op, out, in, other, reach, period] = statement;
    GridLoop<V> loop{
        op,          shape_.rows, shape_.columns, reach,         counts_steps_ ? step : 0,
        1.0 * step,  fields[out], fields[in],     fields[other], per_row_,
        per_column_, buffer_};
    if (op == GridOp::permuted) loop.order = order_;
    const bool are_alike = fields[out].span() == fields[in].span();
    if (action == Action::loop && is_chunked) {
      if constexpr (is_chunked) loop.run();
    } else if (action == Action::loop || action == Action::plain_loop) {
      loop.run_plain();
    } else if (action == Action::teams) {
      run_teams(loop);
    } else if (action == Action::reduce) {
      reduce(loop);
    } else if (action == Action::swap && are_alike && out != temporary && in != temporary) {
      std::swap(fields[out], fields[in]);
    } else if (action == Action::copy && are_alike) {
      millrace::deep_copy(fields[out], fields[in]);
    } else if (action == Action::loan) {
      const auto lent = lend(fields[out]);
      Kokkos::deep_copy(Kokkos::subview(lent.view(), Kokkos::pair(3, 9), Kokkos::ALL), step);
    } else if (action == Action::fence) {
      fence();
    }
  }

  static void run_teams(const GridLoop<V>& loop) {
    if constexpr (is_chunked) {
      parallel_for_chunked(staged(), "teams", loop.teams(), loop);
    } else {
      Kokkos::parallel_for(loop.teams(), loop);
    }
  }
  void reduce(const GridLoop<V>& loop) {
    if constexpr (is_chunked) {
      parallel_reduce_chunked(staged(), "sum", loop.cells(), loop, sums.emplace_back());
    } else {
      Kokkos::parallel_reduce(loop.cells(), loop, sums.emplace_back());
    }
  }

  GridShape shape_;
  bool counts_steps_;
  V<double*> per_row_;
  V<double*> per_column_;
  V<double*> buffer_;
  V<int*> order_;
};

/// Returns the number of loops that ran in passes of several.
std::size_t check_random_program(std::uint64_t seed) {
  BOOST_TEST_INFO_SCOPE("seed " << seed);
  Random random(seed);
  const GridShape shape = GridShape::of(static_cast<int>(random.between(150, 400)),
                                        static_cast<int>(random.between(16, 40)));
  const auto random_budget = [&] {
    return std::max(pages(4), field_count * shape.bytes() * random.between(15, 100) / 100);
  };
  std::vector<Statement> statements(random.between(2, 9));
  for (Statement& statement : statements) statement = random_statement(random);
  const bool counts_steps = random.one_in(3);
  const bool discards = random.one_in(2);

  set_device_budget(random_budget());
  GridProgram<View> chunked(shape, counts_steps);
  GridProgram<Kokkos::View> plain(shape, counts_steps);
  reset_report();
  for (int step = 0; step < regular_steps + 2; ++step) {
    if (random.one_in(20)) set_device_budget(random_budget());
    chunked.run_step(statements, step, discards);
    plain.run_step(statements, step, discards);
  }
  BOOST_TEST(chunked.sums == plain.sums, boost::test_tools::per_element());
  for (int f = 0; f < field_count - (discards ? 1 : 0); ++f)
    BOOST_TEST(have_same_bits(chunked.fields[f], plain.fields[f]), "field " << f << " differs");
  std::size_t fused = 0;
  for (const Report::Pass& pass : report().passes)
    fused += pass.loops > 1 ? pass.loops * pass.runs : 0;
  BOOST_TEST_MESSAGE("seed " << seed << '\n' << report());
  return fused;
}

}  // namespace

BOOST_FIXTURE_TEST_SUITE(fusion_property, OnOwnDevice)

BOOST_AUTO_TEST_CASE(random_time_steps_give_the_bits_of_plain_kokkos_under_any_budget) {
  const int count = seeds(on_host && is_fast_build ? 24 : 6);
  std::size_t fused = 0;
  for (int seed = 0; seed < count; ++seed) {
    faults().stalls = seed % 6 == 5;
    fused += check_random_program(seed);
  }
  BOOST_TEST(fused > 10U * count);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace millrace::test
