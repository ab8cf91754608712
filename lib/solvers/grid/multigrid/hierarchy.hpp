// The levels of multigrid, and the cycle that visits them.
//
// A hierarchy approximately solves A z = r for a correction z, whose fixed borders are zero. Level
// 0 has the field's cells. Every array of a level has one layer of ghost cells.
#pragma once

#include <algorithm>
#include <cmath>
#include <memory>
#include <millrace/solvers/grid/detail/solver_impl.hpp>
#include <span>

#include "solvers/grid/subdomain.hpp"
#include "solvers/grid/tiling/launcher.hpp"

namespace millrace::detail::grid {

/// A number, or an array of floats or doubles with any strides, as a kernel reads it.
struct AnyCells {
  /// It is null for a number.
  std::byte* data = nullptr;
  /// In bytes.
  PerAxis<Index> strides = {};
  bool is_float = false;
  double number = 0;

  [[nodiscard]] PerAxis<Index> element_strides() const {
    const Index size = is_float ? sizeof(float) : sizeof(double);
    return {strides.z / size, strides.y / size, strides.x / size};
  }
  [[nodiscard]] MILLRACE_HOST_DEVICE std::byte* address(int z, int y, Index x) const {
    return data + (z * strides.z) + (y * strides.y) + (x * strides.x);
  }
  MILLRACE_HOST_DEVICE double operator()(int z, int y, Index x) const {
    if (data == nullptr) return number;
    const std::byte* const cell = address(z, y, x);
    return is_float ? *reinterpret_cast<const float*>(cell)
                    : *reinterpret_cast<const double*>(cell);
  }
};

/// `array` must have the field's extents.
AnyCells cells_of(const Subdomain& subdomain, const StridedArray& array);

/// The terms of -div(a grad u) + c u.
struct Coefficients {
  AnyCells a;
  AnyCells c;
};

struct CycleKind {
  /// Whether the cycle must be a symmetric operator. Otherwise it may converge faster.
  bool is_symmetric = false;
  bool has_tiles = true;
};

/// What all levels are derived from.
struct FineGrid {
  Domain domain;
  /// For each axis, one over the square of its spacing, or 0 if the field lacks the axis.
  PerAxis<double> scale;
  MultigridSpec spec;
  bool on_host = true;
  /// Whether a cycle need be linear only within the rounding of floats.
  bool allows_floats = true;
};

FineGrid fine_grid_of(const ExecutorContext& context, const Subdomain& subdomain,
                      const MultigridSpec& spec);

class Hierarchy {
 public:
  /// The arrays of level 0. Any cycle may change the address of `correction`.
  struct Vectors {
    bool is_float = false;
    PerAxis<Index> strides = {};
    void* rhs = nullptr;
    void* correction = nullptr;
    /// The search direction of conjugate gradients, or null without them.
    void* direction = nullptr;
  };

  /// Products of the correction z and the direction p with the right-hand side r, and with A z.
  struct Products {
    double z_r = 0;
    double p_r = 0;
    double z_az = 0;
    double p_az = 0;
  };

  Hierarchy(const Hierarchy&) = delete;
  Hierarchy& operator=(const Hierarchy&) = delete;
  virtual ~Hierarchy() = default;

  /// Adopts the current values of the coefficients. It must precede all other calls.
  virtual void update(const Coefficients& coefficients) = 0;
  /// Whether its coefficients are numbers. `update` then does nothing, and `unit` is the diagonal.
  [[nodiscard]] virtual bool is_constant() const { return false; }
  /// Whether all entries of A are finite.
  [[nodiscard]] virtual bool is_finite() const { return true; }
  /// Whether A maps constants to zero.
  [[nodiscard]] virtual bool is_singular() const = 0;
  /// The levels hold A divided by this number.
  [[nodiscard]] virtual double unit() const = 0;
  [[nodiscard]] virtual Vectors vectors() const = 0;

  /// Adds `length` times the correction to a field.
  struct Addition {
    double* field = nullptr;
    PerAxis<Index> strides = {};
    double length = 0;
    bool is_done = false;
  };

  /// Computes `correction` from `rhs`. If that saves a pass over the memory, it does the `addition`
  /// in place of storing the correction.
  void run_cycle(CycleKind kind, Addition* addition = nullptr);
  /// It needs a `direction`, and waits for its result.
  [[nodiscard]] virtual Products products() = 0;

 protected:
  /// One run of the smoother.
  struct Smoothing {
    int sweeps = 0;
    /// The correction starts as zero, whatever its array holds.
    bool from_zero = false;
    /// It must be the adjoint of the run before the coarser levels.
    bool is_adjoint = false;
    bool has_tiles = true;
    /// It may be set for the last run of a cycle.
    Addition* addition = nullptr;
  };

  explicit Hierarchy(const MultigridOptions& options) : options_(options) {}

 private:
  void visit(int level, Cycle cycle, bool from_zero, Index cells_at_branch);

  [[nodiscard]] virtual int levels() const = 0;
  [[nodiscard]] virtual Index unknowns_of(int level) const = 0;
  /// Smooths, and computes the `rhs` of the next level from the residual of this one.
  virtual void descend(int level, const Smoothing& how) = 0;
  /// Adds the `correction` of the next level to that of this one, and smooths.
  virtual void ascend(int level, const Smoothing& how) = 0;
  /// The last level has a single unknown.
  virtual void solve_coarsest() = 0;
  /// Launches the loops that the functions above have held back.
  virtual void flush() = 0;

  MultigridOptions options_;
  CycleKind kind_;
  Addition* addition_ = nullptr;
};

/// \throws ArgumentError if an option is out of range, or multigrid cannot run so.
void check_multigrid(const MultigridOptions& cycle, const GridOptions& options);
/// \throws MemoryLimitError if the executor does not allow so many bytes on the device.
void check_memory_limit(const ExecutorContext& context, const Storage& field, Index bytes);

/// A new hierarchy can reuse it.
struct LevelMemory {
  GrowableBuffer arrays;
  RingMemory rings;
};

/// The size of the levels' arrays.
Index hierarchy_bytes(const FineGrid& fine);
/// Makes the levels that suit the problem in `memory`, which must outlive them. `bytes` must be
/// their `hierarchy_bytes`.
/// \throws ArgumentError if `context` is on neither default space, or AllocationError.
std::unique_ptr<Hierarchy> make_hierarchy(const ExecutorContext& context, const FineGrid& fine,
                                          LevelMemory& memory, Index bytes);

// The two kinds of hierarchy, for the functions above.

/// For constant coefficients. It stores no operator.
std::unique_ptr<Hierarchy> make_constant_hierarchy(const ExecutorContext& context,
                                                   const FineGrid& fine, bool in_floats,
                                                   std::byte* memory, RingMemory& rings);
Index constant_hierarchy_bytes(const FineGrid& fine, bool in_floats);
/// For any coefficients. It stores Galerkin operators.
std::unique_ptr<Hierarchy> make_galerkin_hierarchy(const ExecutorContext& context,
                                                   const FineGrid& fine,
                                                   std::span<std::byte> memory, RingMemory& rings);
Index galerkin_hierarchy_bytes(const FineGrid& fine);

inline constexpr const char* levels_label = "millrace::multigrid";
inline constexpr const char* levels_purpose = "the levels of multigrid";

/// The power of two that brings `size` near 1. Scaling by it changes no bit of a value's mantissa.
inline double inverse_power_of_two(double size) {
  return std::ldexp(1.0, -std::clamp(std::ilogb(size), -1000, 1000));
}

/// `domain` with this many unknowns along one axis.
inline Domain resized(Domain domain, int axis, int unknowns) {
  domain[axis].extent = unknowns + (2 * domain[axis].radius);
  return domain;
}

MILLRACE_HOST_DEVICE PerAxis<Index> dense_strides(const Domain& domain) {
  return {Index{domain.y.extent} * domain.x.extent, domain.x.extent, 1};
}

}  // namespace millrace::detail::grid
