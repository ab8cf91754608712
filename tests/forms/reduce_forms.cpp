/// \file
/// The results, reducers and rules of `parallel_reduce`.

#include "forms/reducers.hpp"
#include "forms/table.hpp"

namespace millrace::test::forms {
namespace {

struct Marked {};

/// Its body holds a managed View too.
template <class Way>
void sum_without_label(Way& way) {
  const auto a = way.in(shape(way.size()));
  const auto weights = way.device_view(7);
  Number total = -1;
  way.parallel_reduce(
      a.size(), KOKKOS_LAMBDA(std::size_t i, Number& sum) { sum += a(i) * weights(i % 7); }, total);
  way.note(total);
}

template <class Way>
void custom_reducer(Way& way) {
  const auto a = way.in(shape(way.size()));
  Number result = -1;
  const ModularProduct product{&result, 1'000'003};
  way.parallel_reduce(
      way.size(), KOKKOS_LAMBDA(int i, Number& value) { product.join(value, a(i) + 51); }, product);
  Kokkos::fence();
  way.note(result);
}

/// No two values are equal, so their place is certain. Kokkos calls no `final` for several results.
template <class Way>
void several_results(Way& way) {
  using Where = Kokkos::MaxLoc<Number, int>;
  const int n = way.size();
  const auto a = way.in(shape(n));
  int positive = -1;
  Where::value_type largest{};
  Number residue = -1;
  const ModularProduct product{&residue, 1'000'003};
  Number total = -1;
  way.parallel_reduce(
      "several", Kokkos::RangePolicy<>(0, n),
      KOKKOS_LAMBDA(int i, int& count, Where::value_type& most, Number& factors, Number& sum) {
        const Number value = (a(i) * n) + ((i + (n / 2)) % n);
        count += value > 0 ? 1 : 0;
        if (value > most.val) most = {value, i};
        product.join(factors, a(i) + 51);
        sum += value;
      },
      positive, Where(largest), product, PlainOnHost<0>(&total));
  Kokkos::fence();
  for (const Number result : Numbers{positive, largest.val, largest.loc, residue, total})
    way.note(result);
}

/// It writes an array too. Its minimum is far from zero, which a sum would start from.
template <class Way>
void reducer_into_a_device_view(Way& way) {
  using Policy = Kokkos::MDRangePolicy<Kokkos::Rank<2>>;
  const int n = way.size();
  const auto u = way.in(shape(n + 1, 130), {.halo = Halo(1, 0)});
  const auto v = way.out(shape(n + 1, 130));
  const Kokkos::View<Number, Space> result(way.device_view(1).data());
  way.parallel_reduce(
      "sweep", Policy({1, 1}, {n + 1, 130}, {4, 16}),
      KOKKOS_LAMBDA(int i, int j, Number& least) {
        const Number value = (u(i - 1, j) * u(i, j - 1) * u(i, j)) + 1'000'000;
        v(i, j) = value;
        least = Kokkos::min(least, value);
      },
      Kokkos::Min<Number, Space>(result));
}

struct Largest {
  Number value;
  Number count;
};

/// The rules without a tag are not for this loop.
template <class Way>
struct CountedMaximum {
  using value_type = Largest;
  In<Way> a;
  Number identity = tagged_identity();

  KOKKOS_FUNCTION void operator()(Marked tag, unsigned i, Largest& most) const {
    join(tag, most, {identity + a(i), 1});
  }
  KOKKOS_FUNCTION void init(Marked /*tag*/, Largest& most) const { most = {identity, 0}; }
  KOKKOS_FUNCTION static void join(Marked /*tag*/, Largest& into, const Largest& most) {
    if (most.value == into.value) into.count += most.count;
    if (most.value > into.value) into = most;
  }
  KOKKOS_FUNCTION static void final(Marked /*tag*/, Largest& most) { most.count += 1000; }

  KOKKOS_FUNCTION static void init(Largest& most) { most = {99, 99}; }
  KOKKOS_FUNCTION static void final(Largest& most) { most = {}; }
};

template <class Way>
void tagged_init_join_and_final(Way& way) {
  using Policy =
      Kokkos::RangePolicy<Marked, Kokkos::IndexType<unsigned>, Kokkos::LaunchBounds<128, 1>>;
  const int n = way.size();
  Largest result{};
  way.parallel_reduce("counted", Policy(3, n + 3), CountedMaximum<Way>{way.in(shape(n + 5))},
                      result);
  way.note(result.value);
  way.note(result.count);
}

template <class Way>
struct AddedByFinal {
  In<Way> a;
  Plain<0> in_a_view;
  InOut<Way, 0> in_a_window;

  KOKKOS_FUNCTION void operator()(int i, Number& sum) const { sum += a(i) * i; }
  KOKKOS_FUNCTION void final(Number& sum) const {
    in_a_view() += sum + 1;
    in_a_window() += sum + 1;
  }
};

template <class Way>
void final_without_a_result(Way& way) {
  const int n = way.size();
  way.parallel_reduce(n, AddedByFinal<Way>{way.in(shape(n)), Plain<0>(way.device_view(1).data()),
                                           way.in_out(shape())});
}

constexpr int column_count = 5;

template <class Way>
struct ColumnMaxima {
  using value_type = Number[];  // NOLINT(*-avoid-c-arrays)
  In<Way, 2> a;
  int value_count = column_count;

  KOKKOS_FUNCTION void operator()(int i, Number* most) const {
    for (int j = 0; j < value_count; ++j) most[j] = Kokkos::max(most[j], (a(i, j) * i) - 999'999);
  }
  KOKKOS_FUNCTION void init(Number* most) const {
    for (int j = 0; j < value_count; ++j) most[j] = -9'999'999 - j;
  }
  KOKKOS_FUNCTION void join(Number* into, const Number* most) const {
    for (int j = 0; j < value_count; ++j) into[j] = Kokkos::max(into[j], most[j]);
  }
  KOKKOS_FUNCTION void final(Number* most) const {
    for (int j = 0; j < value_count; ++j) most[j] += j + 1;
  }
};

/// The element after each host result must stay as it is.
template <class Way>
void array_results(Way& way) {
  const int n = way.size();
  const ColumnMaxima<Way> body{way.in(shape(n, column_count))};

  Number in_array[column_count] = {};  // NOLINT(*-avoid-c-arrays)
  way.parallel_reduce("array", n, body, in_array);
  for (const Number result : in_array) way.note(result);

  Numbers behind_pointer(column_count + 1, -1);
  if (way.is_oracle()) {
    std::copy_n(in_array, column_count, behind_pointer.begin());
  } else {
    way.reduce_chunked("pointer", n, body, behind_pointer.data());
  }
  for (const Number result : behind_pointer) way.note(result);

  Numbers in_view(column_count + 1, -1);
  way.parallel_reduce("host View", n, body, PlainOnHost<1>(in_view.data(), column_count));
  Kokkos::fence();
  for (const Number result : in_view) way.note(result);

  way.parallel_reduce("device View", n, body, way.device_view(column_count));
}

/// On CUDA, Kokkos sizes its shared memory by the functor's value, and not by the reducer's.
template <class Way>
struct SetBits {
  using value_type = Bitmaps::value_type;
  In<Way, 2> a;
  int value_count = column_count;

  KOKKOS_FUNCTION void operator()(const Team& team, Number* bits) const {
    const int i = team.league_rank();
    for (int j = team.team_rank(); j < a.extent_int(1); j += team.team_size()) {
      if (a(i, j) == 50) bits[j % value_count] |= Number{1} << (i / 8);
    }
  }
};

template <class Way>
void teams_with_an_array_valued_reducer(Way& way) {
  const int n = way.size();
  way.parallel_reduce(Kokkos::TeamPolicy<>(n, team_threads), SetBits<Way>{way.in(shape(n, 64))},
                      Bitmaps{Plain<1>(way.device_view(column_count).data(), column_count)});
}

template <class Way>
struct RowProducts {
  static constexpr int width = 64;
  In<Way, 2> a;

  [[nodiscard]] static std::size_t team_shmem_size(int /*team_size*/) {
    return width * sizeof(Number);
  }

  KOKKOS_FUNCTION void operator()(Marked /*tag*/, const Team& team, Number& total) const {
    const int i = team.league_rank();
    auto* const row = static_cast<Number*>(team.team_shmem().get_shmem(width * sizeof(Number)));
    const auto columns = Kokkos::TeamThreadRange(team, +width);
    Kokkos::parallel_for(columns, [&](int j) { row[width - 1 - j] = a(i, j); });
    team.team_barrier();
    Number dot = 0;
    Kokkos::parallel_reduce(columns, [&](int j, Number& sum) { sum += row[j] * a(i, j); }, dot);
    Kokkos::single(Kokkos::PerTeam(team), [&] { total += dot * (team.league_size() - i); });
  }
  KOKKOS_FUNCTION static void final(Marked /*tag*/, Number& total) { total = (2 * total) + 1; }
};

template <class Way>
void teams_with_scratch_and_final(Way& way) {
  const int n = way.size();
  Number total = -1;
  way.parallel_reduce("teams", Kokkos::TeamPolicy<Marked>(n, Kokkos::AUTO),
                      RowProducts<Way>{way.in(shape(n, RowProducts<Way>::width))}, total);
  way.note(total);
}

}  // namespace

std::vector<Form> reduce_forms() {
  std::vector<Form> rows{
      {MILLRACE_FORM(sum_without_label)},
      {MILLRACE_FORM(sum_without_label), empty_range},
      {MILLRACE_FORM(several_results)},
      {MILLRACE_FORM(several_results), empty_range},
      {MILLRACE_FORM(reducer_into_a_device_view), {150, 21}},
      {MILLRACE_FORM(custom_reducer)},
      {MILLRACE_FORM(custom_reducer), empty_range},
      {MILLRACE_FORM(tagged_init_join_and_final)},
      {MILLRACE_FORM(tagged_init_join_and_final), empty_range},
      {MILLRACE_FORM(final_without_a_result)},
      {MILLRACE_FORM(final_without_a_result), empty_range},
      {MILLRACE_FORM(array_results), {4001, 500}},
      {MILLRACE_FORM(array_results), empty_range},
      {MILLRACE_FORM(teams_with_an_array_valued_reducer), {401, 50}},
      {MILLRACE_FORM(teams_with_scratch_and_final), {401, 50}},
      {MILLRACE_FORM(teams_with_scratch_and_final), empty_range},
  };
  // For an empty MDRangePolicy on CUDA, Kokkos writes the result from the host, wherever it is.
  if (detail::runs_on_host<Space>) {
    rows.push_back({MILLRACE_FORM(reducer_into_a_device_view), empty_range});
  }
  return rows;
}

}  // namespace millrace::test::forms
