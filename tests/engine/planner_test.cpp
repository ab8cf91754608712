// Tests the planner's choice of split index, chunk size and buffers, on shapes without data.
#include "engine/plan/planner.hpp"

#include <boost/test/unit_test.hpp>
#include <millrace/core/error.hpp>
#include <sstream>

#include "engine/plan/plan_summary.hpp"

namespace millrace::test {
namespace {

constexpr std::size_t mebibyte = std::size_t{1} << 20U;

/// A loop over arrays of doubles that exist only as shapes, on an 80 GiB device.
class Shapes {
 public:
  Shapes(std::initializer_list<Index> extents) : stages_(1) {
    stages_[0].label = "shapes";
    stages_[0].iterations.rank = 0;
    for (const Index extent : extents) {
      stages_[0].iterations.box[stages_[0].iterations.rank++] = {0, extent};
    }
  }

  /// Arrays with the same `number` are the same storage. The last dimension is the fastest.
  Shapes& add(int number, Direction direction, std::vector<Index> extents,
              const Access& access = {}, bool first_fastest = false) {
    detail::Storage storage;
    // NOLINTNEXTLINE(performance-no-int-to-ptr): never read.
    storage.array.data = reinterpret_cast<std::byte*>(std::uintptr_t(number + 1) << 44U);
    storage.array.element_bytes = storage.alignment = 8;
    storage.array.rank = static_cast<int>(extents.size());
    storage.writable = true;
    Index stride = 8;
    for (int n = 0; n < storage.array.rank; ++n) {
      const int d = first_fastest ? n : storage.array.rank - 1 - n;
      storage.array.extents[d] = extents[d];
      storage.array.strides[d] = std::exchange(stride, stride * extents[d]);
    }
    owned_.emplace_back(detail::WindowSpec::make(storage, access, {direction}));
    stages_[0].uses.push_back({owned_.back().get(), direction, storage.array.rank, 8, 8});
    return *this;
  }

  [[nodiscard]] Plan plan(const Options& options = {}) const {
    const auto nothing_resident = [](const detail::WindowUse&) { return false; };
    Plan summary =
        summarise(make_plan(stages_, nothing_resident, options, {80 * 1024 * mebibyte, 270336}));
    summary.label = "shapes";
    return summary;
  }

  [[nodiscard]] std::size_t minimum(Options options = {}) const {
    options.memory_limit = 1;
    try {
      return plan(options).device_bytes;
    } catch (const MemoryLimitError& error) {
      return error.minimum();
    }
  }

 private:
  std::vector<detail::Stage> stages_;
  std::vector<std::unique_ptr<const detail::WindowSpec>> owned_;
};

Shapes stencil(Index n, bool first_fastest) {
  Shapes shapes{n, n, n};
  shapes.add(0, Direction::to, {n, n, n}, {.halo = 1, .label = "u"}, first_fastest)
      .add(1, Direction::from, {n, n, n}, {.label = "v"}, first_fastest);
  return shapes;
}

}  // namespace

BOOST_AUTO_TEST_SUITE(loop_planner)

BOOST_AUTO_TEST_CASE(a_plan_splits_the_index_that_is_slowest_in_memory) {
  BOOST_TEST(stencil(512, false).plan().cut == 0);
  BOOST_TEST(stencil(512, true).plan().cut == 2);
}

BOOST_AUTO_TEST_CASE(a_plan_gives_up_a_buffer_rather_than_split_planes) {
  const Plan plan = stencil(1024, false).plan({.memory_limit = 128 * mebibyte});
  BOOST_TEST(plan.cut == 0);
  BOOST_TEST(plan.buffers == 3);
}

BOOST_AUTO_TEST_CASE(a_plan_splits_another_index_if_a_plane_does_not_fit) {
  const Plan plan = Shapes{4, 4096, 4096}
                        .add(0, Direction::tofrom, {4, 4096, 4096})
                        .plan({.memory_limit = 16 * mebibyte});
  BOOST_TEST(plan.cut == 1);
  BOOST_TEST(plan.device_bytes <= 16 * mebibyte);
}

BOOST_AUTO_TEST_CASE(the_default_limit_is_modest_and_overlaps_copies_for_a_terabyte) {
  const Index n = Index{1} << 37U;
  const Plan plan = Shapes{n}.add(0, Direction::to, {n}).add(1, Direction::from, {n}).plan();
  BOOST_TEST(plan.device_bytes <= 256 * mebibyte);
  BOOST_TEST(plan.buffers >= 3);
  BOOST_TEST(plan.chunk * plan.chunks >= n);
}

BOOST_AUTO_TEST_CASE(the_default_limit_grows_for_a_large_table_but_not_past_the_device) {
  const auto gather = [](Index table) {
    return Shapes{1 << 28}
        .add(0, Direction::to, {table}, {.dims = {whole()}})
        .add(1, Direction::from, {1 << 28})
        .plan();
  };
  const Plan plan = gather(1 << 27);
  BOOST_TEST(plan.device_bytes <= (1024 + 257) * mebibyte);
  BOOST_TEST(plan.chunk >= 1 << 19);
  BOOST_CHECK_THROW(gather(Index{1} << 34U), MemoryLimitError);
}

BOOST_AUTO_TEST_CASE(the_stated_minimum_is_exact) {
  const Shapes shapes = stencil(100, false);
  for (Options options : {Options{}, Options{.chunk = 7}, Options{.buffers = 5}}) {
    options.memory_limit = shapes.minimum(options);
    BOOST_TEST(shapes.plan(options).device_bytes == options.memory_limit);
    --options.memory_limit;
    BOOST_CHECK_THROW(std::ignore = shapes.plan(options), MemoryLimitError);
  }
  // Two slots of three planes, and one plane with a written flag for each element.
  BOOST_TEST(shapes.minimum() < (((6 * 8) + 9) * 100 * 100) + 2048U);
}

BOOST_AUTO_TEST_CASE(a_fixed_chunk_and_fixed_buffers_are_kept) {
  const Plan plan = stencil(100, false).plan({.chunk = 7, .buffers = 2});
  BOOST_TEST(plan.chunk == 7);
  BOOST_TEST(plan.chunks == 15);
  BOOST_TEST(plan.buffers == 2);
}

BOOST_AUTO_TEST_CASE(readers_share_a_buffer_unless_they_are_far_apart) {
  const Index n = 1 << 28;
  const auto reading_at = [&](Index offset) {
    return Shapes{n}
        .add(0, Direction::to, {2 * n})
        .add(0, Direction::to, {2 * n}, {.dims = {follow(0, {.offset = offset})}})
        .plan({.memory_limit = 64 * mebibyte});
  };
  BOOST_TEST(reading_at(5).arrays.size() == 1U);
  BOOST_TEST(reading_at(n / 2).arrays.size() == 2U);
}

BOOST_AUTO_TEST_CASE(a_halo_of_any_size_is_clipped) {
  const Index most = std::numeric_limits<Index>::max();
  const Plan plan =
      Shapes{1000}.add(0, Direction::to, {1000}, {.halo = most}).plan({.chunk = most});
  BOOST_TEST(plan.arrays.at(0).bytes == 8000U);
  BOOST_TEST(plan.chunks == 1);
}

BOOST_AUTO_TEST_CASE(a_plan_prints_its_arrays) {
  std::ostringstream text;
  text << stencil(128, false).plan({.memory_limit = 8 * mebibyte, .chunk = 8, .buffers = 3});
  BOOST_TEST(
      text.str() ==
      "loop \"shapes\": 16 chunks of 8 along index 0, 3 buffers, 7.125 MiB of at most 8 MiB\n"
      "  to     array \"u\": 16 MiB through 3 x 1.25 MiB\n"
      "  from   array \"v\": 16 MiB through 3 x 1.125 MiB\n");
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace millrace::test
