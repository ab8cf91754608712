// Jobs of several stages, through the engine's own interface.

#include <future>

#include "support/loops.hpp"

namespace millrace::test {
namespace {

/// `out(p(i)) = hash of in(p(i) - below .. p(i) + above)`, where p runs forwards or backwards.
template <class In, class Out>
struct Blur {
  In in;
  Out out;
  Index below, above, last;
  bool backwards;

  KOKKOS_FUNCTION void operator()(Index i) const {
    const Index p = backwards ? last - i : i;
    unsigned hash = 1;
    for (Index q = Kokkos::max<Index>(0, p - below); q <= Kokkos::min(last, p + above); ++q) {
      hash = (hash * 31) + in(q);
    }
    out(p) = hash;
  }
};

using Streamed = Blur<Window<const unsigned, 1>, Window<WriteOnly<unsigned>, 1>>;
using Range = Kokkos::RangePolicy<Kokkos::IndexType<Index>>;

/// Loops that stay where they are while their job runs.
struct Stages {
  std::deque<std::pair<Range, Streamed>> loops;

  [[nodiscard]] detail::Job job() const {
    detail::Job job{.instance = detail::erase(Space{}), .stages = {}};
    for (const auto& [range, body] : loops) {
      detail::Stage stage = detail::job_for("blur", range, body).stages.front();
      stage.launch = [&range, &body, uses = stage.uses](const detail::Chunk& chunk) {
        Kokkos::parallel_for(detail::PolicyTraits<Range>::part(range, chunk.range),
                             detail::Rebinder(uses, chunk.bindings).copy(body));
      };
      job.stages.push_back(stage);
    }
    return job;
  }

  /// Adds a stage, and runs the same loop on `expected` at once.
  void add(std::span<std::vector<unsigned>> arrays, std::span<std::vector<unsigned>> expected,
           std::pair<Index, Index> in_and_out, const Range& range, const Halo& halo,
           bool backwards) {
    const auto [in, out] = in_and_out;
    const Index last = std::ssize(arrays[in]) - 1;
    const std::vector dims{backwards ? follow(0, {.stride = -1, .offset = last}) : follow(0)};
    loops.emplace_back(range, Streamed{window(to(arrays[in]), {.halo = halo, .dims = dims}),
                                       window(from(arrays[out]), {.dims = dims}), halo.below,
                                       halo.above, last, backwards});
    using Host = Kokkos::View<unsigned*, Kokkos::HostSpace>;
    const Blur<Host, Host> plain{Host(expected[in].data(), last + 1),
                                 Host(expected[out].data(), last + 1),
                                 halo.below,
                                 halo.above,
                                 last,
                                 backwards};
    for (Index i = range.begin(); i < range.end(); ++i) plain(i);
  }
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(stages, OnShakyDevice)

BOOST_AUTO_TEST_CASE(random_stages_give_what_their_loops_give_one_after_another) {
  shaky->stalls = true;
  for (int seed = 0; seed < seeds(150); ++seed) {
    BOOST_TEST_INFO_SCOPE("seed " << seed);
    Random random(seed);
    const Index n = random.between(10, 120);
    std::vector arrays(3, ramp<unsigned>(n));
    auto expected = arrays;
    const bool backwards = random.one_in(3);
    Stages stages;
    for (Index count = random.between(2, 5); count > 0; --count) {
      const Index in = random.between(0, 2);
      stages.add(arrays, expected, {in, (in + random.between(1, 2)) % 3},
                 Range(random.between(0, 4), n - random.between(0, 6)),
                 Halo(random.between(0, 3), random.between(0, 3)), backwards != random.one_in(10));
    }
    const Executor exec =
        executor({.chunk = random.between(1, 12), .buffers = random.pick({0, 1, 2, 3})});
    detail::run(exec.context(), stages.job());
    BOOST_REQUIRE(arrays == expected);
    BOOST_REQUIRE(exec.statistics().bytes_to_device <= 3 * n * sizeof(unsigned));
  }
}

BOOST_AUTO_TEST_CASE(lagging_stages_keep_to_a_small_limit) {
  const Index n = 20000;
  std::vector arrays(2, ramp<unsigned>(n));
  auto expected = arrays;
  Stages stages;
  for (Index s = 0; s < 4; ++s)
    stages.add(arrays, expected, {s % 2, 1 - (s % 2)}, Range(0, n), 2, false);
  const Executor exec = executor({.memory_limit = 16 << 10});
  detail::run(exec.context(), stages.job());
  BOOST_TEST((arrays == expected));
  BOOST_TEST(exec.statistics().bytes_from_device == 2 * n * sizeof(unsigned));
}

BOOST_AUTO_TEST_CASE(started_jobs_run_in_order_while_nobody_waits) {
  const Index n = 300;
  std::vector arrays(3, ramp<unsigned>(n));
  auto expected = arrays;
  std::array<Stages, 3> jobs;
  for (Index j = 0; j < 3; ++j)
    jobs.at(j).add(arrays, expected, {j, (j + 1) % 3}, Range(0, n), 1, false);

  std::promise<void> first_done;
  int finished = 0;
  const Executor exec = executor({.chunk = 50, .progress = [&](const Progress& progress) {
                                    if (progress.done == progress.total && finished++ == 0)
                                      first_done.set_value();
                                  }});
  const Token first = detail::start(exec.context(), jobs[0].job());
  const Token second = detail::start(exec.context(), jobs[1].job());
  first_done.get_future().wait();
  detail::run(exec.context(), jobs[2].job());
  BOOST_TEST((arrays == expected));
}

BOOST_AUTO_TEST_CASE(a_token_delivers_the_error_at_the_wait) {
  std::vector arrays(2, ramp<unsigned>(100));
  auto expected = arrays;
  Stages stages;
  stages.add(arrays, expected, {0, 1}, Range(0, 100), 1, false);
  const Executor exec = executor({.memory_limit = 8});
  Token token = detail::start(exec.context(), stages.job());
  BOOST_CHECK_THROW(token.wait(), MemoryLimitError);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace millrace::test
