#pragma once

/// \file
/// The kernels of one stencil on one execution space, as the engine sees them.

#include <memory>
#include <millrace/pipeline/detail/binding.hpp>
#include <millrace/solvers/grid/detail/domain.hpp>
#include <span>
#include <vector>

namespace millrace::detail::grid {

/// What is wrong with the input at a cell.
enum class Flaw : std::uint8_t {
  value,
  neighbour,
  coefficient,
  unwrapped_coefficient,
  zero_diagonal,
  result,
  none,
};

/// The member `built_in` of the library's own updates, which also have a `residual` and a `flaw`.
struct BuiltIn {
  /// The diagonal varies from cell to cell, so each update divides by it.
  bool divides;
};

/// What a walk over the unknowns can tally. Unless it says otherwise, a probe has one term for each
/// cell, and tallies the largest magnitude and the sum of the squares.
enum class Probe : std::uint8_t {
  /// The largest change of one more sweep, and the sum of all.
  changes,
  /// The first flaw.
  flaws,
  residual,
  /// The residual of a field whose unknowns are zero.
  right_hand_side,
  /// The last two over the diagonal, for a built-in update.
  scaled_residual,
  scaled_right_hand_side,
  /// The cell's value.
  field,
  /// For a user's update, what the fixed borders add to a mean of the neighbours.
  borders,
  /// For a built-in update, the largest magnitude of c, and the sum of f.
  balance,
};
inline constexpr int probe_count = static_cast<int>(Probe::balance) + 1;

/// What a probe other than `changes` and `flaws` adds up.
struct Terms {
  Probe probe = Probe::residual;
  /// A factor on each term, which keeps the squares in range.
  double scale = 1;
  /// By the field's dimensions, the indices of the whole grid that are not in a fixed border.
  Cells unknowns = {};
};

/// What a kernel gathers from all cells.
struct Tally {
  static constexpr Index flawless = INT64_MAX;
  static constexpr int flaw_kinds = 8;

  /// It may miss a NaN, which `sum` never does.
  double largest = 0;
  double sum = 0;
  /// The number of the first flawed cell, times `flaw_kinds`, plus its flaw.
  Index flaw = flawless;

  MILLRACE_HOST_DEVICE void add(double size, double term) {
    largest = size > largest ? size : largest;
    sum += term;
  }
  MILLRACE_HOST_DEVICE void add_flaw(Index key) { flaw = key < flaw ? key : flaw; }
  MILLRACE_HOST_DEVICE void join(const Tally& other) {
    add(other.largest, other.sum);
    add_flaw(other.flaw);
  }
};

/// A tally that kernels add to while the host goes on. It lies where both can reach it.
struct Ledger {
  Tally total;
  Tally latest;
};

/// An array beside the field that the update is likely to read at the same cells.
struct Companion {
  const char* data = nullptr;
  /// In bytes.
  PerAxis<Index> strides = {};

  [[nodiscard]] MILLRACE_HOST_DEVICE const char* at(int z, int y, int x) const {
    return data + (z * strides.z) + (y * strides.y) + (x * strides.x);
  }
};

/// One trip over the grid. A level updates all cells, or those of one colour, from the one before.
struct Pass {
  static constexpr int most_companions = 3;

  Domain domain;
  Tiling tiling;
  Values in;
  Values out;
  int levels = 1;
  /// The colour of the first level. Tiles always start with 0.
  int colour = 0;
  /// Whether tiles give what one level after another would.
  bool exact = true;
  /// Whether the indices of a user's windows are checked. Time tiles cannot do that.
  bool checks = false;
  /// For kernels that tally. Fence before reading it.
  Ledger* ledger = nullptr;
  /// Tiles prefetch them.
  int companions = 0;
  Companion companion[most_companions] = {};  // NOLINT(modernize-avoid-c-arrays): for device code.
};

/// The threads in a team of the portable kernels for a GPU. Four teams fit on a multiprocessor.
inline constexpr int team_threads = 256;

/// The fixed shape of a tuned kernel for a GPU.
struct BlockShape {
  /// Zero if there is no such kernel.
  int levels = 0;
  int width = 0;
  int height = 0;
  /// How many blocks run at once.
  int resident = 0;
};

/// The cells that such a block holds on each side of its tile. Colours need an even corner.
MILLRACE_HOST_DEVICE int block_margin(int overlap, int reach, bool colours) {
  return overlap + reach + (colours ? (overlap + reach) % 2 : 0);
}

/// The cache on a CPU that one thread runs its tiles in.
struct Rings {
  static constexpr int longest_batch = 3;

  /// How many planes a level takes before the next one has its turn.
  int batch = 1;
  /// The planes in a ring, and the elements in a plane and a row.
  int planes = 0;
  Index plane = 0;
  int pitch = 0;
  /// Two rings for each worker.
  void* data = nullptr;
  int workers = 1;
};

/// What depends only on the type of the values and on the space.
class Chores {
 public:
  virtual ~Chores() = default;

  /// Not initialised.
  [[nodiscard]] virtual std::shared_ptr<void> allocate(Index bytes) const = 0;
  /// The same in memory that the host can reach too.
  [[nodiscard]] virtual std::shared_ptr<void> allocate_shared(Index bytes) const = 0;
  /// All cells.
  virtual void copy(const Domain& domain, const Values& from, const Values& to) const = 0;
  /// Gives the border cells of `to` the values that they stand for in `from`.
  virtual void frame(const Domain& domain, const Values& from, const Values& to) const = 0;
};

class Kernels {
 public:
  virtual ~Kernels() = default;

  /// The kernels use the copy of the update that `binder` makes, until the next call. They set
  /// `*strayed` if it reads outside its shape.
  virtual void bind(Binder& binder, int* strayed) = 0;

  /// Whether the update's indices into windows are known not to depend on the field's values.
  [[nodiscard]] virtual bool has_fixed_indices() const = 0;
  /// The addresses that the update holds outside its windows.
  [[nodiscard]] virtual std::vector<const std::byte*> held_addresses() const = 0;

  /// Tallies the first flaw in `pass.in`. It always checks the indices of windows.
  virtual void inspect(const Pass& pass) const = 0;
  /// Tallies the `terms` of `pass.in`. A user's right-hand side always checks them too.
  virtual void add_up(const Pass& pass, const Terms& terms) const = 0;

  /// One level without tiles. With a ledger it tallies the largest change, and their sum.
  virtual void level(const Pass& pass) const = 0;
  /// Each tile runs all levels, to and fro between `in` and `out`, and waits for no other.
  virtual void drift(const Pass& pass) const = 0;

  [[nodiscard]] virtual BlockShape block_shape() const = 0;
  /// Time tiles. Only a CPU uses `rings`.
  virtual void tiles(const Pass& pass, const Rings& rings) const = 0;

  /// Natural order, in place in `pass.out`. A worker takes one of the `groups` of tiles, which lean
  /// back by the radius with each level, and adds its changes to the same one of `changes`.
  struct Group {
    Cells own;
    /// Where no other worker can interfere.
    Cells deep;
    /// Tile numbers.
    IntInterval tiles;
    /// It goes through them `pass.levels` at a time.
    Index levels = 1;
  };
  virtual void in_order(const Pass& pass, std::span<const Group> groups,
                        std::span<Tally> changes) const = 0;
};

}  // namespace millrace::detail::grid
