// The reference for exact schedules: random problems, and a serial "plain loop" that shares no code
// with the solvers. Values are kept as doubles, which hold any float, with the last index fastest.
#pragma once

#include <array>
#include <functional>
#include <millrace/solvers/grid/options.hpp>
#include <millrace/solvers/options.hpp>
#include <string>

#include "solvers/grid/support/any_solver.hpp"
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

  /// The dimension along which the field is split into slabs and among MPI ranks.
  [[nodiscard]] int split_dimension() const { return is_left ? rank - 1 : 0; }
};

struct Trial {
  StencilKind kind;
  /// The extents include the borders, and are 1 beyond the stencil's rank.
  Triple extents = {1, 1, 1};
  GridOptions grid = {};
  // NOLINTBEGIN(readability-redundant-member-init): g++ wants them.
  std::vector<double> field = {};
  std::vector<double> source = {};
  std::vector<double> coefficient = {};
  /// The extents of `source` and `coefficient`, if they differ from the field's.
  std::optional<Triple> array_extents = {};
  // NOLINTEND(readability-redundant-member-init)
  /// By how much the halo of windows exceeds the radius.
  int extra_halo = 0;
  /// A factor that keeps the sum of the weights below 1.
  double scale = 0;

  /// Where the field lies in a block of memory that has room for more.
  bool is_strided = false;
  Triple strides = {};
  Index first = 0;
  Index block_size = 0;
  Placement placement = {};

  /// Whether the trial calls `solve`. Otherwise it advances by `options.max_sweeps`.
  bool solves = false;
  SolveOptions options = {};
};

enum class Size : std::uint8_t { thin, small, large };

/// A random trial. Unless `layers` is 0, it is the number of unknowns along the split dimension.
Trial random_trial(Random& random, const StencilKind& kind, Size size, Index layers = 0);
/// A trial with random values and the default options.
Trial simple_trial(const StencilKind& kind, const Triple& unknowns,
                   const Borders& borders = Border::fixed);
/// Chooses where the field lies in its block.
void place(Random& random, Trial& trial);
/// Gives the trial an asynchronous schedule, and weights with which each sweep removes three
/// quarters of the error, whatever values it finds.
void make_asynchronous(Random& random, Trial& trial);
std::vector<double> random_values(Random& random, Index count, double least, double most);
std::string describe(const Trial& trial);

/// For each cell, the index of the cell whose value it has. They differ only in borders.
std::vector<Index> originals(const Triple& extents, int rank, int radius, const Borders& borders);

/// `trial.field` after so many sweeps, with its borders filled.
std::vector<double> plain_loop(const Trial& trial, Index sweeps);

/// The block of memory in which `trial` places `field`.
std::vector<double> laid_out(const Trial& trial, const std::vector<double>& field);

/// Describes how two fields differ, or returns an empty string if all their bits agree.
std::string difference(const std::vector<double>& found, const std::vector<double>& expected);

/// The largest difference between two fields, or NaN if either holds a NaN.
double largest_distance(const std::vector<double>& a, const std::vector<double>& b);

struct Stencil {
  StencilKind kind;
  /// Calls back with a solver for a trial on its block of memory. The block gets the result even if
  /// the callback throws.
  std::function<void(const Trial&, std::vector<double>& memory, const SolverCallback&)> with_solver;
};

std::ostream& operator<<(std::ostream& out, const StencilKind& kind);

struct Outcome {
  std::vector<double> memory;
  /// After `advance`, only the number of sweeps is set.
  SolveReport report;
  GridPlan plan;
  Statistics statistics;
};

/// The argument of `plan` that matches the trial's call.
inline std::optional<Schedule> planned_schedule(const Trial& trial) {
  return trial.solves ? std::optional(trial.options.schedule) : std::nullopt;
}

/// Runs the trial's `solve` or `advance`.
SolveReport call(AnySolver& solver, const Trial& trial);
Outcome perform(const Stencil& stencil, const Trial& trial);

/// The plain loop's field after so many sweeps, or for an asynchronous trial its fixed point.
std::vector<double> expected_field(const Trial& trial, Index sweeps);

/// Returns an empty string if `outcome` has the expected field: its bits, or for an asynchronous
/// trial nearly its values. Otherwise it describes the difference.
std::string mismatch(const Trial& trial, const Outcome& outcome, const std::vector<double>& field);

/// Returns an empty string if `report` has the measure that one process finds on a resident field.
std::string measure_mismatch(const Stencil& stencil, Trial trial, const SolveReport& report);

/// Returns what `fault` finds or throws, followed by a description of `trial`. `fault` may change
/// the trial.
std::string fault_in(const Trial& trial, const std::function<std::string()>& fault);

/// Checks that `fault` finds nothing for so many seeds. After a few faults the rest are skipped.
void check_seeds(const StencilKind& kind, int count,
                 const std::function<std::string(Random&)>& fault);

/// Checks that exact schedules give the plain loop's bits, and asynchronous ones its fixed point.
void check_against_plain_loop(const Stencil& stencil);

}  // namespace millrace::test::solvers
