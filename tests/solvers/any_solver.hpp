#pragma once

/// \file
/// A grid solver without its types, so that each stencil is compiled once for all tests.

#include <functional>
#include <millrace/runtime/detail/context.hpp>
#include <millrace/runtime/statistics.hpp>
#include <millrace/solvers/bookmark.hpp>
#include <millrace/solvers/grid/plan.hpp>
#include <millrace/solvers/options.hpp>
#include <optional>

namespace millrace::test {
class Injection;
}  // namespace millrace::test

namespace millrace::test::solvers {

/// By default the field lies in the space's memory.
struct Placement {
  /// It lies on the host, and the executor has `Staging::always`.
  bool is_staged = false;
  std::size_t memory_limit = 0;
  /// As those of `Shaking`.
  bool stalls = false;
  Index failing_call = -1;
  Injection* injection = nullptr;
};

/// The executor, with a shaky device if `placement` asks for one.
detail::Context shaken(const detail::Context& executor, const Placement& placement);

inline constexpr Placement staged_whole{.is_staged = true, .memory_limit = std::size_t{1} << 40};

inline Placement under(std::size_t limit) { return {.is_staged = true, .memory_limit = limit}; }

/// A user's measure, of a copy of the field.
using FieldMeasure = std::function<double(const std::vector<double>&)>;

class AnySolver {
 public:
  virtual ~AnySolver() = default;

  virtual void advance(Index sweeps) = 0;
  virtual SolveReport solve(const SolveOptions& options) = 0;
  virtual SolveReport solve(const SolveOptions& options, const FieldMeasure& measure) = 0;
  virtual SolveReport resume(const SolveOptions& options, Bookmark& bookmark) = 0;
  [[nodiscard]] virtual GridPlan plan(std::optional<Schedule> schedule) = 0;
  /// Those of its executor, which has done nothing else.
  [[nodiscard]] virtual Statistics statistics() const = 0;
};

using Use = std::function<void(AnySolver&)>;

}  // namespace millrace::test::solvers
