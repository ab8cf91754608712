// Formats the result of millrace-solve, and chooses the advice to give after a failure.
#include "solve/report.hpp"

#include <fmt/format.h>

#include "common/cli/formatting.hpp"
#include "common/cli/kokkos_scope.hpp"

namespace millrace::linear {
namespace {

/// Returns a text such as "symmetric gs" or "l1 jacobi".
std::string name_of_sweeps(const sparse::Relaxation& relaxation) {
  const char* l1 = relaxation.l1 ? "l1 " : "";
  if (relaxation.method == sparse::Method::jacobi) return fmt::format("{}jacobi", l1);
  return fmt::format("{}{} {}", l1, apps::name_in(sweep_names, relaxation.sweep),
                     relaxation.method == sparse::Method::sor ? "sor" : "gs");
}

/// Returns `value` if the key applies to this run, and otherwise null.
apps::Json value_if(bool applies, const apps::Json& value) {
  return applies ? value : apps::Json();
}

void add_method(apps::Json& json, const MethodResult& attempt) {
  json["method"] = apps::name_in(method_names, attempt.method);
  json["preconditioner"] =
      value_if(!is_relaxation(attempt.method), name_of_sweeps(attempt.relaxation));
}

void add_status(apps::Json& json, const SolveReport& report, double residual) {
  json["status"] = to_string(report.status);
  json["stalled"] = report.stalled;
  json["sweeps"] = report.sweeps;
  json["residual"] = residual;
}

void add_outcome(apps::Json& json, const Outcome& outcome) {
  const MethodResult& last = outcome.attempts.back();
  const SolveReport& report = outcome.report;
  json["schedule"] = value_if(is_relaxation(last.method), apps::name_of(outcome.schedule));
  add_status(json, report, outcome.residuals.plain);
  json["seconds"] = report.seconds;
  json["setup_seconds"] = outcome.setup_seconds;
  json["omega"] = last.summary.omega;
  json["order"] = value_if(last.relaxation.method != sparse::Method::jacobi,
                           apps::name_in(order_names, last.summary.order));
  json["scaled_residual"] = outcome.residuals.scaled;
  json["error"] = value_if(outcome.error.has_value(), outcome.error.value_or(0));
  json["streamed"] = last.summary.streamed;
  json["checks"] = report.history.size();
  json["discarded_sweeps"] = report.discarded_sweeps;
  json["fell_back"] = report.fell_back;
}

apps::Json json_report(const Settings& settings, const Matrix& a, const Results& results) {
  apps::Json json{{"rows", a.rows()},
                  {"nonzeros", a.nonzeros()},
                  {"space", apps::space_name()},
                  {"read_seconds", results.read_seconds},
                  {"peak_bytes", results.statistics.peak_bytes}};
  add_method(json, results.chosen.attempts.back());
  add_outcome(json, results.chosen);
  if (settings.method == Method::automatic) {
    for (const MethodResult& attempt : results.chosen.attempts) {
      apps::Json& entry = json["attempts"].emplace_back();
      add_method(entry, attempt);
      add_status(entry, attempt.report, attempt.report.measure);
    }
  }
  for (const Outcome& outcome : results.compared)
    add_outcome(json["schedules"].emplace_back(), outcome);
  return json;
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

std::string describe(const MethodResult& attempt, Schedule schedule) {
  std::string text = name_of_sweeps(attempt.relaxation);
  if (attempt.summary.omega != 1) text += fmt::format(" at omega {:.6g}", attempt.summary.omega);
  text = is_relaxation(attempt.method)
             ? fmt::format("{}, {}", text, apps::name_of(schedule))
             : fmt::format("{} with {}", apps::name_in(method_names, attempt.method), text);
  if (attempt.summary.streamed) text += ", streamed";
  if (attempt.report.fell_back) text += ", fell back to tiled";
  return text;
}

}  // namespace

void print_report(const Settings& settings, const Matrix& a, const Results& results) {
  if (settings.json) return apps::print_json(json_report(settings, a, results));
  const Outcome& chosen = results.chosen;
  const SolveReport& report = chosen.report;
  fmt::print("{} rows, {} nonzeros, on {}\n", a.rows(), a.nonzeros(), apps::space_name());
  for (const MethodResult& attempt : chosen.attempts) {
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
        "matrix is singular or very ill-conditioned; lower --tolerance, or give --rhs",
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
  // CG rolls back to its best iterate, so the sweeps that it discarded count towards the limit too.
  const MethodResult& last = outcome.attempts.back();
  const Index discarded = last.method == Method::cg ? last.report.discarded_sweeps : 0;
  const bool is_out_of_sweeps = report.sweeps + discarded >= settings.solve.max_sweeps;
  return fmt::format("the residual is not yet down to {}; raise {}", settings.solve.tolerance,
                     is_out_of_sweeps ? "--max-sweeps" : "--max-seconds");
}

}  // namespace millrace::linear
