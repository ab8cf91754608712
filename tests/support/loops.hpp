// Executors, a fixture and a simple loop body that the tests of loops share.
#pragma once

#include <boost/test/unit_test.hpp>
#include <millrace/millrace.hpp>
#include <numeric>
#include <string>
#include <vector>

#include "support/fault_injecting_device.hpp"
#include "support/messages.hpp"

namespace millrace::test {

using Space = Kokkos::DefaultExecutionSpace;
inline constexpr bool on_host = detail::runs_on_host<Space>;

/// An executor that streams on any machine.
inline Executor staged(Index chunk = 0, std::size_t memory_limit = 0) {
  return Executor({.memory_limit = memory_limit, .chunk = chunk, .staging = Staging::always});
}

/// A fixture whose executors use a fault-injecting device.
struct OnFaultInjectingDevice {
  FaultInjectingDevice injector{detail::erase_space(Space{})};

  [[nodiscard]] Executor executor(Options options = {}) const {
    options.staging = Staging::always;
    Executor exec(std::move(options));
    injector.attach_to(exec.context());
    return exec;
  }
};

/// 0, 1, 2 and so on.
template <class T = double>
std::vector<T> ramp(Index n) {
  std::vector<T> values(n);
  std::iota(values.begin(), values.end(), T{0});
  return values;
}

/// The number of indices below `n` for which `right` does not hold.
template <class Predicate>
Index count_wrong(Index n, const Predicate& right) {
  Index count = 0;
  for (Index i = 0; i < n; ++i) count += right(i) ? 0 : 1;
  return count;
}

/// `out(i) = 2 * in(i + shift)`, the body that most tests need.
struct Twice {
  Window<const double, 1> in;
  Window<WriteOnly<double>, 1> out;
  Index shift = 0;

  KOKKOS_FUNCTION void operator()(Index i) const { out(i) = 2 * in(i + shift); }
};

inline Twice twice(const std::vector<double>& in, std::vector<double>& out) {
  return {window(to(in), {.label = "in"}), window(from(out), {.label = "out"})};
}

inline bool is_twice(const std::vector<double>& in, const std::vector<double>& out) {
  return count_wrong(std::ssize(in), [&](Index i) { return out[i] == 2 * in[i]; }) == 0;
}

}  // namespace millrace::test
