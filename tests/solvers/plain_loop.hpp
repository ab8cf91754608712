#pragma once

/// \file
/// The oracle for exact schedules: random problems, and a serial loop that shares no code with the
/// solvers. Values are kept as doubles, which hold any float, with the last index fastest.

#include <array>
#include <functional>
#include <millrace/solvers/grid/options.hpp>
#include <millrace/solvers/options.hpp>
#include <string>

#include "solvers/any_solver.hpp"
#include "support/random.hpp"

namespace millrace::test::solvers {

using Triple = std::array<Index, 3>;

/// The stencil that `Weighted` computes.
struct StencilKind {
  int rank;
  int radius;
  bool is_box;
  bool is_float;
  bool has_arrays;
  bool has_windows;
  bool is_left;
  Ordering ordering;

  /// The dimension along which slabs and parts are cut.
  [[nodiscard]] int cut() const { return is_left ? rank - 1 : 0; }
};

struct Trial {
  StencilKind kind;
  /// With the borders, and 1 beyond the rank.
  Triple extents = {1, 1, 1};
  GridOptions grid = {};
  // NOLINTBEGIN(readability-redundant-member-init): g++ wants them.
  std::vector<double> field = {};
  std::vector<double> source = {};
  std::vector<double> coefficient = {};
  /// Those of `source` and `coefficient`, if they are not the field's.
  std::optional<Triple> array_extents = {};
  // NOLINTEND(readability-redundant-member-init)
  /// By how much the halo of windows exceeds the radius.
  int extra_halo = 0;
  /// It keeps the sum of the weights below 1.
  double scale = 0;

  /// Where the field lies in a block of memory that has room for more.
  bool is_strided = false;
  Triple strides = {};
  Index first = 0;
  Index room = 0;
  Placement placement = {};

  /// Without `solves` it advances by `options.max_sweeps`.
  bool solves = false;
  SolveOptions options = {};
};

enum class Size : std::uint8_t { thin, small, large };

/// `layers`, unless it is 0, counts the unknowns along the cut.
Trial random_trial(Random& random, const StencilKind& kind, Size size, Index layers = 0);
/// With random values, and the default options.
Trial simple_trial(const StencilKind& kind, const Triple& unknowns,
                   const Borders& borders = Border::fixed);
/// Chooses where the field lies in its block.
void place(Random& random, Trial& trial);
/// Each sweep then takes off three quarters of the error, whatever values it finds.
void make_asynchronous(Random& random, Trial& trial);
std::vector<double> random_values(Random& random, Index count, double least, double most);
std::string describe(const Trial& trial);

/// For each cell, the one whose value it stands for.
std::vector<Index> originals(const Triple& extents, int rank, int radius, const Borders& borders);

/// `trial.field` after so many sweeps, with its borders filled.
std::vector<double> plain_loop(const Trial& trial, Index sweeps);

/// The block of memory in which `trial` places `field`.
std::vector<double> laid_out(const Trial& trial, const std::vector<double>& field);

/// Nothing if all bits agree.
std::string difference(const std::vector<double>& found, const std::vector<double>& expected);

/// NaN if either holds one.
double largest_distance(const std::vector<double>& a, const std::vector<double>& b);

struct Stencil {
  StencilKind kind;
  /// Lends a solver for a trial on its block of memory, which gets the result even if that throws.
  std::function<void(const Trial&, std::vector<double>& memory, const Use&)> with_solver;
};

std::ostream& operator<<(std::ostream& out, const StencilKind& kind);

struct Outcome {
  std::vector<double> memory;
  /// After `advance` it has only the sweeps.
  SolveReport report;
  GridPlan plan;
  Statistics statistics;
};

/// What `plan` takes for the trial's call.
inline std::optional<Schedule> planned_schedule(const Trial& trial) {
  return trial.solves ? std::optional(trial.options.schedule) : std::nullopt;
}

/// Makes the trial's call.
SolveReport call(AnySolver& solver, const Trial& trial);
Outcome perform(const Stencil& stencil, const Trial& trial);

/// The plain loop's field after so many sweeps, or for an asynchronous trial its fixed point.
std::vector<double> expected_field(const Trial& trial, Index sweeps);

/// Nothing if `outcome` has that field: its bits, or for an asynchronous trial nearly its values.
std::string mismatch(const Trial& trial, const Outcome& outcome, const std::vector<double>& field);

/// Nothing if `report` has the measure that one process finds on a resident field.
std::string measure_mismatch(const Stencil& stencil, Trial trial, const SolveReport& report);

/// What `fault` finds or throws, and then a description of `trial`, which it may change.
std::string fault_in(const Trial& trial, const std::function<std::string()>& fault);

/// `fault` must find nothing for so many seeds. After a few faults the rest are skipped.
void check_seeds(const StencilKind& kind, int count,
                 const std::function<std::string(Random&)>& fault);

/// Exact schedules must give its bits, and asynchronous ones must reach its fixed point.
void check_against_plain_loop(const Stencil& stencil);

}  // namespace millrace::test::solvers
