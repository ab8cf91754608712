// Tests random loops against the plain Kokkos loop, on queues that stall at random.
#include <cstring>

#include "engine/random_access.hpp"
#include "engine/seed_sample.hpp"
#include "support/loops.hpp"
#include "support/random_array.hpp"

namespace millrace::test::random_loops {

using detail::QueueRole;

/// The roles of the windows. `in` and `in_too` read one array, `update` and `updated` are another,
/// and `sum` and `sum_too` scatter into a third, which the second sees in another shape at times.
struct Reaches {
  AccessModel in, in_too, out, update, sum, sum_too;
  int shift = 0;
  unsigned one_hole_in = 1;
};

template <template <class> class Array, template <class> class Output>
struct Body {
  Array<const std::uint32_t> in, in_too;
  Output<std::uint16_t> out;
  Array<std::uint64_t> update;
  Array<const std::uint64_t> updated;
  Array<std::uint32_t> sum, sum_too;
  Reaches reach;

  KOKKOS_FUNCTION void operator()(Index a, Index b = 0, Index c = 0) const {
    const Point at{a, b, c};
    auto hash = static_cast<std::uint32_t>((a * 7919) + (b * 104729) + (c * 13));
    const auto mix = [&](std::uint64_t value) {
      hash = (hash * 31) + static_cast<std::uint32_t>(value);
    };
    reach.in.each(at, [&](Index i, Index j, Index k) { mix(in(i, j, k)); });
    reach.in_too.each(at, [&](Index i, Index j, Index k) { mix(in_too(i, j, k)); });
    reach.update.each(
        at,
        [&](Index i, Index j, Index k) {
          update(i, j, k) = (update(i, j, k) * 3) + hash;
          mix(updated(i, j, k));
        },
        &reach.shift);
    reach.out.each(
        at,
        [&](Index i, Index j, Index k) {
          mix(1);
          if ((hash >> 8U) % reach.one_hole_in != 0)
            out(i, j, k) = static_cast<std::uint16_t>(hash);
        },
        &reach.shift);
    reach.sum.each(at, [&](Index i, Index j, Index k) { Kokkos::atomic_add(&sum(i, j, k), hash); });
    reach.sum_too.each(
        at, [&](Index i, Index j, Index k) { Kokkos::atomic_add(&sum_too(i, j, k), ~hash); });
  }
};

template <class T>
using DeviceArray = Kokkos::View<T***, Kokkos::LayoutStride, Space::memory_space>;
template <class T>
using HostArray = Kokkos::View<T***, Kokkos::LayoutStride, Kokkos::HostSpace>;
template <class T>
using InOut = Window<T, 3>;
template <class T>
using Out = Window<WriteOnly<T>, 3>;

/// Where an array lies in the block that holds all of them.
struct Place {
  Index offset = 0;
  Index bytes = 0;
  Kokkos::LayoutStride layout;

  template <template <class> class Array, class T>
  [[nodiscard]] Array<T> in(std::byte* block) const {
    return Array<T>(reinterpret_cast<T*>(block + offset), layout);
  }
};

/// One random loop.
struct Case {
  IterationSpace space;
  Reaches reach;
  Place in, out, update, sum, sum_too;
  Index bytes = 0;

  explicit Case(Random& random)
      : space(IterationSpace::random(random, static_cast<int>(random.between(1, 3)))) {
    reach.in = random_reach(random, space, false);
    reach.in_too = related_reach(random, space, reach.in);
    reach.out = random_reach(random, space, true);
    reach.update = random_reach(random, space, true);
    reach.sum = random_reach(random, space, false);
    reach.sum_too = related_reach(random, space, reach.sum);
    reach.shift = static_cast<int>(random.between(-1, 1));
    reach.one_hole_in = random.pick({1U, 2U, 50U, 1U << 30U});
    in = place(random, reach.in, 4, bytes);
    out = place(random, reach.out, 2, bytes);
    update = place(random, reach.update, 8, bytes);
    sum_too = sum = place(random, reach.sum, 4, bytes);
    if (random.one_in(4)) {
      sum_too = place(random, reach.sum, 4, sum.offset + (4 * random.between(0, 9)));
    } else if (random.one_in(3)) {
      sum_too.offset += 4 * random.between(1, 9);
      bytes += 64;
    }
  }

  Place place(Random& random, const AccessModel& access, Index element, Index offset) {
    const auto& [x, y, z] = access.axes;
    const auto array = random_layout(random, nullptr, element, 3, {x.extent, y.extent, z.extent});
    bytes = std::max(bytes, (offset + array.addresses().size() + 15) / 8 * 8);
    return {offset, array.bytes(),
            Kokkos::LayoutStride(x.extent, array.strides[0] / element, y.extent,
                                 array.strides[1] / element, z.extent, array.strides[2] / element)};
  }

  [[nodiscard]] Body<DeviceArray, DeviceArray> plain(std::byte* block) const {
    const auto input = in.in<DeviceArray, std::uint32_t>(block);
    const auto state = update.in<DeviceArray, std::uint64_t>(block);
    return {input,
            input,
            out.in<DeviceArray, std::uint16_t>(block),
            state,
            state,
            sum.in<DeviceArray, std::uint32_t>(block),
            sum_too.in<DeviceArray, std::uint32_t>(block),
            reach};
  }

  [[nodiscard]] Body<InOut, Out> chunked(std::byte* block) const {
    const auto input = in.in<HostArray, std::uint32_t>(block);
    const auto state = update.in<HostArray, std::uint64_t>(block);
    return {window(to(input), reach.in.access()),
            window(to(input), reach.in_too.access()),
            window(from(out.in<HostArray, std::uint16_t>(block)), reach.out.access()),
            window(tofrom(state), reach.update.access()),
            window(to(state), reach.update.access()),
            window(sum.in<HostArray, std::uint32_t>(block), reach.sum.access()),
            window(sum_too.in<HostArray, std::uint32_t>(block), reach.sum_too.access()),
            reach};
  }

  template <class Action>
  void with_policy(const Action& action) const {
    using Signed = Kokkos::IndexType<Index>;
    const auto& [rank, lower, upper] = space;
    if (rank == 1) action(Kokkos::RangePolicy<Signed>(lower[0], upper[0]));
    if (rank == 2) {
      action(Kokkos::MDRangePolicy<Kokkos::Rank<2>, Signed>({lower[0], lower[1]},
                                                            {upper[0], upper[1]}));
    }
    if (rank == 3)
      action(Kokkos::MDRangePolicy<Kokkos::Rank<3>, Signed>(lower, upper, Point{4, 2, 2}));
  }
};

struct RandomLoops : OnFaultInjectingDevice {
  static constexpr Index room = 1 << 22;
  Kokkos::View<std::byte*, Kokkos::SharedHostPinnedSpace> pinned{"pinned", room};
  Kokkos::View<std::byte*, Kokkos::HostSpace> pageable{"pageable", room};
  Kokkos::View<std::byte*, Kokkos::HostSpace> expected{"expected", room};
  Kokkos::View<std::byte*> resident{"resident", room};
  std::size_t chunks = 0;

  /// A limit from the loop's minimum up, or none.
  template <class Policy>
  static std::size_t random_limit(Random& random, const Executor& exec, const Policy& policy,
                                  const Body<InOut, Out>& body) {
    try {
      std::ignore = plan_for(exec.with({.memory_limit = 1}), "random", policy, body);
    } catch (const MemoryLimitError& error) {
      return error.minimum() * random.pick<std::size_t>({0, 4, 5, 6, 8, 12}) / 4;
    }
    BOOST_FAIL("a loop fits in one byte");
    return 0;
  }

  /// Compares all bytes, including those in gaps and those that no iteration writes.
  bool agrees_with_kokkos(int seed) {
    Random random(seed);
    const Case loop(random);
    BOOST_REQUIRE(loop.bytes <= room);
    const bool use_pinned = random.one_in(2);
    injector->user_memory = use_pinned ? detail::MemoryKind::pinned : detail::MemoryKind::pageable;
    std::byte* host = use_pinned ? pinned.data() : pageable.data();
    const auto used = [&](const auto& view) {
      return Kokkos::subview(view, std::pair(Index{0}, loop.bytes));
    };
    std::generate_n(host, loop.bytes,
                    [&] { return static_cast<std::byte>(random.between(0, 255)); });
    std::memcpy(expected.data(), host, loop.bytes);
    Kokkos::deep_copy(used(resident), used(expected));

    const Executor exec = executor({.chunk = random.pick<Index>({0, 0, 1, 2, 3, 5, 16}),
                                    .buffers = random.pick({0, 0, 1, 2, 3, 6})});
    const auto body = loop.chunked(host);
    std::size_t limit = 0;
    loop.with_policy([&](const auto& policy) {
      Kokkos::parallel_for("plain", policy, loop.plain(resident.data()));
      limit = random_limit(random, exec, policy, body);
      parallel_for_chunked(exec.with({.memory_limit = limit}), "random", policy, body);
    });
    Kokkos::deep_copy(used(expected), used(resident));

    const Statistics statistics = exec.statistics();
    chunks += statistics.chunks;
    BOOST_REQUIRE(limit == 0 || statistics.peak_bytes <= limit);
    // No element is copied twice, except for two readers with separate buffers. `out` is not
    // uploaded.
    const auto sums = static_cast<std::size_t>(loop.bytes - loop.sum.offset);
    BOOST_REQUIRE(statistics.bytes_to_device <= (2 * loop.in.bytes) + loop.update.bytes + sums);
    BOOST_REQUIRE(statistics.bytes_from_device <= loop.out.bytes + loop.update.bytes + sums);
    return std::memcmp(host, expected.data(), loop.bytes) == 0;
  }
};

BOOST_FIXTURE_TEST_SUITE(loop_property, RandomLoops)

BOOST_AUTO_TEST_CASE(random_loops_give_the_plain_result) {
  injector->stalls = true;
  const SeedSample sample;
  for (int seed = 0; seed < sample.size; ++seed) {
    BOOST_TEST_INFO_SCOPE("seed " << seed);
    injector->random = Random(seed);
    injector->slow_queue = injector->random.pick<std::optional<QueueRole>>(
        {std::nullopt, QueueRole::upload, QueueRole::compute, QueueRole::download});
    BOOST_REQUIRE(agrees_with_kokkos(seed));
  }
  BOOST_TEST(chunks > sample.least_chunks(4));
}

BOOST_AUTO_TEST_CASE(random_loops_detect_a_missing_wait_for_a_transfer) {
  for (const QueueRole queue : {QueueRole::upload, QueueRole::download}) {
    injector->lying_queue = injector->slow_queue = queue;
    int seed = 0;
    while (seed < 50 && agrees_with_kokkos(seed)) ++seed;
    BOOST_TEST(seed < 50);
  }
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace millrace::test::random_loops
