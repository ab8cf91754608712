/// \file
/// The joins, values and totals of `parallel_scan`.

#include "forms/table.hpp"

namespace millrace::test::forms {
namespace {

struct Running {};

/// Only its body's signature tells the type of the value. It holds a managed View too.
template <class Way>
void exclusive_without_label_or_total(Way& way) {
  const int n = way.size();
  const auto a = way.in(shape(n));
  const auto b = way.out(shape(n));
  const auto weights = way.device_view(7);
  way.parallel_scan(
      n, KOKKOS_LAMBDA(int i, Number& sum, bool final) {
        if (final) b(i) = sum;
        sum += a(i) * weights(i % 7);
      });
}

/// It overwrites what it reads, and starts at an offset.
template <class Way>
void inclusive_with_a_total(Way& way) {
  using Policy = Kokkos::RangePolicy<Kokkos::IndexType<int>, Kokkos::LaunchBounds<128, 1>>;
  const int n = way.size();
  const auto a = way.in_out(shape(n + 9));
  Number total = -1;
  way.parallel_scan(
      "inclusive", Policy(5, n + 5),
      KOKKOS_LAMBDA(int i, Number& sum, bool final) {
        sum += a(i);
        if (final) a(i) = sum;
      },
      total);
  way.note(total);
}

template <class Way>
struct RunningMaximum {
  In<Way> a;
  Out<Way> b;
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

template <class Way>
void tagged_with_totals_in_views(Way& way) {
  const int n = way.size();
  const Kokkos::RangePolicy<Running> range(0, n);
  const RunningMaximum<Way> body{way.in(shape(n)), way.out(shape(n))};

  const Plain<0> on_device(way.device_view(1).data());
  way.parallel_scan("device View", range, body, on_device);

  Number total = -1;
  const PlainOnHost<0> on_the_host(&total);
  way.parallel_scan(range, body, on_the_host);
  Kokkos::fence();
  way.note(total);
}

/// x -> scale * x + shift, modulo a prime.
struct Affine {
  Number scale;
  Number shift;
};

/// Solves a linear recurrence by composing its steps.
template <class Way>
struct Recurrence {
  static constexpr Number prime = 1'000'003;
  InOut<Way> x;

  KOKKOS_FUNCTION void operator()(int i, Affine& steps, bool final) const {
    join(steps, {x(i) + 51, i});
    if (final) x(i) = steps.shift;
  }
  KOKKOS_FUNCTION static void init(Affine& steps) { steps = {1, 0}; }
  KOKKOS_FUNCTION static void join(Affine& first, const Affine& then) {
    first = {first.scale * then.scale % prime, ((first.shift * then.scale) + then.shift) % prime};
  }
};

template <class Way>
void join_that_does_not_commute(Way& way) {
  Affine total{};
  way.parallel_scan("recurrence", way.size(), Recurrence<Way>{way.in_out(shape(way.size()))},
                    total);
  way.note(total.scale);
  way.note(total.shift);
}

template <class Way>
struct ColumnPrefixes {
  using value_type = Number[];  // NOLINT(*-avoid-c-arrays)
  InOut<Way, 2> a;
  int value_count = a.extent_int(1);

  KOKKOS_FUNCTION void operator()(int i, Number* sums, bool final) const {
    for (int j = 0; j < value_count; ++j) {
      sums[j] += a(i, j);
      if (final) a(i, j) = sums[j];
    }
  }
};

template <class Way>
void array_valued_scan(Way& way) {
  way.parallel_scan("columns", way.size(), ColumnPrefixes<Way>{way.in_out(shape(way.size(), 3))});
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
