// Call forms of `parallel_scan_chunked`: joins, value types and totals.
#include "loops/call_forms/form_table.hpp"

namespace millrace::test::forms {
namespace {

struct Running {};

/// Only the body's signature gives the type of the value. The body also holds a managed View.
template <class Runner>
void exclusive_without_label_or_total(Runner& runner) {
  const int n = runner.size();
  const auto a = runner.in(shape(n));
  const auto b = runner.out(shape(n));
  const auto weights = runner.device_view(7);
  runner.parallel_scan(
      n, KOKKOS_LAMBDA(int i, Number& sum, bool final) {
        if (final) b(i) = sum;
        sum += a(i) * weights(i % 7);
      });
}

/// The scan overwrites what it reads, and starts at an offset.
template <class Runner>
void inclusive_with_a_total(Runner& runner) {
  using Policy = Kokkos::RangePolicy<Kokkos::IndexType<int>, Kokkos::LaunchBounds<128, 1>>;
  const int n = runner.size();
  const auto a = runner.in_out(shape(n + 9));
  Number total = -1;
  runner.parallel_scan(
      "inclusive", Policy(5, n + 5),
      KOKKOS_LAMBDA(int i, Number& sum, bool final) {
        sum += a(i);
        if (final) a(i) = sum;
      },
      total);
  runner.note(total);
}

template <class Runner>
struct RunningMaximum {
  In<Runner> a;
  Out<Runner> b;
  Number identity = tagged_identity();

  KOKKOS_FUNCTION void operator()(Running tag, int i, Number& most, bool final) const {
    if (final) b(i) = most;
    join(tag, most, identity + (a(i) * i));
  }
  KOKKOS_FUNCTION void init(Running /*tag*/, Number& most) const { most = identity; }
  KOKKOS_FUNCTION static void join(Running /*tag*/, Number& into, const Number& most) {
    into = Kokkos::max(into, most);
  }
};

template <class Runner>
void tagged_with_totals_in_views(Runner& runner) {
  const int n = runner.size();
  const Kokkos::RangePolicy<Running> range(0, n);
  const RunningMaximum<Runner> body{runner.in(shape(n)), runner.out(shape(n))};

  const Plain<0> on_device(runner.device_view(1).data());
  runner.parallel_scan("device View", range, body, on_device);

  Number total = -1;
  const PlainOnHost<0> on_the_host(&total);
  runner.parallel_scan(range, body, on_the_host);
  Kokkos::fence();
  runner.note(total);
}

/// x -> scale * x + shift, modulo a prime.
struct Affine {
  Number scale;
  Number shift;
};

/// Solves a linear recurrence by composing its steps.
template <class Runner>
struct Recurrence {
  static constexpr Number prime = 1'000'003;
  InOut<Runner> x;

  KOKKOS_FUNCTION void operator()(int i, Affine& steps, bool final) const {
    join(steps, {x(i) + 51, i});
    if (final) x(i) = steps.shift;
  }
  KOKKOS_FUNCTION static void init(Affine& steps) { steps = {1, 0}; }
  KOKKOS_FUNCTION static void join(Affine& first, const Affine& then) {
    first = {first.scale * then.scale % prime, ((first.shift * then.scale) + then.shift) % prime};
  }
};

template <class Runner>
void join_that_does_not_commute(Runner& runner) {
  Affine total{};
  runner.parallel_scan("recurrence", runner.size(),
                       Recurrence<Runner>{runner.in_out(shape(runner.size()))}, total);
  runner.note(total.scale);
  runner.note(total.shift);
}

template <class Runner>
struct ColumnPrefixes {
  using value_type = Number[];  // NOLINT(*-avoid-c-arrays)
  InOut<Runner, 2> a;
  int value_count = a.extent_int(1);

  KOKKOS_FUNCTION void operator()(int i, Number* sums, bool final) const {
    for (int j = 0; j < value_count; ++j) {
      sums[j] += a(i, j);
      if (final) a(i, j) = sums[j];
    }
  }
};

template <class Runner>
void array_valued_scan(Runner& runner) {
  runner.parallel_scan("columns", runner.size(),
                       ColumnPrefixes<Runner>{runner.in_out(shape(runner.size(), 3))});
}

}  // namespace

std::vector<Form> scan_forms() {
  std::vector<Form> rows{
      {MILLRACE_FORM(exclusive_without_label_or_total)},
      {MILLRACE_FORM(exclusive_without_label_or_total), empty_range},
      {MILLRACE_FORM(inclusive_with_a_total)},
      {MILLRACE_FORM(inclusive_with_a_total), empty_range},
      {MILLRACE_FORM(tagged_with_totals_in_views)},
      {MILLRACE_FORM(tagged_with_totals_in_views), empty_range},
      {MILLRACE_FORM(array_valued_scan), {8001, 1000}},
  };
  // On CUDA, Kokkos joins the values of a scan out of order, so there is no oracle.
  if (detail::runs_on_host<Space>) rows.push_back({MILLRACE_FORM(join_that_does_not_commute)});
  return rows;
}

}  // namespace millrace::test::forms
