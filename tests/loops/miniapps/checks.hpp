// Compares a mini-app's time step with its plain Kokkos version, and its transfers with a budget.
#pragma once

#include <algorithm>
#include <cmath>
#include <span>
#include <string>
#include <vector>

#include "support/loops.hpp"

namespace millrace::test::stepping {

/// The elements of an array, in the order of the default layout.
template <class Data, class... Properties>
std::vector<double> values_of(const Kokkos::View<Data, Properties...>& view) {
  std::vector<double> values(view.size());
  Kokkos::deep_copy(Kokkos::View<double*, Kokkos::HostSpace>(values.data(), values.size()),
                    Kokkos::View<double*>(view.data(), view.size()));
  return values;
}
template <int Rank>
std::vector<double> values_of(const Window<double, Rank>& array) {
  const double* const first = array.host().data();
  return {first, first + array.size()};
}

/// The number of elements that differ by more than `tolerance` times the largest.
inline Index differences(const std::vector<double>& actual, const std::vector<double>& expected,
                         double tolerance) {
  BOOST_REQUIRE_EQUAL(actual.size(), expected.size());
  double largest = 0;
  for (const double value : expected) largest = std::max(largest, std::abs(value));
  return count_wrong(std::ssize(expected), [&](Index i) {
    return std::abs(actual[i] - expected[i]) <= tolerance * largest;
  });
}

/// A number of doubles.
struct Allowance {
  Index least = 0;
  Index most = 0;
};

/// What one array may move in a step.
struct Budget {
  std::string label;
  Allowance up;
  Allowance down;
};

/// Checks the traffic of each array since `reset_report`, and that `exec` has moved nothing else.
inline void check_traffic(const Executor& exec, std::span<const Budget> budgets, Index steps) {
  const Index unit = steps * Index{sizeof(double)};
  const auto check = [&](const std::string& what, Index bytes, const Allowance& allowed) {
    BOOST_CHECK_MESSAGE(allowed.least * unit <= bytes && bytes <= allowed.most * unit,
                        what << ": " << bytes / steps << " bytes a step, for a budget of "
                             << allowed.least * 8 << " to " << allowed.most * 8);
  };
  const Report traffic = report(exec);
  Budget all;
  for (const Budget& budget : budgets) {
    check(budget.label + " up", traffic[budget.label].to_device.bytes, budget.up);
    check(budget.label + " down", traffic[budget.label].from_device.bytes, budget.down);
    all.up = {all.up.least + budget.up.least, all.up.most + budget.up.most};
    all.down = {all.down.least + budget.down.least, all.down.most + budget.down.most};
  }
  check("all up", exec.statistics().bytes_to_device, all.up);
  check("all down", exec.statistics().bytes_from_device, all.down);
}

/// An executor that streams within `limit`, with no traffic on record.
inline Executor streaming(std::size_t limit) {
  Executor exec = staged(0, limit);
  reset_report(exec);
  return exec;
}

}  // namespace millrace::test::stepping
