#include "solve/report.hpp"

#include <fmt/format.h>

#include "common/formatting.hpp"
#include "common/kokkos_scope.hpp"

namespace millrace::linear {
namespace {

/// Such as "symmetric gs" or "l1 jacobi".
std::string name_of_sweeps(const sparse::Relaxation& relaxation) {
  const char* l1 = relaxation.l1 ? "l1 " : "";
  if (relaxation.method == sparse::Method::jacobi) return fmt::format("{}jacobi", l1);
  return fmt::format("{}{} {}", l1, apps::name_in(sweep_names, relaxation.sweep),
                     relaxation.method == sparse::Method::sor ? "sor" : "gs");
}

std::string json_string_if(bool applies, std::string_view text) {
  return applies ? fmt::format(R"("{}")", text) : "null";
}

std::string method_members(const Attempt& attempt) {
  return fmt::format(
      R"("method": "{}", "preconditioner": {})", apps::name_in(method_names, attempt.method),
      json_string_if(!is_relaxation(attempt.method), name_of_sweeps(attempt.relaxation)));
}

std::string ending_members(const SolveReport& report, double residual) {
  return fmt::format(R"("status": "{}", "stalled": {}, "sweeps": {}, "residual": {})",
                     to_string(report.status), report.stalled, report.sweeps,
                     apps::json_number(residual));
}

std::string attempt_members(const Attempt& attempt) {
  return method_members(attempt) + ", " + ending_members(attempt.report, attempt.report.measure);
}

std::string outcome_members(const Outcome& outcome) {
  const Attempt& last = outcome.attempts.back();
  const SolveReport& report = outcome.report;
  return fmt::format(
      R"("schedule": {}, {}, "seconds": {}, "setup_seconds": {}, "omega": {}, "order": {}, )"
      R"("scaled_residual": {}, "error": {}, "streamed": {}, )"
      R"("checks": {}, "discarded_sweeps": {}, "fell_back": {})",
      json_string_if(is_relaxation(last.method), apps::name_of(outcome.schedule)),
      ending_members(report, outcome.residuals.plain), report.seconds, outcome.setup_seconds,
      apps::json_number(last.summary.omega),
      json_string_if(last.relaxation.method != sparse::Method::jacobi,
                     apps::name_in(order_names, last.summary.order)),
      apps::json_number(outcome.residuals.scaled),
      outcome.error ? apps::json_number(*outcome.error) : "null", last.summary.streamed,
      report.history.size(), report.discarded_sweeps, report.fell_back);
}

void print_as_json(const Settings& settings, const Matrix& a, const Results& results) {
  const Outcome& chosen = results.chosen;
  fmt::print(
      R"({{"rows": {}, "nonzeros": {}, "space": "{}", "read_seconds": {}, "peak_bytes": {}, {}, {})",
      a.rows(), a.nonzeros(), apps::space_name(), results.read_seconds,
      results.statistics.peak_bytes, method_members(chosen.attempts.back()),
      outcome_members(chosen));
  if (settings.method == Method::automatic) {
    fmt::print(R"(, "attempts": {})", apps::json_objects(chosen.attempts, attempt_members));
  }
  if (settings.compare) {
    fmt::print(R"(, "schedules": {})", apps::json_objects(results.compared, outcome_members));
  }
  fmt::print("}}\n");
}

void print_schedules(const std::vector<Outcome>& all) {
  fmt::print("\nschedule     status       sweeps    residual    seconds     set-up  speed-up\n");
  const SolveReport& plain = all.front().report;
  for (const Outcome& outcome : all) {
    const SolveReport& report = outcome.report;
    const bool same_goal = report.converged() && plain.converged();
    fmt::print("{:<12} {:<9} {:9} {:11.4e} {:10.4f} {:10.4f} {:>9}{}\n",
               apps::name_of(outcome.schedule), to_string(report.status), report.sweeps,
               report.measure, report.seconds, outcome.setup_seconds,
               same_goal ? fmt::format("{:.2f}", plain.seconds / report.seconds) : "-",
               report.fell_back ? "  fell back to tiled" : "");
  }
}

std::string describe(const Attempt& attempt, Schedule schedule) {
  std::string text = name_of_sweeps(attempt.relaxation);
  if (attempt.summary.omega != 1) text += fmt::format(" at omega {:.6g}", attempt.summary.omega);
  text = is_relaxation(attempt.method)
             ? fmt::format("{}, {}", text, apps::name_of(schedule))
             : fmt::format("{} with {}", apps::name_in(method_names, attempt.method), text);
  if (attempt.summary.streamed) text += ", streamed";
  if (attempt.report.fell_back) text += ", fell back to tiled";
  return text;
}

void print_as_text(const Settings& settings, const Matrix& a, const Results& results) {
  const Outcome& chosen = results.chosen;
  const SolveReport& report = chosen.report;
  fmt::print("{} rows, {} nonzeros, on {}\n", a.rows(), a.nonzeros(), apps::space_name());
  for (const Attempt& attempt : chosen.attempts) {
    const char* failure = attempt.report.stalled ? ": stalled" : ": broke down";
    fmt::print("{}{}\n", describe(attempt, chosen.schedule),
               &attempt == &chosen.attempts.back() ? "" : failure);
  }
  fmt::print("{} after {}, {:.4f} s with {:.4f} s of set-up\n",
             report.status == Status::limit ? "NOT CONVERGED" : to_string(report.status),
             apps::counted(report.sweeps, "sweep"), report.seconds, chosen.setup_seconds);
  fmt::print("relative residual {:.4g}, and {:.4g} with each row over its diagonal entry\n",
             chosen.residuals.plain, chosen.residuals.scaled);
  if (chosen.error) fmt::print("largest error {:.4g}\n", *chosen.error);
  if (settings.compare) print_schedules(results.compared);
}

}  // namespace

void print_report(const Settings& settings, const Matrix& a, const Results& results) {
  (settings.json ? print_as_json : print_as_text)(settings, a, results);
}

std::string history_csv(const SolveReport& report) {
  std::string text = "sweeps,residual,seconds\n";
  for (const Check& check : report.history) {
    fmt::format_to(std::back_inserter(text), "{},{},{:.6g}\n", check.sweeps, check.measure,
                   check.seconds);
  }
  return text;
}

std::string explain_failure(const Settings& settings, const Matrix& a, const Outcome& outcome) {
  const SolveReport& report = outcome.report;
  if (outcome.is_wrong) {
    return fmt::format(
        "the residual meets the tolerance, but x should be all ones and is off by {:.3g}: the "
        "matrix "
        "is singular or very ill-conditioned; lower --tolerance, or give --rhs",
        outcome.error.value_or(0));
  }
  const char* advice = "; try --method auto";
  if (settings.method == Method::automatic)
    advice = "; the matrix may be singular, or too hard for these preconditioners";
  if (settings.method == Method::cg && !may_be_definite(a)) {
    advice = "; cg needs a symmetric, definite matrix, so try --method auto";
  }
  if (report.status == Status::diverged) {
    return fmt::format("it diverged{}{}", settings.output.empty() ? "" : ", so x was not saved",
                       advice);
  }
  if (report.stalled) {
    return fmt::format("the residual has stopped falling at {:.3g}{}", report.measure,
                       report.measure < 1e-10 ? "; raise --tolerance" : advice);
  }
  // cg goes back to its best iterate.
  const Attempt& last = outcome.attempts.back();
  const Index discarded = last.method == Method::cg ? last.report.discarded_sweeps : 0;
  const bool is_out_of_sweeps = report.sweeps + discarded >= settings.solve.max_sweeps;
  return fmt::format("the residual is not yet down to {}; raise {}", settings.solve.tolerance,
                     is_out_of_sweeps ? "--max-sweeps" : "--max-seconds");
}

}  // namespace millrace::linear
