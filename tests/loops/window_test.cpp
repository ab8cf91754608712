// Tests which kinds of array a window can stand for, and how a window is declared.
#include <sys/mman.h>

#include <array>
#include <span>

#include "support/loops.hpp"

namespace millrace::test {
namespace {

using Kokkos::HostSpace;
template <class Layout>
using Matrix = Kokkos::View<double**, Layout, HostSpace>;

/// Adds `100 i + j` to each element of a matrix, with a loop over its rows.
void add_indices(const Executor& exec, const Window<double, 2>& m) {
  parallel_for_chunked(
      exec, m.extent(0), KOKKOS_LAMBDA(int i) {
        for (int j = 0; j < m.extent_int(1); ++j) m(i, j) += (100 * i) + j;
      });
}

template <class M>
bool holds_indices(const M& m, Index rows, Index columns) {
  return count_wrong(rows * columns, [&](Index n) {
           const Index i = n / columns;
           const Index j = n % columns;
           return m(i, j) == static_cast<double>((100 * i) + j);
         }) == 0;
}

template <class Layout>
void check_matrix() {
  const Matrix<Layout> m("m", 23, 7);
  add_indices(staged(4), window(m));
  BOOST_TEST(holds_indices(m, 23, 7));
}

void check_ranks_zero_and_eight() {
  const Kokkos::View<int, HostSpace> scalar("scalar");
  const Kokkos::View<int********, HostSpace> big("big", 9, 2, 1, 2, 1, 2, 1, 3);
  const auto count = window(scalar);
  const auto cells = window(from(big));
  parallel_for_chunked(
      staged(2), 9, KOKKOS_LAMBDA(int i) {
        Kokkos::atomic_add(&count(), i);
        cells(i, 1, 0, 0, 0, 1, 0, 2) = i + 1;
      });
  BOOST_TEST(scalar() == 36);
  BOOST_TEST(big(7, 1, 0, 0, 0, 1, 0, 2) == 8);
  BOOST_TEST(std::accumulate(big.data(), big.data() + big.size(), 0) == 45);
}

struct Particle {
  Kokkos::complex<double> phase;
  char kind;
};

void check_structs() {
  std::vector<Particle> particles(50, {{1, 2}, 'a'});
  const auto p = window(particles);
  parallel_for_chunked(
      staged(7), 50, KOKKOS_LAMBDA(int i) {
        p[i].phase *= i;
        ++p[i].kind;
      });
  BOOST_TEST(count_wrong(50, [&](Index i) {
               return particles[i].phase.imag() == 2.0 * static_cast<double>(i) &&
                      particles[i].kind == 'b';
             }) == 0);
}

/// Marks the elements from `first` up to `end` with the low byte of their index.
void mark_bytes(const Executor& exec, std::span<unsigned char> bytes, Index first, Index end) {
  const auto w = window(from(bytes));
  const auto body = KOKKOS_LAMBDA(Index i) { w(i) = static_cast<unsigned char>(i % 251); };
  if (first == 0) return parallel_for_chunked(exec, end, body);
  parallel_for_chunked(exec, Kokkos::RangePolicy<Kokkos::IndexType<Index>>(first, end), body);
}

}  // namespace

BOOST_AUTO_TEST_SUITE(window_declarations)

BOOST_AUTO_TEST_CASE(the_direction_of_a_window_sets_its_element_type) {
  std::vector<int> values(3);
  const std::vector<int> constants(3);
  using ConstView = Kokkos::View<const int**, HostSpace>;
  static_assert(std::same_as<decltype(window(to(values))), Window<const int, 1>>);
  static_assert(std::same_as<decltype(window(from(values))), Window<WriteOnly<int>, 1>>);
  static_assert(std::same_as<decltype(window(values)), Window<int, 1>>);
  static_assert(std::same_as<decltype(window(constants)), Window<const int, 1>>);
  static_assert(std::same_as<decltype(window(ConstView())), Window<const int, 2>>);
  static_assert(Window<int, 2>::rank == 2 && Window<int, 3>::rank() == 3);
  BOOST_TEST(window(values).size() == 3U);
}

BOOST_AUTO_TEST_CASE(views_of_any_layout_and_rank_stream) {
  check_matrix<Kokkos::LayoutLeft>();
  check_matrix<Kokkos::LayoutRight>();
  check_ranks_zero_and_eight();
}

BOOST_AUTO_TEST_CASE(of_a_subview_exactly_its_elements_move) {
  const Kokkos::View<double***, Kokkos::LayoutRight, HostSpace> cube("cube", 12, 9, 4);
  const auto corner = Kokkos::subview(cube, std::pair(2, 7), std::pair(1, 6), 3);
  const Executor exec = staged(2);
  add_indices(exec, window(corner));
  BOOST_TEST(holds_indices(corner, 5, 5));
  BOOST_TEST(std::accumulate(cube.data(), cube.data() + cube.size(), 0.0) == 5050);
  BOOST_TEST(exec.statistics().bytes_to_device == 25 * sizeof(double));
  BOOST_TEST(exec.statistics().bytes_from_device == 25 * sizeof(double));
}

BOOST_AUTO_TEST_CASE(an_mdspan_streams) {
  std::vector<double> storage(200);
  using Extents = Kokkos::dextents<int, 2>;
  const Kokkos::mdspan<double, Extents, Kokkos::layout_stride> span(
      storage.data(), {Extents(11, 5), std::array{3, 40}});
  add_indices(staged(3), window(span));
  BOOST_TEST(holds_indices([&](Index i, Index j) { return storage[(3 * i) + (40 * j)]; }, 11, 5));
}

BOOST_AUTO_TEST_CASE(the_mdspan_of_a_view_streams) {
  const Matrix<Kokkos::LayoutLeft> m("m", 9, 4);
  add_indices(staged(2), window(m.to_mdspan()));
  BOOST_TEST(holds_indices(m, 9, 4));
}

BOOST_AUTO_TEST_CASE(spans_arrays_and_other_windows_stream) {
  const std::vector in = ramp(40);
  std::array<double, 30> out{};
  const Window<double, 1> both_ways = window(out);
  const Executor exec = staged(8);
  parallel_for_chunked(exec, 30, Twice{window(std::span(in).subspan(10)), window(from(both_ways))});
  BOOST_TEST(count_wrong(30, [&](Index i) { return out.at(i) == 2 * in[i + 10]; }) == 0);
  BOOST_TEST(exec.statistics().bytes_to_device == sizeof out);
}

BOOST_AUTO_TEST_CASE(elements_may_be_structs) {
  check_structs();
  std::vector<Kokkos::complex<double>> values(1, 5);
  window(from(values))(0) = {0, 0};
  BOOST_TEST(values[0].real() == 0);
}

BOOST_AUTO_TEST_CASE(a_window_keeps_its_view_alive_and_then_lets_go) {
  Kokkos::View<double*, HostSpace> view("density", 20);
  Kokkos::deep_copy(view, 4);
  std::vector<double> out(20);
  {
    const Twice body{window(to(view)), window(from(out))};
    BOOST_TEST(body.in.label() == "density");
    parallel_for_chunked(staged(6), 20, body);
    BOOST_TEST(view.use_count() == 2);
  }
  BOOST_TEST(view.use_count() == 1);
  const auto survivor = window(view);
  view = {};
  BOOST_TEST(survivor(19) == 4);
}

BOOST_AUTO_TEST_CASE(swapping_exchanges_arrays_and_keeps_direction_and_halo) {
  std::vector a = ramp(30);
  std::vector<double> b(30);
  Twice body{window(to(a), {.halo = Halo(0, 1)}), window(from(b)), 1};
  for (int step = 0; step < 2; ++step) {
    parallel_for_chunked(staged(4), 29 - step, body);
    swap(body.in, body.out);
  }
  BOOST_TEST(count_wrong(28, [&](Index i) { return a[i] == 4.0 * static_cast<double>(i + 2); }) ==
             0);

  body.in = window(std::as_const(a));
  BOOST_TEST(mentions(message_of<ArgumentError>([&] { swap(body.in, body.out); }), "const data"));
  BOOST_TEST(&body.in(0) == a.data());
}

BOOST_AUTO_TEST_CASE(indices_go_beyond_32_bits) {
  // Untouched pages cost nothing. Only a GPU is quick enough to visit all of them.
  const Index n = (Index{1} << 32U) + 5000;
  const Index first = on_host ? n - 10000 : 0;
  void* memory =
      mmap(nullptr, n, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  BOOST_REQUIRE(memory != MAP_FAILED);
  const std::span bytes(static_cast<unsigned char*>(memory), n);
  const Executor exec = staged(on_host ? 3000 : 0);
  mark_bytes(exec, bytes, first, n);
  BOOST_TEST(count_wrong(10000, [&](Index i) { return bytes[n - 1 - i] == (n - 1 - i) % 251; }) ==
             0);
  BOOST_TEST(bytes[7] == (on_host ? 0 : 7));
  BOOST_TEST(exec.statistics().bytes_from_device == static_cast<std::size_t>(n - first));
  munmap(memory, n);
}

BOOST_AUTO_TEST_CASE(a_pointer_with_a_count_is_an_array) {
  const std::vector<double> in = ramp(50);
  std::vector<double> out(50);
  double* const first = out.data();
  const Twice body{window(to(in.data(), 50).label("in"), {.dims = whole()}),
                   window(from(first, 50))};
  parallel_for_chunked(staged(7), 50, body);
  BOOST_TEST(is_twice(in, out));
  BOOST_TEST(body.in.label() == "in");

  const auto refusal = [](double* data, const Section& section) {
    return message_of<ArgumentError>([&] { std::ignore = window(to(data, section)); });
  };
  BOOST_TEST(mentions(refusal(first, {.first = 1, .count = 2}), "no Section"));
  BOOST_TEST(mentions(refusal(first, {.count = -1}), "negative length"));
  BOOST_TEST(mentions(refusal(nullptr, {.count = 1}), "null pointer"));
}

BOOST_AUTO_TEST_CASE(the_offsets_of_rows_may_be_a_window) {
  const Window<int, 1> offsets("offsets", 51);
  for (int i = 0; i <= 50; ++i) offsets(i) = i + 3;
  const std::vector<double> in = ramp(53);
  std::vector<double> out(50);
  parallel_for_chunked(staged(7), 50,
                       Twice{window(in, {.dims = crs_rows(offsets)}), window(from(out)), 3});
  BOOST_TEST(count_wrong(50, [&](Index i) { return out[i] == 2 * in[i + 3]; }) == 0);
}

BOOST_AUTO_TEST_CASE(a_declaration_that_makes_no_sense_is_refused) {
  const Matrix<Kokkos::LayoutLeft> m("m", 3, 3);
  const auto refusal = [&](const Access& access) {
    return message_of<ArgumentError>([&] { std::ignore = window(m, access); });
  };
  BOOST_TEST(mentions(refusal({.halo = -1}), "window \"m\" has a negative halo"));
  BOOST_TEST(mentions(refusal({.halo = {1, 1, 1}}), "lists 3 halos, but has rank 2"));
  BOOST_TEST(mentions(refusal({.dims = {whole(), whole(), whole()}}), "lists 3 dims"));
  BOOST_TEST(mentions(refusal({.dims = {follow(0, {.stride = 0})}}), "stride 0"));
  BOOST_TEST(mentions(refusal({.dims = {follow(0, {.divisor = 0})}}), "divisor 0"));
  BOOST_TEST(mentions(refusal({.dims = {whole(), fixed(2, 1)}}), "in dimension 1"));
  BOOST_TEST(mentions(refusal({.dims = {follow(-1)}}), "loop index -1"));
  BOOST_TEST(mentions(
      message_of<ArgumentError>([&] { add_indices(Executor(), window(m, {.dims = {follow(1)}})); }),
      "follows loop index 1, but an unlabelled loop has rank 1"));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace millrace::test
