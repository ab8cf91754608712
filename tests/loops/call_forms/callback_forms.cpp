// Call forms of `call_chunked`: host callbacks that get each chunk's Views.
#include "loops/call_forms/form_table.hpp"

namespace millrace::test::forms {
namespace {

/// These two functors see Views that are indexed from zero, as a library's kernels would.
template <class Source, class Target>
struct Differences {
  Source a;
  Target b;
  Index a_origin;
  Index b_origin;

  KOKKOS_FUNCTION void operator()(Index i) const {
    b(i - b_origin) = a(i + 1 - a_origin) - (i * a(i - 2 - a_origin));
  }
};

template <class Target>
struct AddIndices {
  Target a;
  Index row_origin;
  Index column_origin;
  Index first_column;
  Index last_column;

  KOKKOS_FUNCTION void operator()(Index i) const {
    for (Index j = first_column; j <= last_column; ++j) {
      a.data()[i - row_origin + ((j - column_origin) * a.stride(1))] += (1000 * i) + j;
    }
  }
};

Kokkos::RangePolicy<> rows_of(const auto& chunk) {
  return {chunk.space(), chunk.begin(), chunk.end()};
}

template <class Runner>
void callback_with_a_halo(Runner& runner) {
  const int n = runner.size();
  const auto a = runner.in(shape(n + 3), {.halo = Halo(2, 1)});
  const auto b = runner.out(shape(n + 3));
  runner.call(Kokkos::RangePolicy<>(2, n + 2), {{}, {2}, {n + 2}}, [a, b](const auto& chunk) {
    const auto source = chunk.view(a);
    const auto target = chunk.template overwrite<Kokkos::LayoutRight>(b);
    using Kernel = Differences<decltype(source), decltype(target)>;
    Kokkos::parallel_for(rows_of(chunk), Kernel{source, target, chunk.origin(a), chunk.origin(b)});
  });
}

/// The callback uses a pointer and a leading dimension, as cuBLAS does.
template <class Runner>
void callback_on_blocks_of_a_matrix(Runner& runner) {
  const int n = runner.size();
  const auto a = runner.in_out(shape<Kokkos::LayoutLeft>(135, n + 2));
  const Kokkos::MDRangePolicy<Kokkos::Rank<2>> range({3, 1}, {133, n + 1});
  runner.call(range, {{}, {3, 1}, {133, n + 1}}, [a](const auto& chunk) {
    const auto block = chunk.template view<Kokkos::LayoutLeft>(a);
    Kokkos::parallel_for(rows_of(chunk),
                         AddIndices<decltype(block)>{block, chunk.origin(a, 0), chunk.origin(a, 1),
                                                     chunk.begin(1), chunk.end(1) - 1});
  });
}

}  // namespace

std::vector<Form> callback_forms() {
  return {
      {MILLRACE_FORM(callback_with_a_halo)},
      {MILLRACE_FORM(callback_with_a_halo), empty_range},
      {MILLRACE_FORM(callback_on_blocks_of_a_matrix), {150, 21}},
  };
}

}  // namespace millrace::test::forms
