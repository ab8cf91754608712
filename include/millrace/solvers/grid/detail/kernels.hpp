#pragma once

/// \file
/// The type-erased kernels of one stencil on one execution space, and their arguments.
///
/// A *substep* updates all cells once, or those of one colour: a red-black sweep has two. A *time
/// tile* takes a block of cells through several substeps while it is in cache or registers.

#include <memory>
#include <millrace/loops/detail/window/captured_addresses.hpp>
#include <millrace/solvers/grid/detail/domain.hpp>
#include <span>
#include <vector>

namespace millrace::detail::grid {

/// What is wrong with the input at a cell.
enum class InputError : std::uint8_t {
  value,
  neighbour,
  coefficient,
  unwrapped_coefficient,
  zero_diagonal,
  result,
  none,
};

/// The type of the member `built_in`, which marks the library's own updates. Those also have the
/// functions `residual` and `input_error`.
struct BuiltIn {
  /// The diagonal varies from cell to cell, so each update divides by it.
  bool divides;
  /// Whether the kernels that sweep, and `Kernels::store_residual`, are compiled.
  bool sweeps = true;
  bool stores_residual = false;
};

/// A quantity that a kernel can reduce over the unknowns. Unless noted, it has one term for each
/// cell, and the kernel finds the largest magnitude and the sum of the squares.
enum class Diagnostic : std::uint8_t {
  /// The largest change in one more sweep, and the sum of all changes.
  changes,
  /// The first cell with an `InputError`.
  input_errors,
  residual,
  /// The residual of a field whose unknowns are zero.
  right_hand_side,
  /// The two above, divided by the diagonal. For a user's update they are estimates.
  scaled_residual,
  scaled_right_hand_side,
  /// The cell's value.
  field,
  /// For a user's update, what the fixed borders add to a mean of the neighbours.
  borders,
  /// For a user's update, a lower bound on the diagonal.
  diagonal,
  /// For a built-in update, the cell's value times the diagonal.
  diagonal_times_field,
  /// For a built-in update, the largest magnitude of c, and the sum of f.
  balance,
};
inline constexpr int diagnostic_count = static_cast<int>(Diagnostic::balance) + 1;

/// Selects the terms to add up, for any diagnostic but `changes` and `input_errors`.
struct Terms {
  Diagnostic diagnostic = Diagnostic::residual;
  /// A factor on each term, which keeps the squares in range.
  double scale = 1;
  /// For each of the field's dimensions, the indices of the whole grid that are not in a fixed
  /// border.
  Box3D unknowns = {};
};

/// The result of a reduction over cells.
struct CellStats {
  static constexpr Index no_error = INT64_MAX;
  static constexpr int error_kinds = 8;

  /// `largest` may miss a NaN, but `sum` never does.
  double largest = 0;
  double sum = 0;
  /// The linear index of the first bad cell, times `error_kinds`, plus its `InputError`.
  Index input_error = no_error;
  /// Only `Kernels::store_residual` sets it.
  double scaled_sum = 0;

  MILLRACE_HOST_DEVICE void add(double size, double term) {
    largest = size > largest ? size : largest;
    sum += term;
  }
  MILLRACE_HOST_DEVICE void add_error(Index key) {
    input_error = key < input_error ? key : input_error;
  }
  MILLRACE_HOST_DEVICE void join(const CellStats& other) {
    add(other.largest, other.sum);
    scaled_sum += other.scaled_sum;
    add_error(other.input_error);
  }
};

/// A total that kernels add to without the host waiting. It lies in memory that both can access.
struct StatsAccumulator {
  CellStats total;
  CellStats latest;
};

/// An array of coefficients that the update is likely to read at the same indices as the field.
struct PrefetchArray {
  const char* data = nullptr;
  /// In bytes.
  PerAxis<Index> strides = {};

  [[nodiscard]] MILLRACE_HOST_DEVICE const char* at(int z, int y, int x) const {
    return data + (z * strides.z) + (y * strides.y) + (x * strides.x);
  }
};

/// The arguments of one launch, which applies `substeps` substeps to the cells of `tiling`.
struct KernelArgs {
  static constexpr int max_prefetched = 3;

  Domain domain;
  Tiling tiling;
  FieldRef in;
  FieldRef out;
  int substeps = 1;
  /// The colour of the first substep. Time tiles always start with 0.
  int colour = 0;
  /// Whether tiles overlap enough to give the same result as one substep after another.
  bool exact = true;
  /// Whether the indices of a user's windows are checked. Time tiles cannot do that.
  bool checks = false;
  /// Where kernels that reduce add their result. Fence before reading it.
  StatsAccumulator* accumulator = nullptr;
  int prefetched_count = 0;
  // NOLINTNEXTLINE(modernize-avoid-c-arrays): for device code.
  PrefetchArray prefetched[max_prefetched] = {};
};

/// The arguments of a launch that records a sample of the update's results, or compares with it.
struct SampleArgs {
  static constexpr int differs = 2;

  Domain domain;
  Box3D cells;
  /// The values to record, with any strides. If it is null, the launch compares.
  FieldRef in;
  /// An array of `count` of `SampledCell`.
  void* records = nullptr;
  int count = 0;
  std::uint32_t seed = 0;
  /// It is set to `differs` if a result does.
  int* fault = nullptr;

  [[nodiscard]] MILLRACE_HOST_DEVICE Index cell_count() const {
    return Index{cells.z.size()} * cells.y.size() * cells.x.size();
  }

  /// All cells in turn if `count` suffices, and otherwise random ones. The first and last index of
  /// each axis are favoured, since updates often treat them specially.
  [[nodiscard]] MILLRACE_HOST_DEVICE PerAxis<int> cell(int number) const {
    PerAxis<int> at = {};
    std::uint64_t random = (std::uint64_t{seed} << 32U) + number + 1;
    for (int a = 2; a >= 0; --a) {
      const int size = cells[a].size();
      random = (random ^ (random >> 29U)) * 0x9E3779B97F4A7C15U;
      const int end = (random >> 61U) % 2 == 0 ? 0 : size - 1;
      const int drawn = random >> 62U == 0 ? end : static_cast<int>((random >> 24U) % size);
      at[a] = cells[a].begin + (count < cell_count() ? drawn : number % size);
      number /= size;
    }
    return at;
  }
};

/// An array with the grid's extents, which gets the residual times `scale`.
struct ResidualTarget {
  FieldRef array;
  bool is_float = false;
  double scale = 1;
};

/// The threads in a team of the portable kernels for a GPU. Four teams fit on a multiprocessor.
inline constexpr int team_threads = 256;

/// The fixed shape of a tuned kernel for a GPU.
struct BlockShape {
  /// It is zero if there is no such kernel.
  int substeps = 0;
  int width = 0;
  int height = 0;
  /// How many blocks run at once.
  int resident = 0;
  /// Whether blocks need short tiles, which keep neighbours in step so that they share the cache.
  bool needs_short_tiles = false;
};

/// The cells that a GPU block loads on each side of its tile. Red-black needs an even number.
MILLRACE_HOST_DEVICE int block_margin(int overlap, int radius, bool colours) {
  return overlap + radius + (colours ? (overlap + radius) % 2 : 0);
}

/// The layout of the two ring buffers of planes in which a CPU thread runs its time tiles.
struct Rings {
  static constexpr int longest_batch = 3;

  /// The number of planes that one substep computes before the next substep runs.
  int batch = 1;
  /// The planes in a ring, and the elements in a plane and a row.
  int planes = 0;
  Index plane = 0;
  int pitch = 0;
  /// Two rings for each worker.
  void* data = nullptr;
  int workers = 1;
};

/// The operations on a field that depend only on its value type and the execution space.
class FieldOps {
 public:
  virtual ~FieldOps() = default;

  /// Allocates uninitialised memory that both kernels and the host can access.
  [[nodiscard]] virtual std::shared_ptr<void> allocate_shared(Index bytes) const = 0;
  /// Copies all cells, ghost cells included.
  virtual void copy(const Domain& domain, const FieldRef& from, const FieldRef& to) const = 0;
  /// Sets each ghost cell of `to` to the cell of `from` that the border rule selects.
  virtual void fill_ghosts(const Domain& domain, const FieldRef& from,
                           const FieldRef& to) const = 0;
};

class Kernels {
 public:
  virtual ~Kernels() = default;

  /// Makes the kernels use the copy of the update that `visitor` makes, until the next call. They
  /// set `*shape_fault` if the update reads outside its shape.
  virtual void bind(WindowVisitor& visitor, int* shape_fault) = 0;

  /// Whether the update's indices into windows are known not to depend on the field's values.
  [[nodiscard]] virtual bool has_fixed_indices() const = 0;
  /// The addresses that a user's update holds outside its windows.
  [[nodiscard]] virtual Addresses captured_addresses() const = 0;

  /// Finds the first `InputError` in `args.in`. For a user's update, `args.checks` must be set.
  virtual void find_input_error(const KernelArgs& args) const = 0;
  /// Adds up the `terms` of `args.in`. For the right-hand side of a user's update, it always checks
  /// the indices of windows.
  virtual void sum_terms(const KernelArgs& args, const Terms& terms) const = 0;

  /// Writes the residual of `args.in` to the unknowns of `target`, if the update `stores_residual`.
  /// `sum` gets its squares, and `largest` the field's largest magnitude. If the diagonal varies,
  /// `scaled_sum` gets the squares of the residual over it.
  virtual void store_residual(const KernelArgs& args, const ResidualTarget& target) const = 0;

  /// It does nothing for a built-in update.
  virtual void sample(const SampleArgs& args) const = 0;

  /// Runs one substep without time tiles. With an accumulator, it also reduces the changes.
  virtual void substep(const KernelArgs& args) const = 0;
  /// Each tile runs all substeps, alternating between `in` and `out`, and waits for no other tile.
  virtual void async_sweeps(const KernelArgs& args) const = 0;

  [[nodiscard]] virtual BlockShape block_shape() const = 0;
  /// Runs time tiles. Only a CPU uses `rings`.
  virtual void tiles(const KernelArgs& args, const Rings& rings) const = 0;

  /// The tiles that one thread sweeps in lexicographic order. They are skewed: each substep moves
  /// them back by the radius.
  struct Group {
    Box3D own;
    /// The cells that no other thread touches.
    Box3D interior;
    /// Tile numbers.
    IntInterval tiles;
    /// The thread runs this many substeps, `args.substeps` at a time.
    Index substeps = 1;
  };
  /// Sweeps `args.out` in place, with one task for each group, which adds to its entry of
  /// `changes`.
  virtual void lexicographic(const KernelArgs& args, std::span<const Group> groups,
                             std::span<CellStats> changes) const = 0;
};

}  // namespace millrace::detail::grid
