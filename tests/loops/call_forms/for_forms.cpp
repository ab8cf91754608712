// Call forms of `parallel_for_chunked`: each kind of range and policy.
#include "loops/call_forms/form_table.hpp"

namespace millrace::test::forms {
namespace {

using Kokkos::Iterate;

struct Chosen {};

/// The body also holds a managed View, and leaves some of its output unwritten.
template <class Runner>
void count_without_label(Runner& runner) {
  const int n = runner.size();
  const auto a = runner.in(shape(n));
  const auto b = runner.out(shape(n));
  const auto weights = runner.device_view(7);
  runner.parallel_for(
      n, KOKKOS_LAMBDA(int i) {
        if (i % 5 != 3) b[i] = (a[i] * weights(i % 7)) + a.extent_int(0) - i;
      });
}

template <class Runner>
struct Shifted {
  static constexpr int shift = 100;
  InOut<Runner> a;

  KOKKOS_FUNCTION void operator()(int i) const { a(i + shift) = 0; }
  template <class I>
  KOKKOS_FUNCTION void operator()(const Chosen& /*tag*/, I i) const {
    a(i + shift) += i * static_cast<Number>(sizeof(I));
  }
};

/// The range starts below zero, and the body can tell the type of its index.
template <class Runner>
void range_with_every_trait(Runner& runner) {
  using Policy =
      Kokkos::RangePolicy<Space, Chosen, Kokkos::IndexType<int>, Kokkos::LaunchBounds<128, 1>,
                          Kokkos::Schedule<Kokkos::Dynamic>>;
  constexpr int shift = Shifted<Runner>::shift;
  const int n = runner.size();
  const auto a = runner.in_out(shape(n + 9), {.dims = {follow(0, {.offset = shift})}});
  runner.parallel_for("traits", Policy(Space{}, 4 - shift, n + 4 - shift, Kokkos::ChunkSize(64)),
                      Shifted<Runner>{a});
}

/// The tiles divide neither the range nor a chunk, and the arrays differ in layout.
template <class Runner>
void rank_2_stencil(Runner& runner) {
  using Policy = Kokkos::MDRangePolicy<Kokkos::Rank<2, Iterate::Left, Iterate::Right>>;
  const int n = runner.size();
  const auto u = runner.in(shape<Kokkos::LayoutLeft>(n + 2, 132), {.halo = 1});
  const auto v = runner.out(shape(n + 2, 132));
  runner.parallel_for(
      "stencil", Policy({1, 1}, {n + 1, 131}, {4, 8}), KOKKOS_LAMBDA(int i, int j) {
        v(i, j) = u(i - 1, j) + (2 * u(i + 1, j)) + (3 * u(i, j - 1)) + (4 * u(i, j + 1));
      });
}

/// Shows an iteration that is left out, runs twice, or gets its indices in another order.
template <class Array>
struct Stamp {
  Array a;

  template <std::integral... I>
  KOKKOS_FUNCTION void operator()(I... index) const {
    Number code = 1;
    ((code = (64 * code) + index), ...);
    a(index...) += code;
  }
  KOKKOS_FUNCTION void operator()(Chosen /*tag*/, int i, int j, int k) const { (*this)(i, j, k); }
};

template <class Runner, class Policy, class Array>
void stamp(Runner& runner, const Policy& policy, const Array& a) {
  runner.parallel_for(policy, Stamp<Array>{a});
}

template <class Runner>
void rank_3_with_every_trait(Runner& runner) {
  using Policy = Kokkos::MDRangePolicy<Kokkos::Rank<3, Iterate::Right, Iterate::Left>, Chosen,
                                       Kokkos::IndexType<int>, Kokkos::LaunchBounds<128, 1>>;
  const int n = runner.size();
  stamp(runner, Policy({0, 2, 1}, {n, 27, 29}, {2, 4, 8}), runner.in_out(shape(n, 28, 29)));
}

template <class Runner>
void rank_4_with_default_tiles(Runner& runner) {
  using Policy = Kokkos::MDRangePolicy<Kokkos::Rank<4>>;
  const int n = runner.size();
  stamp(runner, Policy({1, 0, 0, 0}, {n, 9, 8, 10}), runner.in_out(shape(n, 9, 8, 10)));
}

template <class Runner>
void rank_5_from_the_left(Runner& runner) {
  using Policy = Kokkos::MDRangePolicy<Kokkos::Rank<5, Iterate::Left, Iterate::Left>>;
  const int n = runner.size();
  stamp(runner, Policy({0, 1, 0, 0, 2}, {7, 5, 4, 5, n}, {4, 2, 2, 1, 3}),
        runner.in_out(shape<Kokkos::LayoutLeft>(7, 5, 4, 5, n)));
}

template <class Runner>
void rank_6_from_the_right(Runner& runner) {
  using Policy = Kokkos::MDRangePolicy<Kokkos::Rank<6, Iterate::Right, Iterate::Right>>;
  const int n = runner.size();
  stamp(runner, Policy({0, 0, 0, 1, 0, 0}, {n, 4, 3, 4, 3, 5}, {3, 2, 1, 2, 2, 4}),
        runner.in_out(shape(n, 4, 3, 4, 3, 5)));
}

constexpr int team_width = 64;
constexpr int team_row_bytes = team_width * sizeof(Number);

/// Each team takes its row through scratch of both levels.
template <class Runner>
void teams_with_scratch_from_the_policy(Runner& runner) {
  const int n = runner.size();
  const auto a = runner.in(shape(n, team_width));
  const auto b = runner.out(shape(n, 8));
  Kokkos::TeamPolicy<> policy(n, Kokkos::AUTO, 4);
  policy.set_scratch_size(0, Kokkos::PerTeam(team_row_bytes));
  policy.set_scratch_size(1, Kokkos::PerTeam(team_row_bytes));
  runner.parallel_for(
      "teams", policy, KOKKOS_LAMBDA(const Team& team) {
        const int i = team.league_rank();
        auto* const near = static_cast<Number*>(team.team_scratch(0).get_shmem(+team_row_bytes));
        auto* const far = static_cast<Number*>(team.team_scratch(1).get_shmem(+team_row_bytes));
        Kokkos::parallel_for(Kokkos::TeamVectorRange(team, +team_width), [&](int j) {
          near[j] = a(i, j);
          far[team_width - 1 - j] = a(i, j) + team.league_size();
        });
        team.team_barrier();
        Kokkos::parallel_for(Kokkos::TeamThreadRange(team, 8), [&](int part) {
          Number dot = 0;
          Kokkos::parallel_reduce(
              Kokkos::ThreadVectorRange(team, 8 * part, 8 * (part + 1)),
              [&](int j, Number& sum) { sum += near[j] * far[j]; }, dot);
          Kokkos::single(Kokkos::PerThread(team), [&] { b(i, part) = dot + i; });
        });
      });
}

template <class Runner>
struct ReversedPrefixes {
  InOut<Runner, 2> a;

  [[nodiscard]] static std::size_t team_shmem_size(int /*team_size*/) { return team_row_bytes; }

  KOKKOS_FUNCTION void operator()(Chosen /*tag*/, const Team& team) const {
    const int i = team.league_rank();
    auto* const sums = static_cast<Number*>(team.team_shmem().get_shmem(+team_row_bytes));
    const auto row = Kokkos::TeamThreadRange(team, +team_width);
    Kokkos::parallel_scan(row, [&](int j, Number& sum, bool final) {
      sum += a(i, j);
      if (final) sums[j] = sum;
    });
    team.team_barrier();
    Kokkos::parallel_for(row, [&](int j) { a(i, j) = sums[team_width - 1 - j]; });
  }
};

template <class Runner>
void teams_with_scratch_from_the_functor(Runner& runner) {
  using Policy = Kokkos::TeamPolicy<Chosen, Kokkos::LaunchBounds<128, 1>>;
  const int n = runner.size();
  runner.parallel_for(Policy(n, team_threads),
                      ReversedPrefixes<Runner>{runner.in_out(shape(n, team_width))});
}

}  // namespace

std::vector<Form> for_forms() {
  return {
      {MILLRACE_FORM(count_without_label)},
      {MILLRACE_FORM(count_without_label), empty_range},
      {MILLRACE_FORM(range_with_every_trait)},
      {MILLRACE_FORM(range_with_every_trait), empty_range},
      {MILLRACE_FORM(rank_2_stencil), {150, 21}},
      {MILLRACE_FORM(rank_2_stencil), empty_range},
      {MILLRACE_FORM(rank_3_with_every_trait), {31, 5}},
      {MILLRACE_FORM(rank_4_with_default_tiles), {31, 3}},
      {MILLRACE_FORM(rank_5_from_the_left), {31, 1}},
      {MILLRACE_FORM(rank_6_from_the_right), {31, 1}},
      {MILLRACE_FORM(teams_with_scratch_from_the_policy), {401, 50}},
      {MILLRACE_FORM(teams_with_scratch_from_the_policy), empty_range},
      {MILLRACE_FORM(teams_with_scratch_from_the_functor), {401, 50}},
  };
}

}  // namespace millrace::test::forms
