// Tests that each MPI rank gets its layers of a serial loop's result, however uneven the split.
#include <numeric>

#include "solvers/grid/support/local_layers.hpp"
#include "solvers/grid/support/memory_limits.hpp"
#include "solvers/grid/support/mpi_world.hpp"
#include "solvers/grid/support/stencils.hpp"
#include "solvers/support/reports.hpp"

namespace millrace::test::solvers {
namespace {

enum class FieldStorage : std::uint8_t { resident, staged, streamed };

std::vector<Index> random_layers(Random& random, const StencilKind& kind, int ranks,
                                 FieldStorage storage) {
  const Index least = kind.radius * (kind.ordering == Ordering::red_black ? 2 : 1);
  const Index longest = kind.rank == 1 ? 200 : 30 * kind.radius;
  std::vector<Index> layers(ranks);
  for (Index& count : layers) {
    count = storage == FieldStorage::streamed && !random.one_in(4)
                ? random.between(longest, 2 * longest)
                : least + random.between(0, random.pick<Index>({0, 3, 12, longest}));
  }
  return layers;
}

void check_parts(const MpiWorld& world, int count, FieldStorage storage, bool exact) {
  bool has_streamed = false;
  for (const Stencil& stencil : all_stencils()) {
    const StencilKind& kind = stencil.kind;
    if (storage == FieldStorage::streamed && kind.ordering == Ordering::natural) continue;
    check_seeds(kind, count, [&](Random& by_seed) {
      Random random(by_seed.between(0, 1 << 30) + (8 * static_cast<int>(storage)) + world.size);
      const std::vector<Index> layers = random_layers(random, kind, world.size, storage);
      Trial whole = random_trial(random, kind, Size::thin,
                                 std::accumulate(layers.begin(), layers.end(), Index{0}));
      whole.grid.depth = random_depth(random);
      if (kind.has_windows && random.one_in(5)) whole.array_extents = whole.extents;
      if (storage == FieldStorage::streamed) shorten(whole);
      if (!exact) make_asynchronous(random, whole);

      Random by_rank(random.between(0, 1 << 30) + world.rank);
      const LocalLayers part = local_layers_of(whole, share_of(layers, world.rank));
      Trial own = restrict_to(whole, part, world.ranks, by_rank);
      if (by_rank.one_in(2)) own.grid.sweeps_per_pass = static_cast<int>(by_rank.between(1, 7));
      SolveReport report;
      std::string wrong = fault_in(own, [&] {
        bool must_stream = false;
        if (storage != FieldStorage::resident) own.placement = staged_whole;
        if (storage == FieldStorage::streamed) {
          const MemoryLimits limits = limits_of(stencil, own);
          if (!by_rank.one_in(5)) own.placement = staged_under(limits.pick(by_rank));
          // If one rank streams, all do.
          must_stream = on_any_rank(limits.must_stream(own.placement));
        }
        own.placement.stalls = exact && own.placement.is_staged && by_rank.one_in(8);
        const Outcome outcome = perform(stencil, own);
        report = outcome.report;
        has_streamed = has_streamed || outcome.plan.streams;
        return mismatch(own, outcome, part.of(expected_field(whole, report.sweeps))) +
               (own.placement.is_staged ? plan_mismatch(own, must_stream, outcome) : "") +
               (world.rank == 0 ? measure_mismatch(stencil, whole, report) : "");
      });
      if (!is_same_on_all_ranks(text_without_seconds(report))) wrong += " The reports differ.";
      if (!on_any_rank(!wrong.empty())) return wrong;
      std::string where = "rank " + std::to_string(world.rank) + " of parts";
      for (const Index each : layers) where += ' ' + std::to_string(each);
      return where + ": " + (wrong.empty() ? "another rank is wrong" : wrong);
    });
  }
  if (count > 0) BOOST_TEST(on_any_rank(has_streamed) == (storage == FieldStorage::streamed));
}

}  // namespace

BOOST_FIXTURE_TEST_SUITE(ranks_stencils, MpiWorld, *boost::unit_test::disabled())

BOOST_AUTO_TEST_CASE(resident_parts_have_the_bits_of_the_plain_loop) {
  check_parts(*this, seeds(is_fast_build ? 24 : 4), FieldStorage::resident, true);
}

BOOST_AUTO_TEST_CASE(staged_parts_have_the_bits_of_the_plain_loop) {
  check_parts(*this, seeds(is_fast_build ? 6 : 1), FieldStorage::staged, true);
}

BOOST_AUTO_TEST_CASE(streamed_parts_have_the_bits_of_the_plain_loop_within_each_limit) {
  check_parts(*this, seeds(is_fast_build ? 3 : 1), FieldStorage::streamed, true);
}

BOOST_AUTO_TEST_CASE(asynchronous_schedules_reach_the_fixed_point) {
  check_parts(*this, seeds(is_fast_build ? 3 : 1), FieldStorage::resident, false);
  check_parts(*this, seeds(1), FieldStorage::staged, false);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace millrace::test::solvers
