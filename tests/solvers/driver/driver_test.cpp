// Tests the solvers' driver and predictor, on measures that are given as functions of the sweep.
#include <boost/test/unit_test.hpp>
#include <cmath>
#include <millrace/core/error.hpp>
#include <millrace/solvers/bookmark.hpp>
#include <millrace/solvers/driver.hpp>
#include <millrace/solvers/predictor.hpp>

#include "solvers/support/reports.hpp"
#include "solvers/support/schedules.hpp"
#include "support/random.hpp"

namespace millrace::test::solvers {
namespace {

using Curve = std::function<double(double)>;

/// A method whose measure is a given function of the number of sweeps, which is all its state.
struct Scripted final : Iterative {
  struct State {
    Index sweeps = 0;
    Index async_sweeps = 0;
  };

  Curve curve;
  Traits own_traits;
  /// A factor on the measure, by the number of asynchronous sweeps that led to it.
  Curve harm = [](double /*async_sweeps*/) { return 1.0; };
  /// Called after each `advance`.
  std::function<void()> on_advance = [] {};
  State state;
  State saved{.sweeps = -1};
  Index work = 0;
  /// The sweep count at each check, including the checks that were rolled back.
  std::vector<Index> checks;

  explicit Scripted(Curve measures, const Traits& traits = {.sweeps_per_pass = 8, .check_cost = 12})
      : curve(std::move(measures)), own_traits(traits) {}

  [[nodiscard]] Traits traits(Schedule /*schedule*/) const override { return own_traits; }
  void advance(Index sweeps, Schedule schedule) override {
    if (sweeps <= 0) BOOST_FAIL("advanced by " << sweeps);
    state.sweeps += sweeps;
    if (schedule == Schedule::async || schedule == Schedule::async_tiled)
      state.async_sweeps += sweeps;
    work += sweeps;
    on_advance();
  }
  void wait() override {}
  [[nodiscard]] double measure() override {
    if (own_traits.measure_sweeps) advance(1, Schedule::plain);
    if (checks.size() > 100'000) BOOST_FAIL("the driver does not end");
    checks.push_back(state.sweeps);
    return value();
  }
  void save() override { saved = state; }
  void restore() override {
    if (saved.sweeps < 0) BOOST_FAIL("restored before a save");
    state = saved;
  }

  [[nodiscard]] double value() const {
    return curve(static_cast<double>(state.sweeps)) * harm(static_cast<double>(state.async_sweeps));
  }
};

/// Drives `method`, and checks what holds for every report.
SolveReport driven(Scripted& method, const SolveOptions& options) {
  SolveReport report = drive(method, options);
  BOOST_TEST(report.sweeps == method.state.sweeps);
  BOOST_TEST(report.sweeps + report.discarded_sweeps == method.work);
  BOOST_TEST(report.sweeps <= options.max_sweeps);
  const auto is_out_of_order = [](const Check& a, const Check& b) {
    return a.sweeps >= b.sweeps || a.seconds > b.seconds;
  };
  const auto& history = report.history;
  BOOST_TEST(
      (std::adjacent_find(history.begin(), history.end(), is_out_of_order) == history.end()));
  if (!history.empty()) BOOST_TEST(history.back().sweeps == report.sweeps);
  if (!std::isnan(report.measure)) BOOST_TEST(report.measure == method.value());
  BOOST_TEST(report.converged() == (report.measure <= options.tolerance));
  return report;
}

double geometric(double k) { return std::pow(0.99, k); }
double harmonic(double k) { return 45 / (k + 1); }
double wobbling(double k) { return harmonic(k) * (std::fmod(k, 2) == 0 ? 1.002 : 1); }
/// Rises and then falls, as the residual of optimal SOR does.
double humped(double k) { return (1 + (2 * k)) * std::pow(0.99, k); }
double terraced(double k) { return geometric(std::min(k, 100.0) + std::max(0.0, k - 1500)); }
double cliff(double k) { return k < 777 ? 1 - (1e-6 * k) : 0; }
double steepening(double k) { return std::exp(-k * k / 1e5); }

struct Decline {
  const char* name;
  double (*curve)(double);
  double tolerance;

  [[nodiscard]] Index first_converged() const {
    Index k = 0;
    while (curve(static_cast<double>(k)) > tolerance) ++k;
    return k;
  }
};

/// Measures that stay below their tolerance once they have reached it.
constexpr std::array declines{Decline{"geometric", geometric, 1e-8},
                              Decline{"harmonic", harmonic, 0.02},
                              Decline{"humped", humped, 1e-8},
                              Decline{"terraced", terraced, 1e-4},
                              Decline{"cliff", cliff, 0},
                              Decline{"steepening", steepening, 1e-8}};

/// Calls `test(fresh, options)`, where `fresh` is a method that has taken no sweep.
template <class Test>
void for_exact_solves(const Test& test) {
  std::vector<Decline> all(declines.begin(), declines.end());
  all.push_back({"wobbling", wobbling, 0.02});
  all.push_back({"waving", [](double k) { return geometric(k) * (2 + std::sin(k / 3)); }, 1e-4});
  all.push_back({"stalling", [](double k) { return std::max(geometric(k), 0.1); }, 1e-8});
  all.push_back({"growing", [](double k) { return std::pow(1.05, k); }, 1e-8});
  for (const Decline& decline : all) {
    for (int seed = 0; seed < seeds(12); ++seed) {
      Random random(seed);
      const Scripted fresh(decline.curve, {.measure_sweeps = random.one_in(2),
                                           .sweeps_per_pass = random.pick({1, 4, 12}),
                                           .check_cost = random.pick({1.0, 12.0}),
                                           .may_stall = random.one_in(2)});
      const Schedule schedule =
          seed == 0 ? Schedule::plain : exact_schedules.at(random.one_in(3) ? 2 : 1);
      const SolveOptions options{.tolerance = decline.tolerance,
                                 .schedule = schedule,
                                 .chunk = random.pick<Index>({0, 0, random.between(20, 900)}),
                                 .max_sweeps = seed == 0 ? 300 : random.pick({700, 5000, 5000})};
      BOOST_TEST_CONTEXT(decline.name << ", seed " << seed) { test(fresh, options); }
    }
  }
}

/// A new method with nothing but the state of `old`, as another process would have.
Scripted revived(const Scripted& old) {
  Scripted method(old.curve, old.own_traits);
  method.state = old.state;
  return method;
}

std::vector<Check> history_of(const Curve& curve, std::initializer_list<Index> sweeps) {
  std::vector<Check> history;
  for (const Index k : sweeps) history.push_back({k, curve(static_cast<double>(k))});
  return history;
}

}  // namespace

BOOST_AUTO_TEST_SUITE(solve_driver)

BOOST_AUTO_TEST_CASE(the_plain_schedule_checks_convergence_after_every_sweep) {
  Scripted method(geometric);
  const SolveReport report =
      driven(method, {.tolerance = 0.5, .schedule = Schedule::plain, .chunk = 9});
  BOOST_TEST(report.sweeps == 69);
  BOOST_TEST(report.history.size() == 70U);
}

BOOST_AUTO_TEST_CASE(tiled_stops_at_the_first_converged_sweep_for_any_chunk) {
  for (const Decline& decline : declines) {
    const Index first = decline.first_converged();
    for (int seed = 0; seed < seeds(60); ++seed) {
      Random random(seed);
      Scripted method(decline.curve, {.measure_sweeps = random.one_in(2),
                                      .sweeps_per_pass = random.pick({1, 4, 12, 64}),
                                      .check_cost = random.pick({1.0, 12.0})});
      const SolveOptions options{
          .tolerance = decline.tolerance,
          .chunk = random.pick<Index>({0, 0, 0, random.between(1, 300), first, first + 1, 50'000}),
          .first_chunk = random.between(1, random.pick({100, 5000})),
          .least_chunk = random.pick({1, 1, 50}),
          .max_sweeps = random.pick<Index>({first, 1'000'000})};
      BOOST_TEST_CONTEXT(decline.name << ", seed " << seed) {
        const SolveReport report = driven(method, options);
        BOOST_TEST(report.converged());
        BOOST_TEST(report.sweeps == first);
        if (options.chunk == 0) BOOST_TEST(method.checks.size() < 100U);
      }
    }
  }
}

BOOST_AUTO_TEST_CASE(predicted_chunks_need_few_checks_and_waste_few_sweeps) {
  for (const Decline& decline :
       {declines[0], declines[1], declines[2], Decline{"wobbling", wobbling, 0.02}}) {
    const Index first = decline.first_converged();
    for (const Schedule schedule :
         {Schedule::tiled, Schedule::tiled_norec, Schedule::async_tiled}) {
      for (Index first_chunk = 1; first_chunk <= 100; first_chunk += 3) {
        BOOST_TEST_CONTEXT(decline.name << ", " << name_of(schedule) << ", first " << first_chunk) {
          Scripted method(decline.curve,
                          {.sweeps_per_pass = 8, .check_cost = 12, .transient = 1000});
          const SolveReport report = driven(
              method,
              {.tolerance = decline.tolerance, .schedule = schedule, .first_chunk = first_chunk});
          BOOST_TEST(report.converged());
          BOOST_TEST(!report.fell_back);
          BOOST_TEST(report.sweeps <= first + (first / 4));
          BOOST_TEST(method.work <= 2 * first);
          BOOST_TEST(method.checks.size() < 50U);
        }
      }
    }
  }
}

BOOST_AUTO_TEST_CASE(other_schedules_stop_at_the_end_of_a_fixed_chunk) {
  for (const Schedule schedule : {Schedule::tiled_norec, Schedule::async, Schedule::async_tiled}) {
    for (const bool measure_sweeps : {false, true}) {
      Scripted method(geometric, {.measure_sweeps = measure_sweeps, .sweeps_per_pass = 8});
      const SolveReport report =
          driven(method, {.tolerance = 0.5, .schedule = schedule, .chunk = 25});
      std::vector<Index> expected{25, 50, 75};
      if (!measure_sweeps) expected.insert(expected.begin(), 0);
      BOOST_TEST(method.checks == expected, boost::test_tools::per_element());
      BOOST_TEST(report.discarded_sweeps == 0);
    }
  }
}

BOOST_AUTO_TEST_CASE(predicted_chunks_start_with_the_first_and_keep_above_the_least) {
  for (const Index first_chunk : {5, 130}) {
    Scripted method(geometric);
    driven(method,
           {.schedule = Schedule::tiled_norec, .first_chunk = first_chunk, .least_chunk = 100});
    BOOST_TEST(method.checks.at(1) == std::max<Index>(first_chunk, 100));
    for (std::size_t n = 1; n < method.checks.size(); ++n) {
      BOOST_TEST(method.checks[n] - method.checks[n - 1] >= 100);
    }
  }
}

BOOST_AUTO_TEST_CASE(a_start_that_has_converged_takes_no_sweep) {
  for (const Schedule schedule : all_schedules) {
    Scripted method(geometric);
    BOOST_TEST(driven(method, {.tolerance = 1, .schedule = schedule}).converged());
    BOOST_TEST(method.work == 0);
  }
}

BOOST_AUTO_TEST_CASE(a_plateau_ends_exactly_at_the_limit) {
  for (const Schedule schedule : all_schedules) {
    for (const Index max_sweeps : {0, 1, 12'345}) {
      for (const bool measure_sweeps : {false, true}) {
        Scripted method([](double k) { return std::max(geometric(k), 0.1); },
                        {.measure_sweeps = measure_sweeps, .sweeps_per_pass = 8, .check_cost = 12});
        const SolveReport report = driven(method, {.schedule = schedule, .max_sweeps = max_sweeps});
        BOOST_TEST(to_string(report.status) == "limit");
        BOOST_TEST(report.sweeps == max_sweeps);
        BOOST_TEST(std::isnan(report.measure) == (measure_sweeps && max_sweeps == 0));
        if (schedule != Schedule::plain) BOOST_TEST(method.checks.size() < 100U);
      }
    }
  }
}

BOOST_AUTO_TEST_CASE(growth_and_measures_that_are_not_finite_are_divergence) {
  const std::array<Curve, 4> curves{[](double k) { return std::pow(1.05, k); },
                                    [](double k) { return k < 100 ? geometric(k) : std::nan(""); },
                                    [](double k) { return k < 100 ? geometric(k) : HUGE_VAL; },
                                    [](double /*k*/) { return std::nan(""); }};
  for (const Schedule schedule : all_schedules) {
    for (std::size_t c = 0; c < curves.size(); ++c) {
      BOOST_TEST_CONTEXT(name_of(schedule) << ", curve " << c) {
        Scripted method(curves.at(c));
        const SolveReport report = driven(method, {.schedule = schedule});
        BOOST_TEST(to_string(report.status) == "diverged");
        BOOST_TEST(method.work < 5000);
        const bool recovers = schedule != Schedule::plain && schedule != Schedule::tiled_norec;
        if (recovers && c < 3) BOOST_TEST(std::isfinite(report.measure));
      }
    }
  }
}

BOOST_AUTO_TEST_CASE(asynchronous_sweeps_that_fail_give_way_to_exact_ones_from_their_best_state) {
  // In each case the first 200 sweeps do no harm. Then the measure is NaN, grows, or stays level.
  const std::array<Curve, 3> harms{[](double k) { return k <= 200 ? 1 : std::nan(""); },
                                   [](double k) { return std::pow(1.05, std::max(0.0, k - 200)); },
                                   [](double k) { return 1 / geometric(std::max(0.0, k - 200)); }};
  for (const Schedule schedule : async_schedules) {
    for (const Index chunk : {0, 50}) {
      for (std::size_t h = 0; h < harms.size(); ++h) {
        BOOST_TEST_CONTEXT(name_of(schedule) << ", chunk " << chunk << ", harm " << h) {
          Scripted method(geometric);
          method.harm = harms.at(h);
          const SolveReport report = driven(method, {.schedule = schedule, .chunk = chunk});
          BOOST_TEST(report.converged());
          BOOST_TEST(report.fell_back);
          BOOST_TEST(report.discarded_sweeps > 0);
          BOOST_TEST(method.work < 10'000);
          if (chunk > 0) BOOST_TEST(method.state.async_sweeps == 200);
        }
      }
    }
  }
}

BOOST_AUTO_TEST_CASE(the_observer_sees_the_history) {
  std::vector<Index> seen;
  Scripted method(harmonic);
  const SolveReport report =
      driven(method, {.tolerance = 0.02, .chunk = 1000, .observer = [&](const Check& check) {
                        seen.push_back(check.sweeps);
                      }});
  std::vector<Index> kept(report.history.size());
  std::transform(report.history.begin(), report.history.end(), kept.begin(),
                 [](const Check& check) { return check.sweeps; });
  BOOST_TEST(report.discarded_sweeps > 0);
  BOOST_TEST(seen == kept, boost::test_tools::per_element());
}

BOOST_AUTO_TEST_CASE(a_solve_that_is_cancelled_or_out_of_time_at_its_start_takes_no_sweep) {
  std::stop_source source;  // NOLINT(misc-const-correctness): only g++ lets a const one stop.
  source.request_stop();
  for (const Schedule schedule : all_schedules) {
    Scripted method(geometric);
    BOOST_TEST(
        to_string(driven(method, {.schedule = schedule, .stop = source.get_token()}).status) ==
        "cancelled");
    BOOST_TEST(to_string(driven(method, {.schedule = schedule, .max_seconds = 0}).status) ==
               "limit");
    BOOST_TEST(method.work == 0);
  }
}

BOOST_AUTO_TEST_CASE(a_stop_token_that_is_never_used_changes_nothing) {
  const std::stop_source source;
  Scripted watched(harmonic);
  Scripted unwatched(harmonic);
  driven(watched, {.tolerance = 0.02, .stop = source.get_token()});
  driven(unwatched, {.tolerance = 0.02});
  BOOST_TEST(watched.checks == unwatched.checks, boost::test_tools::per_element());
}

BOOST_AUTO_TEST_CASE(options_out_of_range_are_refused_by_name) {
  const auto refuses = [](const SolveOptions& options, const std::string& name) {
    Scripted method(geometric);
    BOOST_CHECK_EXCEPTION((void)drive(method, options), ArgumentError, [&](const Error& error) {
      return std::string(error.what()).find(": " + name) != std::string::npos;
    });
    BOOST_TEST(method.checks.empty());
  };
  for (const double bad : {-1.0, HUGE_VAL, std::nan("")}) refuses({.tolerance = bad}, "tolerance");
  for (const double bad : {-1.0, std::nan("")}) refuses({.max_seconds = bad}, "max_seconds");
  refuses({.chunk = -1}, "chunk");
  refuses({.first_chunk = 0}, "first_chunk");
  refuses({.least_chunk = 0}, "least_chunk");
  refuses({.max_sweeps = -1}, "max_sweeps");
}

BOOST_AUTO_TEST_CASE(a_measure_that_falls_slowly_after_a_first_rise_neither_stalls_nor_falls_back) {
  for (const Schedule schedule : {Schedule::plain, Schedule::tiled, Schedule::async_tiled}) {
    Scripted method([](double k) { return k == 0 ? 1 : 1.4 * std::exp(-k / 6000); },
                    {.transient = 4, .may_stall = true});
    const SolveReport report = driven(method, {.tolerance = 0.5, .schedule = schedule});
    BOOST_TEST(report.converged());
    BOOST_TEST(!report.fell_back);
  }
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_SUITE(driver_bookmarks)

BOOST_AUTO_TEST_CASE(a_solve_of_one_chunk_a_call_takes_the_steps_of_an_unbroken_one) {
  for_exact_solves([](Scripted method, SolveOptions options) {
    Scripted unbroken = method;
    const SolveReport expected = drive(unbroken, options);
    options.max_seconds = 0;
    Bookmark bookmark;
    SolveReport report;
    for (std::size_t calls = 0; calls < unbroken.checks.size() && !is_final(report, options);
         ++calls) {
      method = revived(method);
      report = drive(method, options, &bookmark);
      BOOST_TEST(report.sweeps == method.state.sweeps);
    }
    BOOST_TEST(text_without_seconds(report) == text_without_seconds(expected));
  });
}

BOOST_AUTO_TEST_CASE(a_stop_rolls_back_the_unfinished_chunk) {
  for_exact_solves([](Scripted method, SolveOptions options) {
    Scripted unbroken = method;
    const SolveReport expected = drive(unbroken, options);
    Bookmark bookmark;
    SolveReport report;
    for (Index patience = 1; patience < 100'000 && !is_final(report, options); patience *= 2) {
      std::stop_source source;
      options.stop = source.get_token();
      method = revived(method);
      method.on_advance = [&] {
        if (method.work >= patience) source.request_stop();
      };
      report = drive(method, options, &bookmark);
      BOOST_TEST(report.sweeps == method.state.sweeps);
      BOOST_TEST(report.sweeps == (bookmark.history.empty() ? 0 : bookmark.history.back().sweeps));
    }
    report.discarded_sweeps = expected.discarded_sweeps;
    BOOST_TEST(text_without_seconds(report) == text_without_seconds(expected));
  });
}

BOOST_AUTO_TEST_CASE(resuming_a_finished_solve_changes_nothing) {
  for_exact_solves([](Scripted method, const SolveOptions& options) {
    Bookmark bookmark;
    SolveReport first = drive(method, options, &bookmark);
    method = revived(method);
    const SolveReport again = drive(method, options, &bookmark);
    // `tiled` left the field of its last good check, so it must try the next chunk again.
    if (first.status == Status::diverged) first.discarded_sweeps = again.discarded_sweeps;
    BOOST_TEST(text_without_seconds(again) == text_without_seconds(first));
    BOOST_TEST(method.state.sweeps == first.sweeps);
  });
}

BOOST_AUTO_TEST_CASE(a_fall_back_to_exact_sweeps_outlasts_the_call) {
  Scripted method(geometric);
  Bookmark bookmark;
  SolveReport report;
  const SolveOptions options{.schedule = Schedule::async_tiled, .chunk = 50, .max_seconds = 0};
  for (int calls = 0; calls < 100 && !is_final(report, options); ++calls) {
    method = revived(method);
    method.harm = [](double k) { return k <= 200 ? 1 : std::nan(""); };
    report = drive(method, options, &bookmark);
  }
  BOOST_TEST(report.converged());
  BOOST_TEST(report.fell_back);
  BOOST_TEST(method.state.async_sweeps == 200);
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_SUITE(chunk_predictor)

BOOST_AUTO_TEST_CASE(near_the_end_of_a_geometric_decay_a_chunk_aims_at_the_tolerance) {
  const auto history = history_of(geometric, {0, 400, 800, 1200, 1600});
  const Index left = declines[0].first_converged() - 1600;
  const Index careful = predict_chunk(history, 1e-8, {.check = 10, .repeats_overshoot = true});
  BOOST_TEST(careful <= left);
  BOOST_TEST(careful > left / 2);
  BOOST_TEST(std::abs(predict_chunk(history, 1e-8, {.check = 10}) - left) < left / 4);
}

BOOST_AUTO_TEST_CASE(a_harmonic_decay_is_predicted_to_be_slower_than_a_geometric_one) {
  // A geometric fit of the last two checks says 597, and 1449 remain.
  const auto history = history_of(harmonic, {50, 100, 200, 400, 800});
  const Index chunk = predict_chunk(history, 0.02, {.check = 10, .repeats_overshoot = true});
  BOOST_TEST(chunk > 600);
  BOOST_TEST(chunk <= 1449);
}

BOOST_AUTO_TEST_CASE(any_history_gives_a_chunk_in_proportion_to_the_sweeps_so_far) {
  for (int seed = 0; seed < seeds(2000); ++seed) {
    Random random(seed);
    std::vector<Check> history{{random.pick<Index>({0, 1, 16, 1'000'000'000}), 1}};
    for (Index more = random.between(0, 5); more > 0; --more) {
      const double factor = random.pick({1.0, 1 - 1e-15, 0.999, 0.5, 1e-40, 1.001, 1e5});
      history.push_back({history.back().sweeps + random.pick({1, 1, 2, 100, 1'000'000}),
                         history.back().measure * factor});
    }
    const Index chunk = predict_chunk(history, random.pick({0.0, 1e-250}),
                                      {random.pick({1.0, 12.0}), random.one_in(2)});
    BOOST_TEST_CONTEXT("seed " << seed) {
      BOOST_TEST(chunk >= 1);
      BOOST_TEST(chunk <= (100 * history.back().sweeps) + 10'000);
    }
  }
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace millrace::test::solvers
