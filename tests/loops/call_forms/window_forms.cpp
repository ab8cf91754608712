// Call forms for what bodies do with windows, and for each way to declare their accesses.
#include "loops/call_forms/form_table.hpp"

namespace millrace::test::forms {
namespace {

using Grid = Kokkos::MDRangePolicy<Kokkos::Rank<2>>;

template <class Runner>
void atomic_scatter_and_histogram(Runner& runner) {
  const int n = runner.size();
  const auto a = runner.in(shape(n));
  const auto near = runner.in_out(shape(n + 4), {.halo = Halo(0, 4)});
  const auto bins = runner.in_out(shape(101), {.dims = {whole()}});
  runner.parallel_for(
      "atomics", n, KOKKOS_LAMBDA(int i) {
        Kokkos::atomic_add(&near(i + ((a(i) + 50) % 5)), i);
        Kokkos::atomic_inc(&bins[a(i) + 50]);
      });
}

template <class Vector>
KOKKOS_FUNCTION Number weighted_sum(const Vector& vector) {
  Number sum = 0;
  for (int j = 0; j < vector.extent_int(0); ++j) sum += vector(j) * (j + 1);
  return sum;
}

template <class Runner>
KOKKOS_FUNCTION Number corner(const In<Runner, 3, Kokkos::LayoutLeft>& block, int i) {
  return block(i, block.extent(1) - 1, block.extent(2) - 1) + static_cast<Number>(block.size());
}

/// One slice runs across the split dimension, and one is written.
template <class Runner>
void slices_and_helpers(Runner& runner) {
  const int n = runner.size();
  const auto a = runner.in(shape<Kokkos::LayoutLeft>(n + 2, 3, 6), {.halo = Halo(0, 2)});
  const auto b = runner.in_out(shape(n, 5));
  runner.parallel_for(
      "slices", n, KOKKOS_LAMBDA(int i) {
        const auto block = millrace::subview(a, i, Kokkos::ALL, Kokkos::pair(2, 5));
        const auto result = millrace::subview(b, i, Kokkos::pair(1, 4));
        result(0) += weighted_sum(millrace::subview(block, 1, Kokkos::ALL));
        result(1) = weighted_sum(millrace::subview(a, Kokkos::pair(i, i + 3), 2, 4));
        result(2) = corner<Runner>(a, i);
      });
}

template <class Runner>
void swap_between_steps(Runner& runner) {
  const int n = runner.size();
  auto now = runner.in(shape(n + 2), {.halo = 1});
  auto next = runner.out(shape(n + 2));
  for (int step = 0; step < 3; ++step) {
    runner.parallel_for(
        "step", Kokkos::RangePolicy<>(1, n + 1),
        KOKKOS_LAMBDA(int i) { next(i) = now(i - 1) - now(i) + (2 * now(i + 1)); });
    using std::swap;
    swap(now, next);
  }
}

/// The windows have no halo of their own, and each loop leaves one of them out.
template <class Runner>
struct Fluid {
  InOut<Runner> density;
  InOut<Runner> pressure;
  InOut<Runner> energy;
  Number gamma = 3;

  [[nodiscard]] KOKKOS_FUNCTION Number gradient(int i) const { return density(i + 1) - density(i); }

  void compress(Runner& runner) const {
    const auto body = KOKKOS_CLASS_LAMBDA(int i) {
      if (i % 7 != 0) pressure(i) = gamma * gradient(i);
    };
    if constexpr (Runner::has_windows) {
      const Only used = only(window(to(density), {.halo = Halo(0, 1)}), from(pressure).no_init());
      runner.parallel_for("compress", runner.size(), used, body);
    } else {
      runner.parallel_for("compress", runner.size(), body);
    }
  }

  Number heat(Runner& runner) const {
    const auto body = KOKKOS_CLASS_LAMBDA(int i, Number& sum) { sum += energy(i) += pressure(i); };
    Number total = 0;
    if constexpr (Runner::has_windows) {
      runner.parallel_reduce(runner.size(), only(to(pressure), energy), body, total);
    } else {
      runner.parallel_reduce(runner.size(), body, total);
    }
    return total;
  }
};

template <class Runner>
void class_members_with_only(Runner& runner) {
  const auto cells = shape(runner.size() + 1);
  const Fluid<Runner> fluid{runner.in_out(cells), runner.in_out(cells), runner.in_out(cells)};
  fluid.compress(runner);
  runner.note(fluid.heat(runner));
}

template <class Runner>
void window_in_place_of_a_view_type(Runner& runner) {
  using Field = std::conditional_t<Runner::has_windows, Window<Number, 2>, Kokkos::View<Number**>>;
  const int n = runner.size();
  const Field field("field", n, 130);
  runner.parallel_for(
      "fill", n, KOKKOS_LAMBDA(int i) {
        for (int j = 1; j < field.extent_int(1); ++j) field(i, j) += field(i, j - 1) + i + j;
      });
  const auto note_all = [&](const auto& on_the_host) {
    for (int k = 0; k < n * 130; ++k) runner.note(on_the_host(k / 130, k % 130));
  };
  if constexpr (Runner::has_windows) {
    note_all(field);
    note_all(field.host());
  } else {
    const auto mirror = Kokkos::create_mirror_view_and_copy(Kokkos::HostSpace{}, field);
    note_all(mirror);
    note_all(mirror);
  }
}

/// Runs of empty rows come first, last and between. A long row takes a quarter of the limit.
Numbers row_offsets(int rows) {
  Numbers offsets{0};
  for (int i = 0; i < rows; ++i) {
    const bool is_empty = i % 2000 < 300 || i >= rows - 300;
    const int length = i % 1000 == 500 ? 1024 : i % 17;
    offsets.push_back(offsets.back() + (is_empty ? 0 : length));
  }
  return offsets;
}

/// The matrix has about nine times the bytes of the limit.
template <class Runner>
void sparse_product(Runner& runner) {
  const int n = runner.size();
  const Numbers offsets = row_offsets(n);
  const auto rows = runner.in(offsets, {.halo = Halo(0, 1)});
  const auto column = runner.in(shape(offsets.back()), {.dims = {crs_rows(offsets)}});
  const auto value = runner.in(shape(offsets.back()), {.dims = {crs_rows(offsets)}});
  const auto x = runner.in(shape(101), {.dims = {whole()}});
  const auto y = runner.out(shape(n));
  runner.parallel_for(
      "product", n, KOKKOS_LAMBDA(int i) {
        Number sum = 0;
        for (Index k = rows(i); k < rows(i + 1); ++k) sum += value(k) * x(column(k) + 50);
        y(i) = sum;
      });
}

template <class Runner>
void transposed_access(Runner& runner) {
  const int n = runner.size();
  const auto a = runner.in(shape(130, n), {.dims = transposed()});
  const auto b = runner.out(shape(n, 130));
  runner.parallel_for(
      "transpose", Grid({0, 0}, {n, 130}), KOKKOS_LAMBDA(int i, int j) { b(i, j) = a(j, i); });
}

/// Chunks end in the middle of rows.
template <class Runner>
void flat_index_into_rows(Runner& runner) {
  const int n = runner.size();
  const int width = 113;
  const auto a = runner.in(shape<Kokkos::LayoutLeft>((n / width) + 2, width),
                           {.halo = Halo(0, 1), .dims = flat_index(width)});
  const auto b = runner.out(shape((n / width) + 1, width), {.dims = flat_index(width)});
  runner.parallel_for(
      "flat", n, KOKKOS_LAMBDA(int k) {
        const int i = k / width;
        const int j = k % width;
        b(i, j) = a(i + 1, j) - a(i, width - 1 - j);
      });
}

KOKKOS_FUNCTION Index curved(Index i) { return i + (i * i / 20'000); }

/// The loop reads forwards and writes backwards, both at a pace that changes.
template <class Runner>
void range_functions(Runner& runner) {
  const int n = runner.size();
  const Index last = curved(n);
  const auto forwards = [](Index begin, Index end) {
    return std::pair(curved(begin), curved(end));
  };
  const auto backwards = [last](Index begin, Index end) {
    return std::pair(last + 1 - curved(end), last + 1 - curved(begin));
  };
  const auto a = runner.in(shape(last), {.dims = {follow(0, forwards)}});
  const auto b = runner.out(shape(last + 1), {.dims = {follow(0, backwards)}});
  runner.parallel_for(
      "curved", n, KOKKOS_LAMBDA(int i) { b(last - curved(i)) = a(curved(i + 1) - 1); });
}

template <class Runner>
void halo_that_wraps(Runner& runner) {
  const int n = runner.size();
  const int m = 130;
  const auto a = runner.in(shape(n, m), {.halo = {wrap(2, 1), wrap(1)}});
  const auto b = runner.in_out(shape(n, m), {.halo = {wrap(0, 1), 0}});
  runner.parallel_for(
      "periodic", Grid({0, 0}, {n, m}), KOKKOS_LAMBDA(int i, int j) {
        const Number flux = a((i + n - 2) % n, (j + 1) % m) * a((i + 1) % n, (j + m - 1) % m);
        Kokkos::atomic_add(&b((i + 1) % n, j), flux);
        Kokkos::atomic_sub(&b(i, j), flux);
      });
}

template <class Runner>
void ends_of_rows(Runner& runner) {
  const int n = runner.size();
  const auto a = runner.in_out(shape(n, 12), {.dims = {follow(0), ends(2)}});
  runner.parallel_for(
      "border", n, KOKKOS_LAMBDA(int i) {
        a(i, 0) = a(i, 10);
        a(i, 11) += a(i, 1);
      });
}

}  // namespace

std::vector<Form> window_forms() {
  return {
      {MILLRACE_FORM(atomic_scatter_and_histogram)},
      {MILLRACE_FORM(slices_and_helpers), {1001, 125}},
      {MILLRACE_FORM(swap_between_steps)},
      {MILLRACE_FORM(class_members_with_only)},
      {MILLRACE_FORM(window_in_place_of_a_view_type), {150, 21}, /*owns_arrays=*/true},
      {MILLRACE_FORM(sparse_product), {5001, 125}},
      {MILLRACE_FORM(transposed_access), {150, 21}},
      {MILLRACE_FORM(flat_index_into_rows)},
      {MILLRACE_FORM(range_functions)},
      {MILLRACE_FORM(halo_that_wraps), {150, 21}},
      {MILLRACE_FORM(ends_of_rows), {5001, 625}},
  };
}

}  // namespace millrace::test::forms
