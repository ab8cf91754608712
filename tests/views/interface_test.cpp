// Tests that millrace Views are made, converted, copied and resized as Kokkos Views are.
#include "views/vectors.hpp"

// A container's header may come after millrace's.
#include <Kokkos_DualView.hpp>
#include <Kokkos_DynRankView.hpp>

namespace millrace::test::view_interface {
namespace {

using Kokkos::ALL;
using Kokkos::HostSpace;
using Kokkos::LayoutLeft;
using Kokkos::LayoutRight;
using Kokkos::LayoutStride;
using Kokkos::MemoryTraits;
using Kokkos::view_alloc;
using Kokkos::WithoutInitializing;

std::size_t bytes_of(const std::string& label) {
  const Report::Row row = report()[label];
  return row.resident_bytes + row.spilled_bytes;
}

/// Gives the element (i, j) the value 100 i + j.
template <class V>
void number(const V& view) {
  const auto host = millrace::create_mirror_view(view);
  for (int i = 0; i < view.extent_int(0); ++i) {
    for (int j = 0; j < view.extent_int(1); ++j) host(i, j) = (100 * i) + j;
  }
  millrace::deep_copy(view, host);
}

template <class V, class... I>
auto value_at(const V& view, I... index) -> typename V::non_const_value_type {
  return millrace::create_mirror_view_and_copy(HostSpace(), view)(index...);
}

using Triples = View<double* [3], LayoutRight>;  // NOLINT(modernize-avoid-c-arrays)

struct Seven {
  int value = 7;
};

using Rank8 = View<double********>;

struct ManyKinds {
  View<double> scalar;
  Rank8 rank_8;
  Triples fixed;
  View<double*, MemoryTraits<Kokkos::Atomic>> atomic;
  View<const double*, MemoryTraits<Kokkos::RandomAccess>> table;

  KOKKOS_FUNCTION void operator()(Index i) const {
    atomic(i % 2) += 1;
    if (i != 5) return;
    scalar() = table[i];
    rank_8(1, 0, 1, 0, 1, 0, 1, 2) = table.access(6, 0, 0);
    millrace::subview(fixed, 1, ALL)(2) = fixed.extent_int(1);
  }
};

/// Reverses each block of 8 elements, through a team's scratch memory.
struct ReverseBlocks {
  using Scratch = View<double*, Space::scratch_memory_space, MemoryTraits<Kokkos::Unmanaged>>;
  PagedVector data;

  KOKKOS_FUNCTION void operator()(const Kokkos::TeamPolicy<>::member_type& team) const {
    const Scratch block(team.team_scratch(0), 8);
    const int first = 8 * team.league_rank();
    for (int i = 0; i < 8; ++i) block(i) = data(first + i);
    for (int i = 0; i < 8; ++i) data(first + i) = block(7 - i);
  }
};

/// Reaches one array in two ways, of which the library sees only one.
struct ThroughNestedView {
  View<PagedVector*> outer;
  PagedVector inner;

  KOKKOS_FUNCTION void operator()(Index i) const {
    inner(i) += 1;
    outer(0)(i) *= 2;
  }
};

/// Ordinary Kokkos code, in which only `Kokkos::` has become `millrace::` and the loops have gained
/// `_chunked`. `V` is either kind of View.
template <template <class, class...> class V>
struct Diffusion {
  using Field = V<double**>;
  typename Field::const_type old;
  Field next;

  KOKKOS_FUNCTION void operator()(int i, int j) const {
    next(i, j) = (old(i - 1, j) + old(i + 1, j) + old(i, j - 1) + old(i, j + 1)) / 4;
  }

  static typename Field::host_mirror_type solve(int n) {
    Field u("u", n, n);
    Field work(Kokkos::ViewAllocateWithoutInitializing("work"), u.layout());
    number(u);
    millrace::deep_copy(millrace::subview(u, Kokkos::make_pair(0, 1), ALL), 4096.0);
    millrace::deep_copy(work, u);
    for (int step = 0; step < 3; ++step) {
      parallel_for_chunked(staged(), "diffuse",
                           Kokkos::MDRangePolicy<Kokkos::Rank<2>>({1, 1}, {n - 1, n - 1}),
                           Diffusion{u, work});
      std::swap(u, work);
    }
    millrace::fence();
    millrace::resize(u, n + 1, n - 1);
    const typename Field::host_mirror_type host = millrace::create_mirror_view(u);
    millrace::deep_copy(host, u);
    return host;
  }
};

using Matrix = View<double**, LayoutRight>;
static_assert(std::is_convertible_v<Matrix, Matrix::const_type>);
static_assert(!std::is_convertible_v<Matrix::const_type, Matrix>);
static_assert(std::is_convertible_v<Matrix, View<const double**, LayoutStride>>);
static_assert(std::is_convertible_v<Matrix::plain_type, Matrix>);
static_assert(std::is_convertible_v<Triples, Triples::uniform_runtime_const_type>);
static_assert(!std::is_convertible_v<Matrix, View<float**, LayoutRight>>);
static_assert(!std::is_convertible_v<Matrix, View<double*, LayoutRight>>);
static_assert(millrace_view<Subview<Matrix, int, Kokkos::ALL_t>>);
static_assert(kokkos_view<Subview<Matrix::plain_type, int, Kokkos::ALL_t>>);
static_assert(Matrix::rank == 2 && Matrix::rank() == 2 && Triples::rank_dynamic == 1);

template <class V>
void check_resize() {
  V view("grown", 4, 5);
  number(view);
  const V old = view;
  millrace::resize(view, 4, 5);
  BOOST_TEST((view == old));
  millrace::resize(view, 6, 3);
  BOOST_TEST((view.extent(0) == 6 && view.extent(1) == 3 && view.label() == "grown"));
  BOOST_TEST((value_at(view, 3, 2) == 302 && value_at(view, 5, 2) == 0));
  millrace::resize(view_alloc(Space(), WithoutInitializing), view, 4, 9);
  BOOST_TEST(value_at(view, 3, 2) == 302);
  millrace::realloc(view, 4, 9);
  BOOST_TEST(value_at(view, 3, 2) == 0);
  millrace::realloc(WithoutInitializing, view, 2, 2);
  BOOST_TEST((view.size() == 4 && view.label() == "grown"));
  BOOST_TEST(value_at(old, 3, 4) == 304);

  V empty;
  millrace::resize(empty, 2, 3);
  BOOST_TEST(value_at(empty, 1, 2) == 0);
}

struct NextLetter {
  View<char**> letters;
  KOKKOS_FUNCTION void operator()(int i, int j) const { ++letters(i, j); }
};

}  // namespace
}  // namespace millrace::test::view_interface

namespace millrace::test {

BOOST_FIXTURE_TEST_SUITE(view_interface, WithSpilledView)

BOOST_AUTO_TEST_CASE(renamed_kokkos_code_gives_the_same_values_on_spilled_views) {
  set_device_budget(pages(12));
  const int n = static_cast<int>(std::sqrt(pages(16) / 8));
  const auto ours = Diffusion<View>::solve(n);
  const auto plain = Diffusion<Kokkos::View>::solve(n);
  BOOST_TEST(report()["u"].to_device.bytes > 0U);
  BOOST_TEST(std::equal(ours.data(), ours.data() + ours.span(), plain.data()));
}

BOOST_AUTO_TEST_CASE(a_kernel_takes_any_rank_static_extents_and_memory_traits) {
  const PagedVector counts("counts", 2);
  const ManyKinds all{View<double>("scalar"), Rank8("rank 8", 2, 2, 2, 2, 2, 2, 2, 3),
                      Triples("fixed", 2), counts, spilled};
  parallel_for_chunked(staged(), 100, all);
  double scalar = 0;
  millrace::deep_copy(scalar, all.scalar);
  BOOST_TEST(scalar == 5);
  BOOST_TEST(value_at(all.rank_8, 1, 0, 1, 0, 1, 0, 1, 2) == 6);
  BOOST_TEST(value_at(all.fixed, 1, 2) == 3);
  BOOST_TEST(is_line(counts, 0, 50));
}

BOOST_AUTO_TEST_CASE(a_view_has_the_extents_and_strides_of_its_layout) {
  const View<double**, LayoutLeft> left("left", 3, 4);
  const Matrix right("right", LayoutRight(3, 4));
  const View<double**, LayoutStride> gaps("gaps", LayoutStride(3, 10, 4, 2));
  BOOST_TEST((left.stride(1) == 3 && right.stride(0) == 4 && gaps.stride(1) == 2));
  BOOST_TEST((left.span() == 12 && left.span_is_contiguous() && !gaps.span_is_contiguous()));
  BOOST_TEST(bytes_of("gaps") == gaps.span() * 8);
  BOOST_TEST((!Matrix().is_allocated() && Matrix().use_count() == 0));
  BOOST_TEST(Matrix("empty", 0, std::integral_constant<int, 4>()).size() == 0U);
}

BOOST_AUTO_TEST_CASE(any_kind_of_label_gives_a_view_that_can_spill) {
  const char* const pointer = "label";
  const std::array<PagedVector, 4> views{
      PagedVector("label", 1), PagedVector(pointer, 1), PagedVector(std::string(pointer), 1),
      PagedVector(view_alloc(WithoutInitializing, Space::memory_space(), "label"), 1)};
  BOOST_TEST(bytes_of("label") == 8 * views.size());
}

BOOST_AUTO_TEST_CASE(elements_are_initialised_on_the_instance_that_is_given) {
  const Space space = Kokkos::Experimental::partition_space(Space(), std::vector{1})[0];
  const PagedVector zeros(view_alloc(space, "zeros"), pages(2) / 8);
  const View<Seven*> sevens(view_alloc("sevens", space), 100);
  space.fence();
  BOOST_TEST(is_line(zeros, 0));
  BOOST_TEST(value_at(sevens, 99).value == 7);
}

BOOST_AUTO_TEST_CASE(copies_and_subviews_share_the_array_and_keep_it_alive) {
  Matrix matrix("matrix", 4, 5);
  number(matrix);
  View<const double*, LayoutRight> row = millrace::subview(matrix, 2, ALL);
  BOOST_TEST((matrix.use_count() == 2 && row.label() == "matrix"));
  millrace::deep_copy(millrace::subview(matrix, ALL, 1), -1.0);
  matrix = {};
  BOOST_TEST((value_at(row, 1) == -1 && value_at(row, 4) == 204));
  row = {};
  BOOST_TEST(bytes_of("matrix") == 0U);
}

BOOST_AUTO_TEST_CASE(a_plain_view_of_the_array_outlives_the_millrace_view) {
  Kokkos::View<double*> plain = spilled.view();
  BOOST_TEST((spilled == plain && plain.data() == spilled.data()));
  spilled = {};
  BOOST_TEST((plain.label() == "spilled" && is_line(plain, 1)));
  plain = {};
  BOOST_TEST(bytes_of("spilled") == 0U);
}

BOOST_AUTO_TEST_CASE(a_view_of_a_pointer_or_of_a_kokkos_view_uses_that_memory) {
  const Kokkos::View<double*> plain("plain", 8);
  const PagedVector converted = plain;
  View<double*, MemoryTraits<Kokkos::Unmanaged>> unmanaged(plain.data(), 4);
  millrace::deep_copy(unmanaged, 3.0);
  unmanaged.assign_data(plain.data() + 4);
  millrace::deep_copy(unmanaged, 3.0);
  BOOST_TEST(is_line(converted, 0, 3));
  BOOST_TEST((converted.label() == "plain" && plain.use_count() == 2 && bytes_of("plain") == 0));
}

BOOST_AUTO_TEST_CASE(a_view_may_be_in_another_memory_space) {
  View<double*, HostSpace> host("host", spilled.size());
  millrace::deep_copy(host, spilled);
  millrace::resize(host, 9);
  BOOST_TEST(host(8) == 8);
  const View<double*, Kokkos::SharedHostPinnedSpace> pinned("pinned", 9);
  millrace::deep_copy(pinned, host);
  BOOST_TEST(pinned(8) == 8);
}

BOOST_AUTO_TEST_CASE(a_view_may_be_in_the_scratch_memory_of_a_team) {
  auto teams = Kokkos::TeamPolicy<>(spilled.extent_int(0) / 8, 1);
  teams.set_scratch_size(0, Kokkos::PerTeam(ReverseBlocks::Scratch::shmem_size(8)));
  parallel_for_chunked(staged(), teams, ReverseBlocks{spilled});
  const auto host = millrace::create_mirror_view_and_copy(spilled);
  BOOST_TEST(count_wrong(host.extent_int(0), [&](Index i) { return host(i) == (i ^ 7); }) == 0);
}

BOOST_AUTO_TEST_CASE(a_loop_may_reach_a_spilled_array_through_a_view_of_views) {
  set_device_budget(pages(12));
  const PagedVector inner = paged_ramp("inner", 24);
  const Kokkos::View<PagedVector*, HostSpace> host(view_alloc("host", Kokkos::SequentialHostInit),
                                                   1);
  host(0) = inner;
  const View<PagedVector*> outer(view_alloc("outer", WithoutInitializing), 1);
  millrace::deep_copy(outer, host);
  parallel_for_chunked(staged(), inner.extent_int(0), ThroughNestedView{outer, inner});
  BOOST_TEST(is_line(inner, 2, 2));
}

BOOST_AUTO_TEST_CASE(deep_copy_goes_between_both_kinds_of_view_and_between_layouts) {
  const Matrix right("right", 3, 4);
  const View<double**, LayoutLeft> left("left", 3, 4);
  const Matrix::plain_type plain("plain", 3, 4);
  number(plain);
  millrace::deep_copy(right, plain);
  millrace::deep_copy(Space(), left, Matrix::const_type(right));
  millrace::deep_copy(Space(), plain, 0);
  millrace::deep_copy(plain, left);
  BOOST_TEST((value_at(left, 2, 1) == 201 && value_at(plain, 2, 3) == 203));
  BOOST_TEST(
      mentions(message_of<ArgumentError>([&] { millrace::deep_copy(right, Matrix("wide", 3, 5)); }),
               "their extents in dimension 1 are 4 and 5"));
}

BOOST_AUTO_TEST_CASE(a_host_mirror_is_a_separate_plain_view_if_there_is_a_budget) {
  const Kokkos::View<double*, HostSpace> mirror = millrace::create_mirror_view(spilled);
  BOOST_TEST((mirror.label() == "spilled_mirror" && is_line(mirror, 0)));
  const View<const double*> constants = spilled;
  const auto copied = millrace::create_mirror_view_and_copy(HostSpace(), constants, "copied");
  BOOST_TEST((copied.label() == "copied" && is_line(copied, 1)));
  BOOST_TEST(copied.data() != lend(spilled).data());
  const auto queued = millrace::create_mirror_view_and_copy(
      view_alloc(Kokkos::DefaultHostExecutionSpace(), HostSpace()), spilled);
  millrace::fence();
  BOOST_TEST((queued.label() == "spilled" && is_line(queued, 1)));
  BOOST_TEST(millrace::create_mirror_view(WithoutInitializing, HostSpace(), constants).size() ==
             spilled.size());

  set_device_budget(0);
  BOOST_TEST((millrace::create_mirror_view(spilled).data() == lend(spilled).data()) == on_host);
}

BOOST_AUTO_TEST_CASE(a_mirror_on_the_device_is_a_millrace_view) {
  const auto same = millrace::create_mirror_view_and_copy(Space(), spilled);
  static_assert(std::same_as<decltype(same), const PagedVector>);
  BOOST_TEST((same == spilled && millrace::create_mirror_view(Space(), spilled) == spilled));
  const PagedVector other = millrace::create_mirror(Space(), spilled);
  BOOST_TEST(bytes_of("spilled_mirror") == other.size() * 8);

  const View<double*, HostSpace> host("uploaded", 5);
  millrace::deep_copy(host, 2.0);
  const PagedVector uploaded = millrace::create_mirror_view_and_copy(Space(), host);
  BOOST_TEST((is_line(uploaded, 0, 2) && bytes_of("uploaded") == 40));
}

BOOST_AUTO_TEST_CASE(resize_keeps_the_common_elements_and_realloc_keeps_none) {
  check_resize<Matrix>();
  check_resize<View<double**, LayoutLeft>>();
  check_resize<Matrix::plain_type>();
}

BOOST_AUTO_TEST_CASE(the_renamed_functions_take_the_containers_of_kokkos) {
  Kokkos::DualView<double*> dual("dual", 2);
  millrace::realloc(dual, 5);
  millrace::deep_copy(dual, Kokkos::DualView<double*>("zeros", 5));
  BOOST_TEST(dual.extent(0) == 5U);
  const Kokkos::DynRankView<double> any_rank("any rank", 3);
  const auto mirror = millrace::create_mirror(any_rank);
  BOOST_TEST(mirror.size() == 3U);
}

BOOST_AUTO_TEST_CASE(int_indices_reach_all_of_a_view_with_more_elements_than_an_int_counts) {
  constexpr int side = 46400;
  const View<char**> huge(Kokkos::view_alloc("huge", Kokkos::WithoutInitializing), side, side);
  const auto corner = subview(huge, side - 1, side - 1);
  const Kokkos::MDRangePolicy<Kokkos::Rank<2>> last({side - 1, side - 1}, {side, side});
  millrace::deep_copy(corner, 'a');
  parallel_for_chunked(last, NextLetter{huge});
  Kokkos::parallel_for(last, NextLetter{huge});
  char letter = 0;
  millrace::deep_copy(letter, corner);
  BOOST_TEST(letter == 'c');
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace millrace::test
