// Tests what periodic halos, range functions, slices and callbacks transfer, and what they refuse.
#include "support/loops.hpp"

namespace millrace::test::access_tests {

using Values = std::vector<double>;
using Matrix = Kokkos::View<double**, Kokkos::LayoutLeft, Kokkos::HostSpace>;

/// Adds `i` to both neighbours on a ring of `n`, or with an `n` of 0 on a line.
struct Deposit {
  Window<double, 1> cells;
  Index n;

  KOKKOS_FUNCTION void operator()(Index i) const {
    Kokkos::atomic_add(&cells(n > 0 ? (i + n - 1) % n : i - 1), static_cast<double>(i));
    Kokkos::atomic_add(&cells(n > 0 ? (i + 1) % n : i + 1), static_cast<double>(i));
  }
};

struct RowSums {
  Window<const int, 1> offsets;
  Window<const double, 1> values;
  Window<WriteOnly<double>, 1> sums;

  KOKKOS_FUNCTION void operator()(Index row) const {
    double sum = 0;
    for (int k = offsets(row); k < offsets(row + 1); ++k) sum += values(k);
    sums(row) = sum;
  }
};

struct FillColumn {
  Window<double, 2> matrix;

  KOKKOS_FUNCTION void operator()(Index i) const {
    const auto column = subview(matrix, Kokkos::ALL, 1);
    for (int k = 0; k < column.extent_int(0); ++k) column(k) = static_cast<double>(i);
  }
};

struct WriteOneCell {
  Window<double, 3> volume;
  Kokkos::Array<int, 3> cell;
  KOKKOS_FUNCTION void operator()(Index /*i*/) const { volume(cell[0], cell[1], cell[2]) = 1; }
};

BOOST_FIXTURE_TEST_SUITE(window_accesses, OnFaultInjectingDevice)

BOOST_AUTO_TEST_CASE(a_scatter_around_a_ring_streams_and_only_its_seam_moves_twice) {
  injector->stalls = true;
  const Index n = 10000;
  Values cells(n, 1);
  const Executor exec = executor({.memory_limit = 8 << 10});
  parallel_for_chunked(exec, n, Deposit{window(cells, {.halo = wrap(1)}), n});
  BOOST_TEST(count_wrong(n, [&](Index i) {
               return cells[i] == static_cast<double>(1 + ((i + 1) % n) + ((i + n - 1) % n));
             }) == 0);
  BOOST_TEST(exec.statistics().bytes_to_device == (n + 2) * sizeof(double));
}

BOOST_AUTO_TEST_CASE(an_index_outside_the_array_is_an_error_though_the_halo_wraps) {
  Values cells(100);
  BOOST_TEST(mentions(message_of<AccessError>([&] {
                        parallel_for_chunked(executor({.chunk = 10}), 100,
                                             Deposit{window(cells, {.halo = wrap(1)}), 0});
                      }),
                      "at (-1), outside the array"));
}

BOOST_AUTO_TEST_CASE(rows_that_are_long_only_at_first_keep_to_a_small_limit) {
  const Index rows = 40000;
  std::vector<int> offsets{0};
  for (Index row = 0; row < rows; ++row)
    offsets.push_back(offsets.back() + (row < 70 ? 200 : static_cast<int>(row % 2)));
  const Values values(offsets.back(), 1);
  Values sums(rows);
  const Executor exec = staged(0, 64 << 10);
  parallel_for_chunked(exec, rows,
                       RowSums{window(to(offsets), {.halo = Halo(0, 1)}),
                               window(values, {.dims = {crs_rows(offsets)}}), window(from(sums))});
  BOOST_TEST(count_wrong(rows, [&](Index row) {
               return sums[row] == offsets[row + 1] - offsets[row];
             }) == 0);
  BOOST_TEST(exec.statistics().bytes_to_device ==
             (offsets.size() * sizeof(int)) + (values.size() * sizeof(double)));
}

BOOST_AUTO_TEST_CASE(a_range_function_that_says_too_little_is_an_error) {
  const std::vector offsets{0, 3, 6, 9};
  const Values values(9);
  Values sums(3);
  const auto two_each = [](Index begin, Index end) { return std::pair(2 * begin, 2 * end); };
  const RowSums body{window(offsets, {.halo = Halo(0, 1)}),
                     window(values, {.dims = {follow(0, two_each)}, .label = "values"}),
                     window(from(sums))};
  BOOST_TEST(mentions(
      message_of<AccessError>([&] { parallel_for_chunked(executor({.chunk = 1}), 3, body); }),
      "window \"values\" at (2)"));
}

BOOST_AUTO_TEST_CASE(an_error_in_a_chain_gives_all_three_indices_with_their_signs) {
  const Kokkos::View<double***, Kokkos::HostSpace> volume("volume", 4, 5, 6);
  const auto message_for = [&](int i, int j, int k) {
    return message_of<AccessError>([&] {
      sync_wait(executor({.chunk = 4}),
                chunked(4) | for_each(WriteOneCell{window(volume), {i, j, k}}));
    });
  };
  BOOST_TEST(mentions(message_for(1, -2, 3), "at (1, -2, 3)"));
  BOOST_TEST(mentions(message_for(1, 2, -3), "at (1, 2, -3)"));
  BOOST_TEST(mentions(message_for(-1, 70000, 6), "at (-1, 70000, 6)"));
}

BOOST_AUTO_TEST_CASE(a_slice_beyond_the_chunk_is_an_error_and_harms_nothing) {
  const Matrix matrix("matrix", 5000, 2);
  BOOST_TEST(mentions(message_of<AccessError>([&] {
                        parallel_for_chunked(executor({.chunk = 10}), 5000,
                                             FillColumn{window(matrix)});
                      }),
                      "window \"matrix\" at (4999, 1)"));
  BOOST_TEST(matrix(0, 1) == 0);
}

BOOST_AUTO_TEST_CASE(a_callback_gets_padded_matrices_and_their_origin) {
  const Matrix matrix("matrix", 25, 3);
  const auto w = window(matrix, {.halo = {1, 0}});
  std::vector<std::array<Index, 3>> seen;
  call_chunked(executor({.chunk = 10}), 25, [w, &seen](const Chunk<>& chunk) {
    const auto part = chunk.view<Kokkos::LayoutLeft>(w);
    seen.push_back({chunk.origin(w), part.extent_int(0), static_cast<Index>(part.stride(1))});
  });
  BOOST_REQUIRE(seen.size() == 3U);
  BOOST_TEST((seen[1] == std::array<Index, 3>{9, 12, seen[0][2]}));
  BOOST_TEST((seen[2] == std::array<Index, 3>{19, 6, seen[0][2]}));
  BOOST_TEST(seen[0][2] >= 12);
}

BOOST_AUTO_TEST_CASE(a_callback_cannot_get_a_view_that_would_be_wrong) {
  const Matrix matrix("matrix", 25, 3);
  const auto w = window(matrix);
  const auto ring = window(to(matrix), {.halo = {wrap(1), 0}});
  const auto refusal = [&](const auto& callback) {
    return message_of<ArgumentError>([&] { call_chunked(executor({.chunk = 10}), 25, callback); });
  };
  BOOST_TEST(
      mentions(refusal([&w](const Chunk<>& chunk) { std::ignore = chunk.view(w); }), "by value"));
  BOOST_TEST(mentions(
      refusal([w](const Chunk<>& chunk) { std::ignore = chunk.view<Kokkos::LayoutRight>(w); }),
      "not in LayoutRight"));
  BOOST_TEST(mentions(refusal([ring](const Chunk<>& chunk) { std::ignore = chunk.view(ring); }),
                      "wraps around"));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace millrace::test::access_tests
