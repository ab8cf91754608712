// Tests random chains on grids against their loops run one after another in plain C++.
#include "engine/seed_sample.hpp"
#include "support/loops.hpp"

namespace millrace::test::random_chains {

using Grid = Kokkos::View<unsigned**, Kokkos::LayoutStride, Kokkos::HostSpace>;
using Point = Kokkos::Array<Index, 2>;

/// What one stage does, described without the library's types.
struct Shape {
  Point extents, below, above;
  Kokkos::Array<bool, 2> wraps;
  /// A stage along an edge has one loop index, for this dimension, and the other stays at `edge`.
  int along = 0;
  Index edge = 0;
  bool backwards = false;
  unsigned one_hole_in = 0;
  /// One loop index runs over whole rows.
  bool flat = false;

  /// Calls `visit` for each element around a point.
  template <class Visit>
  KOKKOS_FUNCTION void around(const Point& p, const Visit& visit) const {
    for (Index a = p[0] - below[0]; a <= p[0] + above[0]; ++a) {
      for (Index b = p[1] - below[1]; b <= p[1] + above[1]; ++b) {
        const Index i = wraps[0] ? (a + (4 * extents[0])) % extents[0] : a;
        const Index j = wraps[1] ? (b + (4 * extents[1])) % extents[1] : b;
        if (i >= 0 && i < extents[0] && j >= 0 && j < extents[1]) visit(i, j);
      }
    }
  }
};

/// Gathers from `in` into `out`, or scatters into `sum`. Only one of those two is bound.
template <class In, class Out, class Sum>
struct Body {
  In in;
  Out out;
  Sum sum;
  Shape shape;
  bool scatters;

  KOKKOS_FUNCTION void operator()(Index k) const {
    if (shape.flat) return (*this)(k / shape.extents[1], k % shape.extents[1]);
    shape.along == 0 ? (*this)(k, shape.edge) : (*this)(shape.edge, k);
  }
  KOKKOS_FUNCTION void operator()(Index a, Index b) const {
    const Point p{shape.backwards ? shape.extents[0] - 1 - a : a, b};
    if (scatters) {
      return shape.around(
          p, [&](Index i, Index j) { Kokkos::atomic_add(&sum(i, j), in(p[0], p[1])); });
    }
    unsigned hash = 1;
    shape.around(p, [&](Index i, Index j) { hash = (hash * 31) + in(i, j); });
    if (shape.one_hole_in == 0 || (hash >> 3U) % shape.one_hole_in != 0) out(p[0], p[1]) = hash;
  }
};

using Plain = Body<Grid, Grid, Grid>;
using Chunked =
    Body<Window<const unsigned, 2>, Window<WriteOnly<unsigned>, 2>, Window<unsigned, 2>>;
using Line = Kokkos::RangePolicy<Kokkos::IndexType<Index>>;
using Area = Kokkos::MDRangePolicy<Kokkos::Rank<2>, Kokkos::IndexType<Index>>;

/// One random chain over three grids and, at times, a fourth that is scratch.
class Case {
 public:
  explicit Case(Random& random)
      : random_(&random),
        extents_{random.between(1, 60), random.between(1, 9)},
        first_fastest_(random.one_in(2)),
        backwards_(random.one_in(5)),
        wraps_{random.one_in(4), random.one_in(4)},
        data_(4, std::vector<unsigned>(extents_[0] * extents_[1])) {
    for (auto& values : data_) {
      std::generate(values.begin(), values.end(), [&] { return random.between(0, 1 << 30); });
    }
    if (random.one_in(2)) std::ranges::fill(data_[scratch], 7);
    if (random.one_in(4)) data_[scratch].front() = 9;
    expected_ = data_;
    const Index grids = random.one_in(2) ? 4 : 3;
    for (Index stages = random.between(1, 6); stages > 0; --stages) {
      const Index in = random.between(0, grids - 1);
      add(in, (in + random.between(1, grids - 1)) % grids);
      if (random.one_in(12)) chain_ |= barrier();
    }
  }

  [[nodiscard]] const Chain<Line>& chain() const { return chain_; }
  [[nodiscard]] std::size_t grid_bytes() const { return data_[0].size() * sizeof(unsigned); }
  [[nodiscard]] bool has_seams() const { return wraps_[0] || wraps_[1]; }
  [[nodiscard]] bool is_right() const {
    return std::equal(data_.begin(), data_.begin() + scratch, expected_.begin());
  }

 private:
  static constexpr Index scratch = 3;

  [[nodiscard]] Grid grid(std::vector<unsigned>& values) const {
    return Grid(values.data(), Kokkos::LayoutStride(extents_[0], first_fastest_ ? 1 : extents_[1],
                                                    extents_[1], first_fastest_ ? extents_[0] : 1));
  }

  void add(Index in, Index out) {
    Random& random = *random_;
    const bool on_edge = random.one_in(3);
    const bool scatters = random.one_in(4);
    Shape shape{.extents = extents_,
                .below = {random.between(0, 2), random.between(0, 1)},
                .above = {random.between(0, 2), random.between(0, 1)},
                .wraps = {wraps_[0] && random.one_in(2), wraps_[1] && random.one_in(2)},
                .along = static_cast<int>(random.between(0, 1)),
                .backwards = !on_edge && backwards_ != random.one_in(15),
                .one_hole_in = random.pick({0U, 0U, 0U, 2U, 200U})};
    shape.flat = !on_edge && random.one_in(5);
    shape.edge = random.one_in(2) ? 0 : extents_[1 - shape.along] - 1;

    Point lower{};
    Point upper = extents_;
    Access own;
    Access wide;
    std::vector<Halo> halos;
    for (int d = 0; d < 2; ++d) {
      lower[d] = std::min(random.between(0, 2), extents_[d]);
      upper[d] = std::max(lower[d], extents_[d] - random.between(0, 2));
      const bool is_fixed = on_edge && d != shape.along;
      const Index divisor = shape.flat ? extents_[1] : 1;
      Dimension moving =
          d == 0 && shape.backwards
              ? follow(0, {.stride = -1, .offset = extents_[0] - 1, .divisor = divisor})
              : follow(on_edge ? 0 : d, {.divisor = divisor});
      if (shape.flat && d == 1) moving = whole();
      own.dims.push_back(is_fixed ? fixed(shape.edge, shape.edge + 1) : moving);
      wide.dims.push_back(
          is_fixed ? fixed(shape.edge - shape.below[d], shape.edge + 1 + shape.above[d]) : moving);
      halos.push_back(shape.wraps[d] ? wrap(shape.below[d], shape.above[d])
                                     : Halo(shape.below[d], shape.above[d]));
    }
    wide.halo = halos;

    const Plain plain{grid(expected_[in]), grid(expected_[out]), grid(expected_[out]), shape,
                      scatters};
    const Chunked body =
        chunked_body(in, out, shape, scatters ? own : wide, scatters ? wide : own, scatters);
    if (on_edge) {
      for (Index k = lower[shape.along]; k < upper[shape.along]; ++k) plain(k);
      chain_ |= for_each("edge", Line(lower[shape.along], upper[shape.along]), body);
      return;
    }
    if (shape.flat) {
      const Line cells(lower[0] * extents_[1], upper[0] * extents_[1]);
      for (Index k = cells.begin(); k < cells.end(); ++k) plain(k);
      chain_ |= for_each("flat", cells, body);
      return;
    }
    for (Index i = lower[0]; i < upper[0]; ++i) {
      for (Index j = lower[1]; j < upper[1]; ++j) plain(i, j);
    }
    chain_ |= for_each("area", Area(lower, upper, Point{2, 2}), body);
  }

  Chunked chunked_body(Index in, Index out, const Shape& shape, const Access& read,
                       const Access& written, bool scatters) {
    const Grid source = grid(data_[in]);
    const Grid target = grid(data_[out]);
    Chunked body{window(to(source), read), {}, {}, shape, scatters};
    if (in == scratch && random_->one_in(2)) body.in = window(alloc(source), read);
    const auto both_ways =
        out == scratch ? window(alloc(target), written) : window(target, written);
    if (scatters) {
      body.sum = both_ways;
    } else if (out == scratch) {
      body.out = both_ways;
    } else {
      body.out = window(from(target), written);
    }
    return body;
  }

  Random* random_;
  Point extents_;
  bool first_fastest_;
  bool backwards_;
  Kokkos::Array<bool, 2> wraps_;
  std::vector<std::vector<unsigned>> data_;
  std::vector<std::vector<unsigned>> expected_;
  Chain<Line> chain_ = chunked(Line(0, 0));
};

namespace {

/// A limit from the chain's minimum up, or none.
std::size_t random_limit(Random& random, const Executor& exec, const Chain<Line>& chain) {
  try {
    std::ignore = plan_for(exec.with({.memory_limit = 1}), chain);
  } catch (const MemoryLimitError& error) {
    return error.minimum() * random.pick<std::size_t>({0, 0, 4, 5, 6, 8, 12}) / 4;
  }
  return 0;
}

}  // namespace

BOOST_FIXTURE_TEST_SUITE(chain_property, OnFaultInjectingDevice)

BOOST_AUTO_TEST_CASE(streamed_chains_give_what_their_loops_give) {
  injector->stalls = true;
  std::size_t chunks = 0;
  const SeedSample sample;
  for (int seed = 0; seed < sample.size; ++seed) {
    BOOST_TEST_INFO_SCOPE("seed " << seed);
    Random random(seed);
    injector->random = Random(seed);
    injector->user_memory =
        random.one_in(2) ? detail::MemoryKind::pinned : detail::MemoryKind::pageable;
    const Case chain(random);
    const Executor exec = executor(
        {.chunk = random.pick<Index>({0, 1, 2, 3, 7}), .buffers = random.pick({0, 0, 1, 2, 3})});
    const std::size_t limit = random_limit(random, exec, chain.chain());
    const std::size_t passes = plan_for(exec.with({.memory_limit = limit}), chain.chain()).size();
    sync_wait(exec.with({.memory_limit = limit}), chain.chain());

    BOOST_REQUIRE(chain.is_right());
    const Statistics statistics = exec.statistics();
    chunks += statistics.chunks;
    BOOST_REQUIRE(limit == 0 || statistics.peak_bytes <= limit);
    if (!chain.has_seams())
      BOOST_REQUIRE(statistics.bytes_from_device <= passes * 4 * chain.grid_bytes());
  }
  BOOST_TEST(chunks > sample.least_chunks(5));
}

BOOST_AUTO_TEST_CASE(cache_blocked_chains_give_what_their_loops_give) {
  std::size_t chunks = 0;
  const SeedSample sample;
  for (int seed = 0; seed < sample.size; ++seed) {
    BOOST_TEST_INFO_SCOPE("seed " << seed);
    Random random(seed);
    const Case chain(random);
    const Executor exec({.chunk = random.between(0, 5)});
    sync_wait(exec, chain.chain());
    BOOST_REQUIRE(chain.is_right());
    BOOST_REQUIRE(!on_host || exec.statistics().bytes_to_device == 0U);
    chunks += exec.statistics().chunks;
  }
  BOOST_TEST(chunks > sample.least_chunks(2));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace millrace::test::random_chains
