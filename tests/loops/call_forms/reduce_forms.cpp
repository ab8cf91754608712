// Call forms of `parallel_reduce_chunked`: results, reducers, `init`, `join` and `final`.
#include "loops/call_forms/form_table.hpp"
#include "loops/call_forms/reducers.hpp"

namespace millrace::test::forms {
namespace {

struct Marked {};

/// The body also holds a managed View.
template <class Runner>
void sum_without_label(Runner& runner) {
  const auto a = runner.in(shape(runner.size()));
  const auto weights = runner.device_view(7);
  Number total = -1;
  runner.parallel_reduce(
      a.size(), KOKKOS_LAMBDA(std::size_t i, Number& sum) { sum += a(i) * weights(i % 7); }, total);
  runner.note(total);
}

template <class Runner>
void custom_reducer(Runner& runner) {
  const auto a = runner.in(shape(runner.size()));
  Number result = -1;
  const ModularProduct product{&result, 1'000'003};
  // A body that points at the stack may run in place, so its copy of the reducer has no result.
  const ModularProduct joiner{nullptr, 1'000'003};
  runner.parallel_reduce(
      runner.size(), KOKKOS_LAMBDA(int i, Number& value) { joiner.join(value, a(i) + 51); },
      product);
  Kokkos::fence();
  runner.note(result);
}

/// No two values are equal, so the location of an extreme is unique. Kokkos calls no `final` when
/// there are several results.
template <class Runner>
void several_results(Runner& runner) {
  using Where = Kokkos::MaxLoc<Number, int>;
  const int n = runner.size();
  const auto a = runner.in(shape(n));
  int positive = -1;
  Where::value_type largest{};
  Number residue = -1;
  const ModularProduct product{&residue, 1'000'003};
  const ModularProduct joiner{nullptr, 1'000'003};
  Number total = -1;
  runner.parallel_reduce(
      "several", Kokkos::RangePolicy<>(0, n),
      KOKKOS_LAMBDA(int i, int& count, Where::value_type& most, Number& factors, Number& sum) {
        const Number value = (a(i) * n) + ((i + (n / 2)) % n);
        count += value > 0 ? 1 : 0;
        if (value > most.val) most = {value, i};
        joiner.join(factors, a(i) + 51);
        sum += value;
      },
      positive, Where(largest), product, PlainOnHost<0>(&total));
  Kokkos::fence();
  for (const Number result : Numbers{positive, largest.val, largest.loc, residue, total})
    runner.note(result);
}

/// The body also writes an array. The minimum is far from zero, which a sum would start from.
template <class Runner>
void reducer_into_a_device_view(Runner& runner) {
  using Policy = Kokkos::MDRangePolicy<Kokkos::Rank<2>>;
  const int n = runner.size();
  const auto u = runner.in(shape(n + 1, 130), {.halo = Halo(1, 0)});
  const auto v = runner.out(shape(n + 1, 130));
  const Kokkos::View<Number, Space> result(runner.device_view(1).data());
  runner.parallel_reduce(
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

/// This loop has a work tag, so it must not use the functor's untagged reduction methods.
template <class Runner>
struct CountedMaximum {
  using value_type = Largest;
  In<Runner> a;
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

template <class Runner>
void tagged_init_join_and_final(Runner& runner) {
  using Policy =
      Kokkos::RangePolicy<Marked, Kokkos::IndexType<unsigned>, Kokkos::LaunchBounds<128, 1>>;
  const int n = runner.size();
  Largest result{};
  runner.parallel_reduce("counted", Policy(3, n + 3),
                         CountedMaximum<Runner>{runner.in(shape(n + 5))}, result);
  runner.note(result.value);
  runner.note(result.count);
}

template <class Runner>
struct AddedByFinal {
  In<Runner> a;
  Plain<0> in_a_view;
  InOut<Runner, 0> in_a_window;

  KOKKOS_FUNCTION void operator()(int i, Number& sum) const { sum += a(i) * i; }
  KOKKOS_FUNCTION void final(Number& sum) const {
    in_a_view() += sum + 1;
    in_a_window() += sum + 1;
  }
};

template <class Runner>
void final_without_a_result(Runner& runner) {
  const int n = runner.size();
  runner.parallel_reduce(
      n, AddedByFinal<Runner>{runner.in(shape(n)), Plain<0>(runner.device_view(1).data()),
                              runner.in_out(shape())});
}

constexpr int column_count = 5;

template <class Runner>
struct ColumnMaxima {
  using value_type = Number[];  // NOLINT(*-avoid-c-arrays)
  In<Runner, 2> a;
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
template <class Runner>
void array_results(Runner& runner) {
  const int n = runner.size();
  const ColumnMaxima<Runner> body{runner.in(shape(n, column_count))};

  Number in_array[column_count] = {};  // NOLINT(*-avoid-c-arrays)
  runner.parallel_reduce("array", n, body, in_array);
  for (const Number result : in_array) runner.note(result);

  Numbers behind_pointer(column_count + 1, -1);
  if (runner.is_oracle()) {
    std::copy_n(in_array, column_count, behind_pointer.begin());
  } else {
    runner.reduce_chunked("pointer", n, body, behind_pointer.data());
  }
  for (const Number result : behind_pointer) runner.note(result);

  Numbers in_view(column_count + 1, -1);
  runner.parallel_reduce("host View", n, body, PlainOnHost<1>(in_view.data(), column_count));
  Kokkos::fence();
  for (const Number result : in_view) runner.note(result);

  runner.parallel_reduce("device View", n, body, runner.device_view(column_count));
}

/// On CUDA, Kokkos sizes its shared memory by the functor's value, and not by the reducer's.
template <class Runner>
struct SetBits {
  using value_type = Bitmaps::value_type;
  In<Runner, 2> a;
  int value_count = column_count;

  KOKKOS_FUNCTION void operator()(const Team& team, Number* bits) const {
    const int i = team.league_rank();
    for (int j = team.team_rank(); j < a.extent_int(1); j += team.team_size()) {
      if (a(i, j) == 50) bits[j % value_count] |= Number{1} << (i / 8);
    }
  }
};

template <class Runner>
void teams_with_an_array_valued_reducer(Runner& runner) {
  const int n = runner.size();
  runner.parallel_reduce(Kokkos::TeamPolicy<>(n, team_threads),
                         SetBits<Runner>{runner.in(shape(n, 64))},
                         Bitmaps{Plain<1>(runner.device_view(column_count).data(), column_count)});
}

template <class Runner>
struct RowProducts {
  static constexpr int width = 64;
  In<Runner, 2> a;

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

template <class Runner>
void teams_with_scratch_and_final(Runner& runner) {
  const int n = runner.size();
  Number total = -1;
  runner.parallel_reduce("teams", Kokkos::TeamPolicy<Marked>(n, Kokkos::AUTO),
                         RowProducts<Runner>{runner.in(shape(n, RowProducts<Runner>::width))},
                         total);
  runner.note(total);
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
