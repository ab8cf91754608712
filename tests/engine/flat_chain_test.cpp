// Tests chains that mix loops over the cells, rows and edges of grids in one-dimensional arrays.
#include "support/blur.hpp"
#include "support/random.hpp"

namespace millrace::test::flat_chains {

constexpr Index nx = 37;
constexpr Index ny = 400;
constexpr std::size_t field_bytes = nx * ny * sizeof(unsigned);

enum class Kind : std::uint8_t { cells, interior, row_ends, first_rows, last_rows };

/// The loops over cells read `in` and update `out`. The others mirror `out` at its border.
template <class In, class Out>
struct Body {
  Kind kind;
  Index depth;
  In in;
  Out out;

  KOKKOS_FUNCTION void operator()(Index k) const {
    if (kind == Kind::row_ends) {
      const Index first = k / depth * nx;
      const Index last = first + nx - 1;
      out[first + (k % depth)] += out[first + (2 * depth) - 1 - (k % depth)];
      out[last - (k % depth)] += out[last - (2 * depth) + 1 + (k % depth)];
    } else if (kind == Kind::first_rows) {
      out[k] += out[k + (((2 * (depth - (k / nx))) - 1) * nx)];
    } else if (kind == Kind::last_rows) {
      const Index cell = ((ny - depth) * nx) + k;
      out[cell] += out[cell - (((2 * (k / nx)) + 1) * nx)];
    } else {
      const Index width = nx - (2 * depth);
      const Index cell =
          kind == Kind::cells ? k : (((k / width) + depth) * nx) + (k % width) + depth;
      if (cell < nx || cell >= (ny - 1) * nx) return;
      out[cell] = (3 * out[cell]) + in[cell - nx] + (5 * in[cell + 1]) + (7 * in[cell + nx]);
    }
  }
};

/// A chain on four fields, and what plain loops make of them.
class Program {
 public:
  explicit Program(Random& random) : fields_(4, Words(nx * ny)) {
    for (Words& field : fields_)
      std::ranges::generate(field, [&] { return random.between(0, 1 << 30); });
    expected_ = fields_;
  }

  void add(Kind kind, Index depth, Index in, Index out) {
    Index count = nx * depth;
    Dimension dimension = follow(0);
    if (kind == Kind::cells) {
      count = nx * ny;
    } else if (kind == Kind::interior) {
      count = (nx - (2 * depth)) * (ny - (2 * depth));
      dimension = follow(0, {.stride = nx, .offset = depth * nx, .divisor = nx - (2 * depth)});
    } else if (kind == Kind::row_ends) {
      count = ny * depth;
      dimension = follow(0, {.stride = nx, .divisor = depth});
    } else {
      const Index first = kind == Kind::first_rows ? 0 : (ny - (2 * depth)) * nx;
      dimension = fixed(first, first + (2 * depth * nx));
    }
    Body<Window<const unsigned, 1>, Window<unsigned, 1>> body{
        kind, depth, {}, window(fields_[out], {.dims = {dimension}})};
    if (kind <= Kind::interior)
      body.in = window(to(fields_[in]), {.halo = nx, .dims = {dimension}});
    chain_ |= for_each(Line(0, count), body);
    const Body<const unsigned*, unsigned*> plain{kind, depth, expected_[in].data(),
                                                 expected_[out].data()};
    for (Index k = 0; k < count; ++k) plain(k);
  }

  /// Runs the chain, which must be one pass, and returns the plan of that.
  Plan run(const Executor& exec) {
    const std::vector<Plan> plans = plan_for(exec, chain_);
    sync_wait(exec, chain_);
    BOOST_REQUIRE(fields_ == expected_);
    BOOST_REQUIRE_EQUAL(plans.size(), 1U);
    return plans.front();
  }

 private:
  std::vector<Words> fields_;
  std::vector<Words> expected_;
  Chain<Line> chain_ = chunked(Line(0, 0));
};

namespace {

/// Up to ten loops of any kinds, in any order. At least one goes over all rows.
Program random_program(Random& random) {
  Program program(random);
  const Index count = random.between(2, 10);
  const Index long_loop = random.between(0, count - 1);
  for (Index s = 0; s < count; ++s) {
    const Index out = random.between(0, 3);
    program.add(static_cast<Kind>(random.between(0, s == long_loop ? 2 : 4)), random.between(1, 3),
                (out + random.between(1, 3)) % 4, out);
  }
  return program;
}

/// Mirrors all four borders of field 0, and then updates field 1 from it.
Program step(Random& random) {
  Program program(random);
  for (const Kind kind : {Kind::row_ends, Kind::last_rows, Kind::first_rows})
    program.add(kind, 2, 1, 0);
  program.add(Kind::cells, 2, 0, 1);
  return program;
}

}  // namespace

BOOST_AUTO_TEST_SUITE(flat_chain)

BOOST_AUTO_TEST_CASE(loops_over_cells_rows_and_edges_stream_as_one_pass_in_any_order) {
  for (int seed = 0; seed < seeds(50); ++seed) {
    BOOST_TEST_INFO_SCOPE("seed " << seed);
    Random random(seed);
    // One field alone would not fit.
    const Executor exec = staged(0, field_bytes - 1);
    std::size_t bytes = 0;
    for (const Plan::Array& array : random_program(random).run(exec).arrays) bytes += array.bytes;
    BOOST_REQUIRE_LE(bytes, 4 * field_bytes);
    BOOST_REQUIRE_LE(exec.statistics().bytes_to_device, bytes);
    BOOST_REQUIRE_LE(exec.statistics().bytes_from_device, bytes);
  }
}

BOOST_AUTO_TEST_CASE(a_step_uploads_each_field_once_and_writes_it_back_once) {
  Random random(0);
  const Executor exec = staged(0, field_bytes / 4);
  step(random).run(exec);
  BOOST_TEST(exec.statistics().bytes_to_device == 2 * field_bytes);
  BOOST_TEST(exec.statistics().bytes_from_device == 2 * field_bytes);
}

BOOST_AUTO_TEST_CASE(a_chunk_counts_cells_and_is_rounded_down_to_whole_rows_but_at_least_one) {
  Random random(0);
  for (const auto& [chunk, rows] : {std::pair(10 * nx, 10), {(4 * nx) - 1, 3}, {nx - 1, 1}}) {
    // Without a limit, a GPU may hold the fields whole, and then needs no whole rows.
    const Executor in_cache = on_host ? Executor({.chunk = chunk}) : staged(chunk, field_bytes);
    for (const Executor& exec : {staged(chunk, field_bytes), in_cache}) {
      const Plan plan = step(random).run(exec);
      BOOST_TEST(plan.chunk == rows * nx);
      BOOST_TEST(plan.chunks <= ((ny + 8) / rows) + 1);
    }
  }
}

BOOST_AUTO_TEST_CASE(a_cpu_takes_loops_over_cells_rows_and_edges_through_its_cache_together) {
  for (int seed = 0; on_host && seed < seeds(20); ++seed) {
    BOOST_TEST_INFO_SCOPE("seed " << seed);
    Random random(seed);
    Program program = random_program(random);
    for (const Kind kind : {Kind::row_ends, Kind::cells}) program.add(kind, 2, 1, 0);
    const Plan plan = program.run(Executor({.chunk = 20 * nx}));
    // A stage that waited for all of another would double the number of chunks.
    BOOST_TEST(plan.chunks >= ny / 20);
    BOOST_TEST(plan.chunks < 3 * ny / 20 / 2);
  }
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace millrace::test::flat_chains
