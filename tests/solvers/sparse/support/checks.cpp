// Lists and names the options that the sparse tests loop over, and compares their results.
#include "solvers/sparse/support/checks.hpp"

#include <bit>
#include <cmath>
#include <sstream>

namespace millrace::sparse::test {
namespace {

template <class Enum>
const char* name_among(std::initializer_list<const char*> names, Enum value) {
  return *(names.begin() + static_cast<int>(value));
}

template <class Agrees>
Verdict compare(const Values& found, const Values& expected, const Agrees& agrees) {
  Verdict verdict(found.size() == expected.size());
  if (!verdict) return verdict;
  for (std::size_t i = 0; i < found.size(); ++i) {
    if (agrees(found[i], expected[i])) continue;
    verdict = false;
    verdict.message() << "\nrow " << i << " is " << found[i] << ", which is "
                      << found[i] - expected[i] << " above " << expected[i];
    break;
  }
  return verdict;
}

}  // namespace

std::vector<Relaxation> all_relaxations() {
  std::vector<Relaxation> all{jacobi,
                              {.method = Method::jacobi, .omega = 0.75},
                              {.method = Method::jacobi, .omega = 1.125, .l1 = true}};
  for (const Sweep sweep : {Sweep::forward, Sweep::backward, Sweep::symmetric}) {
    for (const Order order : {Order::natural, Order::multicolour}) {
      all.push_back({.sweep = sweep, .order = order});
      all.push_back({.method = Method::sor, .omega = 1.125, .sweep = sweep, .order = order});
    }
  }
  return all;
}

std::vector<Relaxation> some_relaxations() {
  return {jacobi,
          gauss_seidel,
          {.sweep = Sweep::backward, .order = Order::natural},
          {Method::sor, 1.125, Sweep::symmetric, Order::multicolour}};
}

Relaxation random_relaxation(Random& random) {
  const std::vector<Relaxation> all = all_relaxations();
  Relaxation relaxation = all[random.between(0, std::ssize(all) - 1)];
  relaxation.l1 = random.one_in(3);
  if (random.one_in(5)) relaxation.order = Order::automatic;
  return relaxation;
}

std::string describe(const Relaxation& relaxation) {
  std::ostringstream out;
  out << name_among({"jacobi", "gauss_seidel", "sor"}, relaxation.method) << ", "
      << name_among({"forward", "backward", "symmetric"}, relaxation.sweep) << ", "
      << name_among({"automatic", "natural", "multicolour"}, relaxation.order);
  if (relaxation.omega) out << ", omega " << *relaxation.omega;
  if (relaxation.l1) out << ", l1";
  return out.str();
}

std::string describe(const SetUp& set_up) {
  std::ostringstream out;
  out << "set up for " << name_of(set_up.schedule) << ", tile_rows " << set_up.tile_rows
      << ", sweeps_per_pass " << set_up.sweeps_per_pass;
  return out.str();
}

std::string describe(const Form& form) {
  const auto place = [](Place value) {
    return name_among({"device", "host", "strided_on_device", "strided_on_host", "region"}, value);
  };
  std::ostringstream out;
  out << name_among({"double_i32_i32", "double_i32_u64", "double_i64_i64", "float_i32_u32",
                     "float_i64_u64"},
                    form.types)
      << ", matrix " << (form.matrix_on_host ? "host" : "device") << ", b " << place(form.b)
      << ", x " << place(form.x);
  if (form.runs_on_host) out << ", runs on the host";
  if (form.staging == Staging::always) out << ", staged";
  if (form.memory_limit > 0) out << ", limit " << form.memory_limit;
  return out.str();
}

void for_each_of(const std::vector<Relaxation>& relaxations,
                 const std::function<void(const Relaxation&)>& test) {
  for (const Relaxation& relaxation : relaxations) {
    BOOST_TEST_CONTEXT(describe(relaxation)) { test(relaxation); }
  }
}

void for_each_of(std::span<const Schedule> schedules, const std::function<void(Schedule)>& test) {
  for (const Schedule schedule : schedules) {
    BOOST_TEST_CONTEXT(name_of(schedule)) { test(schedule); }
  }
}

void for_each_of(std::span<const Pattern> patterns, const std::function<void(Pattern)>& test) {
  for (const Pattern pattern : patterns) {
    BOOST_TEST_CONTEXT(pattern) { test(pattern); }
  }
}

void for_methods_under(std::span<const Schedule> schedules,
                       const std::function<void(const Relaxation&, Schedule)>& test) {
  for_each_of(some_relaxations(), [&](const Relaxation& relaxation) {
    for_each_of(schedules, [&](Schedule schedule) { test(relaxation, schedule); });
  });
}

SerialSweeps oracle_of(const AnySolver& solver, const Crs& a, Relaxation relaxation) {
  const Summary summary = solver.summary();
  if (relaxation.method == Method::sor && !relaxation.omega) relaxation.omega = summary.omega;
  const Order order = relaxation.order == Order::automatic ? summary.order : relaxation.order;
  return {a, relaxation, order == Order::natural ? std::vector<int>() : solver.colours()};
}

Verdict same_bits(const Values& found, const Values& expected) {
  return compare(found, expected, [](double u, double v) {
    return std::bit_cast<std::uint64_t>(u) == std::bit_cast<std::uint64_t>(v);
  });
}

Verdict near(const Values& found, const Values& expected, double error) {
  double largest = 0;
  for (const double value : expected) largest = std::max(largest, std::abs(value));
  return compare(found, expected,
                 [&](double u, double v) { return std::abs(u - v) <= error * largest; });
}

double rounding_of(const Form& form) { return form.is_float() ? 2e-5 : 1e-13; }

bool is_finite(const Values& values) {
  return std::all_of(values.begin(), values.end(), [](double v) { return std::isfinite(v); });
}

Verdict is_true(const SolveReport& report, const Crs& a, const Values& b, const Values& x) {
  const double truth = relative_residual(a, b, x);
  Verdict verdict(std::isfinite(truth) &&
                  std::abs(report.measure - truth) <= (1e-9 * truth) + 1e-13);
  verdict.message() << "\n"
                    << to_string(report.status) << " after " << report.sweeps << " sweeps at "
                    << report.measure << ", where x has " << truth;
  return verdict;
}

Verdict has_solved(const SolveReport& report, const Crs& a, const Values& b, const Values& x,
                   double goal) {
  Verdict verdict = is_true(report, a, b, x);
  if (!report.converged() || report.measure > goal) verdict = false;
  return verdict;
}

}  // namespace millrace::sparse::test
