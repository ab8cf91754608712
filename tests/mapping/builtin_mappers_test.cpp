// Tests the built-in mappers of Views and of the standard containers.
#include <memory_resource>
#include <millrace/runtime/detail/mapped_query.hpp>
#include <set>

#include "support/mapping.hpp"
#include "support/random.hpp"

namespace millrace::test {

template <class Data, class Layout = Kokkos::LayoutRight>
using OnHost = Kokkos::View<Data, Layout, Kokkos::HostSpace>;

struct Holder {
  std::vector<double> vector;
  std::vector<std::vector<int>> ragged;
  std::array<Vec, 2> array;
  std::span<double> span;
  std::unique_ptr<Vec> unique;
  std::unique_ptr<double[]> buffer;  // NOLINT(modernize-avoid-c-arrays)
  OnHost<double**> view;
  OnHost<double**> turned;
  Kokkos::View<double*> resident;
  std::pmr::vector<double> other_bytes;
  std::vector<Linked*> pointers;
};

struct Logged {
  std::vector<double> values;
  double sum = 0;
  std::vector<int> unlisted;
};

}  // namespace millrace::test

template <>
struct millrace::mapper<millrace::test::Holder> {
  static auto describe(test::Holder& h) {
    return std::tuple{tofrom(h.vector),  tofrom(h.ragged),
                      tofrom(h.array),   tofrom(h.span),
                      tofrom(h.unique),  tofrom(h.buffer, 2),
                      tofrom(h.view),    tofrom(h.turned).with(ViewAs<Kokkos::LayoutLeft>{}),
                      to(h.resident),    tofrom(h.other_bytes),
                      tofrom(h.pointers)};
  }
};
template <>
struct millrace::mapper<millrace::test::Logged> {
  static auto describe(test::Logged& l) { return std::tuple{tofrom(l.values)}; }
};

namespace millrace::test {
namespace {

template <class Layout>
OnHost<double**, Layout> numbered(int rows, int columns) {
  OnHost<double**, Layout> view("numbered", rows, columns);
  for (int n = 0; n < rows * columns; ++n) view(n / columns, n % columns) = n;
  return view;
}

template <class View>
struct Negate {
  View view;
  KOKKOS_FUNCTION void operator()(int i) const {
    for (int j = 0; j < view.extent_int(1); ++j) view(i, j) *= -1;
  }
};

template <class View>
void negate(const View& view) {
  Kokkos::parallel_for(view.extent(0), Negate<View>{view});
}

/// Whether just the elements for which `negated` holds have changed their sign.
template <class View, class Negated>
bool has_negated(const View& view, const Negated& negated) {
  const Index columns = view.extent_int(1);
  return count_wrong(view.size(), [&](Index n) {
           return view(n / columns, n % columns) == (negated(n / columns, n % columns) ? -n : n);
         }) == 0;
}

}  // namespace

BOOST_FIXTURE_TEST_SUITE(builtin_mappers, WithPresentTable)

BOOST_AUTO_TEST_CASE(a_struct_of_containers_makes_the_round_trip_staged_or_not) {
  for (const Executor& where : {exec, Executor()}) {
    Linked chain{5};
    Holder h{.vector = {1, 2, 3},
             .ragged = {{1}, {}, {2, 3}},
             .array = {vec(2), vec(3)},
             .span = {vec(4).data, 4},
             .unique = std::make_unique<Vec>(vec(5)),
             .buffer = std::make_unique<double[]>(2),  // NOLINT(modernize-avoid-c-arrays)
             .view = numbered<Kokkos::LayoutRight>(2, 3),
             .turned = numbered<Kokkos::LayoutRight>(2, 3),
             .resident = Kokkos::View<double*>("resident", 1),
             .other_bytes = {7, 8},
             .pointers = {nullptr, &chain}};
    Kokkos::deep_copy(h.resident, 100);
    {
      const DataRegion region(where, tofrom(h));
      Holder* const d = region.device(h);
      Kokkos::parallel_for(
          1, KOKKOS_LAMBDA(int) {
            for (double& x : on_device(d->vector)) x += on_device(d->resident)(0);
            for (auto& row : on_device(d->ragged)) {
              for (int& x : row) x += static_cast<int>(row.size());
            }
            AddToVec{&on_device(d->array)[1], 1}(0);
            on_device(d->span)[3] = static_cast<double>(on_device(d->span).size());
            AddToVec{on_device(d->unique), 2}(0);
            on_device(d->buffer)[1] = 3;
            on_device(d->view)(1, 0) *= -1;
            const auto& turned = on_device<ViewAs<Kokkos::LayoutLeft>>(d->turned);
            turned(0, 2) = -2 * turned.data()[1] / 3;
            on_device(d->other_bytes)[1] += on_device(d->other_bytes)[0];
            on_device(d->pointers)[1]->value += on_device(d->pointers)[0] == nullptr ? 1 : 0;
          });
    }
    BOOST_TEST((h.vector == std::vector<double>{101, 102, 103}));
    BOOST_TEST((h.ragged == std::vector<std::vector<int>>{{2}, {}, {4, 5}}));
    BOOST_TEST(counts_from(h.array[1], 1));
    BOOST_TEST(h.span[3] == 4);
    BOOST_TEST(counts_from(*h.unique, 2));
    BOOST_TEST(h.buffer[1] == 3);
    BOOST_TEST(has_negated(h.view, [](Index i, Index j) { return i == 1 && j == 0; }));
    BOOST_TEST(has_negated(h.turned, [](Index i, Index j) { return i == 0 && j == 2; }));
    BOOST_TEST(h.other_bytes[1] == 15);
    BOOST_TEST(chain.value == 6);
    BOOST_TEST(h.view.use_count() == 1);
  }
}

BOOST_AUTO_TEST_CASE(device_forms_have_the_bytes_of_their_containers) {
  std::vector<double> vector = ramp(5);
  vector.reserve(9);
  std::span<double> span(vector);
  const auto unique = std::make_unique<double>();
  BOOST_TEST((on_device(vector).data() == vector.data() && on_device(vector).size() == 5));
  BOOST_TEST((on_device(span).data() == span.data() && on_device(span).size() == 5));
  BOOST_TEST(on_device(unique) == unique.get());
}

BOOST_AUTO_TEST_CASE(containers_on_their_own_give_their_device_forms) {
  std::vector<std::vector<std::array<int, 2>>> rows{{{1, 2}}, {}, {{3, 4}, {5, 6}}};
  std::vector<double> empty;
  const std::vector<double> constant = ramp(3);
  {
    const DataRegion region(exec, tofrom(rows), tofrom(empty), to(std::span(constant)));
    const auto d = region.device(rows);
    const auto c = region.device(std::span(constant));
    BOOST_TEST(region.device(empty).empty());
    Kokkos::parallel_for(
        d.size(), KOKKOS_LAMBDA(int i) {
          for (auto& pair : d[i]) pair[1] = pair[0] * static_cast<int>(c[i]);
        });
  }
  BOOST_TEST((rows == decltype(rows){{{1, 0}}, {}, {{3, 6}, {5, 10}}}));
}

// The case of Kokkos's issues 2603 and 3806.
BOOST_AUTO_TEST_CASE(exactly_the_elements_of_a_plane_or_a_corner_move) {
  const OnHost<double***> volume("volume", 30, 20, 40);
  {
    const auto plane = Kokkos::subview(volume, Kokkos::ALL, 7, Kokkos::ALL);
    Kokkos::deep_copy(plane, 1);
    const DataRegion region(exec, tofrom(plane));
    BOOST_TEST(report(exec)["volume"].present_bytes == 30U * 40 * 8);
    negate(region.device(plane));
  }
  BOOST_TEST(count_wrong(volume.size(), [&](Index n) {
               return volume.data()[n] == (n / 40 % 20 == 7 ? -1 : 0);
             }) == 0);

  const auto matrix = numbered<Kokkos::LayoutLeft>(9, 8);
  const auto corner = Kokkos::subview(matrix, std::pair(0, 5), std::pair(0, 5));
  const auto in_corner = [](Index i, Index j) { return i < 5 && j < 5; };
  exec.reset_statistics();
  {
    const DataRegion region(exec, tofrom(corner));
    negate(region.device(corner));
  }
  BOOST_TEST(has_negated(matrix, in_corner));
  BOOST_TEST((uploaded() == 200 && downloaded() == 200));

  // A part of a matrix that is already mapped has the strides of that matrix.
  const DataRegion region(exec, to(matrix));
  negate(region.device(corner));
  update(exec, from(corner));
  BOOST_TEST(has_negated(matrix, [](Index, Index) { return false; }));
}

BOOST_AUTO_TEST_CASE(subviews_that_interleave_stay_apart_and_those_that_cross_merge) {
  const auto matrix = numbered<Kokkos::LayoutRight>(6, 6);
  const auto part = [&](std::pair<int, int> rows, std::pair<int, int> columns) {
    return OnHost<double**, Kokkos::LayoutStride>(Kokkos::subview(matrix, rows, columns));
  };
  const auto left = part({0, 6}, {0, 2});
  const auto right = part({0, 6}, {4, 6});
  const auto band = part({2, 4}, {1, 5});
  {
    const DataRegion one(exec, tofrom(left));
    const DataRegion other(exec, tofrom(right));
    BOOST_TEST(blocks() == 2U);
    BOOST_TEST(!is_present(exec, part({0, 6}, {2, 4})));
    BOOST_CHECK_THROW(enter_data(exec, to(band)), OverlapError);
    negate(one.device(part({1, 3}, {1, 2})));
  }
  {
    const DataRegion region(exec, tofrom(band), tofrom(left));
    negate(region.device(band));
    negate(region.device(left));
  }
  BOOST_TEST(has_negated(matrix, [](Index i, Index j) {
    return ((i >= 1 && i < 3 && j == 1) != (i >= 2 && i < 4 && j >= 1 && j < 5)) != (j < 2);
  }));
}

BOOST_AUTO_TEST_CASE(what_lies_between_crossing_subviews_is_absent) {
  const auto matrix = numbered<Kokkos::LayoutRight>(6, 6);
  const auto part = [&](std::pair<int, int> rows, std::pair<int, int> columns) {
    return OnHost<double**, Kokkos::LayoutStride>(Kokkos::subview(matrix, rows, columns));
  };
  const auto is_mapped = [](const auto& view) {
    return detail::is_mapped_anywhere(detail::ArrayTraits<decltype(view)>::describe(view).array);
  };
  const auto interior = part({1, 5}, {1, 5});
  const auto middle = part({2, 4}, {2, 4});
  {
    const DataRegion older(exec, tofrom(middle));
    const DataRegion border(exec, tofrom(part({0, 1}, {0, 6})), tofrom(part({5, 6}, {0, 6})),
                            tofrom(part({0, 6}, {0, 1})), tofrom(part({0, 6}, {5, 6})));
    BOOST_TEST(uploaded() == (4 + 24) * sizeof(double));
    BOOST_TEST((is_present(exec, part({1, 4}, {5, 6})) && is_mapped(part({1, 4}, {4, 6}))));
    BOOST_TEST((!is_present(exec, part({1, 2}, {1, 5})) && !is_mapped(part({1, 2}, {1, 5}))));
    BOOST_CHECK_THROW(enter_data(exec, to(matrix)), OverlapError);
    negate(border.device(part({1, 5}, {0, 1})));
    negate(older.device(middle));
  }
  BOOST_TEST(!is_mapped(matrix));
  {
    const DataRegion border(exec, to(part({0, 1}, {0, 6})), to(part({0, 6}, {0, 1})));
    for (int round = 0; round < 3; ++round) {
      const DataRegion inner(exec, tofrom(interior));
      negate(inner.device(interior));
    }
  }
  BOOST_TEST(has_negated(matrix, [](Index i, Index j) {
    return i >= 1 && i < 5 && j < 5 && (i / 2 != 1 || j / 2 != 1);
  }));

  // Parts that cover an array between them make all of it present.
  const DataRegion halves(exec, to(part({0, 6}, {0, 4})), to(part({0, 6}, {3, 6})));
  BOOST_TEST(is_present(exec, matrix));
}

BOOST_AUTO_TEST_CASE(a_subview_is_present_exactly_if_clauses_have_named_all_its_elements) {
  const auto matrix = numbered<Kokkos::LayoutRight>(7, 7);
  for (int seed = 0; seed < seeds(60); ++seed) {
    Random random(seed);
    const auto side = [&] {
      const Index first = random.between(0, 6);
      return std::pair(first, random.between(first + 1, 7));
    };
    const auto any_part = [&] {
      return OnHost<double**, Kokkos::LayoutStride>(Kokkos::subview(matrix, side(), side()));
    };
    const auto numbers_in = [](const auto& part) {
      std::set<double> numbers;
      for (std::size_t n = 0; n < part.size(); ++n)
        numbers.insert(part(n / part.extent(1), n % part.extent(1)));
      return numbers;
    };
    const std::array parts{any_part(), any_part(), any_part()};
    const DataRegion region(exec, to(parts[0]), to(parts[1]), to(parts[2]));
    std::set<double> named;
    for (const auto& part : parts) {
      named.merge(numbers_in(part));
      BOOST_TEST_REQUIRE(is_present(exec, part), "seed " << seed);
    }
    const auto is_right = [&](Index n) {
      double* const element = matrix.data() + n;
      if (!named.contains(*element)) return !is_present(exec, element);
      return peek(region.device(element)) == *element;
    };
    BOOST_TEST_REQUIRE(count_wrong(49, is_right) == 0, "seed " << seed);
    for (int query = 0; query < 20; ++query) {
      const auto part = any_part();
      BOOST_TEST_REQUIRE(
          (!is_present(exec, part) || std::ranges::includes(named, numbers_in(part))),
          "seed " << seed);
    }
  }
}

// The case of Kokkos's issue 3044.
BOOST_AUTO_TEST_CASE(a_change_of_layout_keeps_every_index) {
  using AsLeft = ViewAs<Kokkos::LayoutLeft>;
  for (const Executor& where : {exec, Executor()}) {
    const auto matrix = numbered<Kokkos::LayoutRight>(70, 50);
    const DataRegion region(where, to(matrix).with(AsLeft{}));
    const Kokkos::View<double**, Kokkos::LayoutLeft> d = region.device<AsLeft>(matrix);
    const auto seen = Kokkos::create_mirror_view_and_copy(Kokkos::HostSpace{}, d);
    BOOST_TEST(has_negated(seen, [](Index, Index) { return false; }));
    negate(d);
    update(where, from(Kokkos::subview(matrix, 3, Kokkos::ALL)));
    BOOST_TEST(has_negated(matrix, [](Index i, Index) { return i == 3; }));
    update(where, from(matrix));
    BOOST_TEST(has_negated(matrix, [](Index, Index) { return true; }));
    BOOST_TEST(mentions(message_of<OverlapError>([&] { std::ignore = region.device(matrix); }),
                        "another layout"));
  }
}

// The case of Kokkos's issues 1026 and 7092.
BOOST_AUTO_TEST_CASE(a_ragged_view_of_views_makes_the_round_trip_and_is_freed_once) {
  using Row = OnHost<double*>;
  const OnHost<Row*> rows(Kokkos::view_alloc("rows", Kokkos::SequentialHostInit), 40);
  for (int r = 1; r < 40; ++r) rows(r) = Row("row", r % 7);
  const Row kept = rows(5);  // NOLINT(performance-*): it outlives the element.
  {
    const DataRegion region(exec, tofrom(rows));
    const auto d = region.device(rows);
    Kokkos::parallel_for(
        40, KOKKOS_LAMBDA(int r) {
          for (int i = 0; i < d(r).extent_int(0); ++i) d(r)(i) = (10 * r) + i;
        });
    rows(5) = Row();  // The region keeps what it has mapped alive.
  }
  BOOST_TEST(count_wrong(40, [&](Index r) {
               return counts_from({rows(r).size(), rows(r).data()}, 10 * r);
             }) == 0);
  BOOST_TEST(kept(4) == 54);
  BOOST_TEST((kept.use_count() == 1 && rows(6).use_count() == 1 && rows.use_count() == 1));
}

BOOST_AUTO_TEST_CASE(a_strided_view_of_structs_brings_just_their_arrays) {
  const OnHost<Vec**> vecs("vecs", 5, 3);
  for (int n = 0; n < 15; ++n) vecs.data()[n] = vec(n);
  const auto column = Kokkos::subview(vecs, Kokkos::ALL, 1);
  {
    const DataRegion region(exec, tofrom(column));
    BOOST_TEST(blocks() == 6U);
    const auto d = region.device(column);
    Kokkos::parallel_for(5, KOKKOS_LAMBDA(int i) { AddToVec{&d(i), 1}(0); });
  }
  BOOST_TEST(count_wrong(15, [&](Index n) {
               return counts_from(vecs.data()[n], n % 3 == 1 ? 1 : 0);
             }) == 0);
}

BOOST_AUTO_TEST_CASE(memory_that_kernels_reach_already_stays_where_it_is) {
  const Kokkos::View<double*> resident("resident", 10);
  injector->resident = resident.data();
  Vec v{10, resident.data()};
  const DataRegion region(exec, tofrom(v.data, 10), tofrom(resident));
  BOOST_TEST(region.device(v.data) == resident.data());
  BOOST_TEST(region.device(resident).data() == resident.data());
  BOOST_TEST(blocks() == 0U);
}

BOOST_AUTO_TEST_CASE(containers_may_be_swapped_even_between_regions) {
  std::vector<double> a = ramp(3);
  std::vector<double> b = ramp(5);
  {
    const DataRegion first(exec, tofrom(a));
    const DataRegion second(exec, tofrom(b));
    std::swap(a, b);
    poke(first.device(a).data(), -5);
    poke(first.device(b).data(), -3);
  }
  BOOST_TEST((a[0] == -5 && b[0] == -3));
}

BOOST_AUTO_TEST_CASE(a_swapped_array_comes_back_with_its_new_owner_and_is_then_left_alone) {
  auto first = std::make_unique<Logged>(Logged{.values = ramp(3), .unlisted = {}});
  Logged second{.values = ramp(5), .unlisted = {}};
  enter_data(exec, to(*first), to(second));
  std::swap(first->values, second.values);
  poke(device(exec, first->values).data(), -5);
  poke(device(exec, second.values).data(), -3);
  exit_data(exec, from(*first));
  BOOST_TEST(first->values[0] == -5);
  first.reset();
  exit_data(exec, from(second));
  BOOST_TEST(second.values[0] == -3);

  // A move is no swap: the array that it replaces is gone.
  std::vector<double> source = ramp(4);
  const DataRegion outer(exec, to(source));
  const auto replace = [&] {
    const DataRegion inner(exec, tofrom(second.values));
    second.values = std::exchange(source, {});
  };
  BOOST_CHECK_THROW(replace(), ArgumentError);
}

BOOST_AUTO_TEST_CASE(a_view_may_exit_through_another_handle_and_be_updated_as_a_member) {
  const auto matrix = numbered<Kokkos::LayoutRight>(2, 3);
  enter_data(exec, to(OnHost<double**>(matrix)));
  negate(device(exec, matrix));
  exit_data(exec, from(matrix));
  BOOST_TEST(has_negated(matrix, [](Index, Index) { return true; }));

  Holder h;
  h.buffer = std::make_unique<double[]>(2);  // NOLINT(modernize-avoid-c-arrays)
  h.turned = matrix;
  const DataRegion region(exec, to(h));
  negate(region.device<ViewAs<Kokkos::LayoutLeft>>(h.turned));
  update(exec, from(h.turned));
  BOOST_TEST(has_negated(matrix, [](Index, Index) { return false; }));
}

BOOST_AUTO_TEST_CASE(freed_storage_is_never_written) {
  Logged logged{.values = ramp(3), .unlisted = {}};
  const std::string message = message_of<ArgumentError>([&] {
    const DataRegion region(exec, tofrom(logged));
    poke(region.device(logged.sum), 4);
    logged.values.resize(1000, 7);
  });
  BOOST_TEST(mentions(message, "was freed, grown or moved away"));
  BOOST_TEST((logged.sum == 4 && logged.values.size() == 1000 && logged.values.back() == 7));

  enter_data(exec, to(logged.values));
  logged.values.resize(100000);
  BOOST_CHECK_THROW(exit_data(exec, from(logged.values)), ArgumentError);
  exit_data(exec, release(logged.values));
}

BOOST_AUTO_TEST_CASE(an_unlisted_member_that_owns_memory_may_change_on_the_host) {
  Logged logged{.values = ramp(3), .unlisted = {1}};
  {
    const DataRegion region(exec, tofrom(logged));
    logged.unlisted.resize(1000, 2);
    poke(region.device(logged.sum), 4);
    update(exec, from(logged.sum));
    poke(region.device(logged.sum), 0);
  }
  BOOST_TEST(logged.unlisted.size() == 1000U);
  BOOST_TEST(logged.sum == 0);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace millrace::test
