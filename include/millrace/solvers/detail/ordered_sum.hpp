#pragma once

/// \file
/// A parallel sum whose rounding does not depend on the number of threads.

#include <Kokkos_Core.hpp>
#include <algorithm>
#include <millrace/runtime/detail/erase_space.hpp>
#include <vector>

namespace millrace::detail {

template <class Space>
using IndexRange = Kokkos::RangePolicy<Space, Kokkos::IndexType<Index>>;

template <class Sum, class Term>
struct AddTerm {
  Term term;
  KOKKOS_FUNCTION void operator()(Index i, Sum& sum) const { sum += term(i); }
};

/// Returns the sum of `term(0)` to `term(count - 1)`, and calls each term once. On a host, each
/// thread sums whole batches of `batch` terms, and the batches are then added in order.
template <class Sum = double, class Space, class Term>
Sum ordered_sum(const Space& space, Index count, const Term& term, Index batch = 4096) {
  Sum total{};
  if constexpr (runs_on_host<Space>) {
    std::vector<Sum> sums((count + batch - 1) / batch);
    const auto add_batch = [&](Index number) {
      Sum sum{};
      const Index end = std::min(count, (number + 1) * batch);
      for (Index i = number * batch; i < end; ++i) sum += term(i);
      sums[number] = sum;
    };
    if (sums.size() == 1) {
      add_batch(0);
    } else {
      Kokkos::parallel_for("millrace::sum", IndexRange<Space>(space, 0, std::ssize(sums)),
                           add_batch);
      space.fence("millrace::sum");
    }
    for (const Sum& sum : sums) total += sum;
  } else {
    Kokkos::parallel_reduce("millrace::sum", IndexRange<Space>(space, 0, count),
                            AddTerm<Sum, Term>{term}, total);
  }
  return total;
}

}  // namespace millrace::detail
