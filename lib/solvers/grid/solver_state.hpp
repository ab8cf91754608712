// What a `GridSolver` keeps between its calls, such as `solve` and `advance`.
//
// The solver applies the user's stencil function, the *update*, to the user's array, the *field*.
// A *sweep* updates every unknown once, in one *substep*, or in two for red-black order. The other
// arrays that the update captures, such as coefficients, are its *windows*. A *layer* is all cells
// with one index along the slowest axis, and each MPI rank owns a range of layers. A field that is
// too large for the device is *streamed*: it stays on the host, and visits the device in parts.
#pragma once

#include <optional>

#include "loops/reachable_memory.hpp"
#include "solvers/device_copies.hpp"
#include "solvers/grid/multigrid/hierarchy.hpp"
#include "solvers/grid/purity_check.hpp"
#include "solvers/grid/tiling/launcher.hpp"

namespace millrace::detail::grid {

struct GridSolverState {
  /// All ranks must construct it together. `array` is this rank's part of the field.
  /// \throws ArgumentError if the field, the windows and the options do not suit each other.
  GridSolverState(ExecutorContext executor, Storage array, const StencilInfo& stencil_info,
                  const GridOptions& options, std::unique_ptr<Kernels> typed_kernels,
                  std::unique_ptr<FieldOps> typed_ops);
  GridSolverState(const GridSolverState&) = delete;
  GridSolverState& operator=(const GridSolverState&) = delete;

  /// Whether kernels need a copy of this array, as it is on the host and no region has mapped it.
  [[nodiscard]] bool must_move(const Storage& storage) const {
    return !shares_memory(context) && needs_device_copy(context, storage);
  }
  /// The memory pools and queues of the device on which the kernels run.
  [[nodiscard]] std::shared_ptr<Device> device() const;

  /// How many layers of a neighbouring rank (the *halo*) are needed to run `sweeps` sweeps.
  [[nodiscard]] int halo_for(int sweeps) const {
    return sweeps * config.substeps_per_sweep() * subdomain.radius();
  }
  /// The most sweeps between two exchanges of halos, as no halo may exceed the thinnest rank.
  [[nodiscard]] int max_depth() const { return subdomain.thinnest / halo_for(1); }

  /// `windows` tracks where each window's data is. `launcher` runs the kernels over tiles of cells.
  [[nodiscard]] StencilWindows& windows() { return *windows_; }  // NOLINT(*-optional-access)
  [[nodiscard]] Launcher& launcher() { return *launcher_; }      // NOLINT(*-optional-access)
  [[nodiscard]] PurityCheck& purity() { return *purity_; }       // NOLINT(*-optional-access)

  [[nodiscard]] bool kernels_can_read(const StridedArray& host_array) const;
  /// Searches the objects that the update points at, and sets `config.holds_field`. Each call does
  /// so, because those objects may have changed.
  void find_aliases();
  /// Whether the update may hold a View or a pointer through which kernels can read `array`.
  [[nodiscard]] bool update_aliases(const Storage& array) const;
  /// For a call that cannot keep the user's array up to date, so that an alias would be stale.
  /// \throws ArgumentError, which quotes `reason`, if the update aliases the field or its `copy`.
  void check_no_alias(const char* reason, const Storage* copy = nullptr) const;

  /// Decides whether the next call checks the update's indices into windows never, once or in each
  /// sweep. `streams` says whether that call streams the field.
  void choose_checks(bool streams);
  /// Clears what kernels report to the host: their sums, and their flags for reads out of bounds.
  void start_call();
  /// Adds the field and then each window to `arrays`, which copies them to the device if needed.
  /// Returns the field as kernels see it, with its layers numbered as in the whole grid.
  SlabView map_arrays(DeviceCopies& arrays);

  /// Returns work buffer `number`, with at least `bytes` of the kernels' memory. Later calls reuse
  /// it until `release` frees all buffers. A buffer that has to grow loses its contents.
  [[nodiscard]] void* buffer(std::size_t number, Index bytes);
  void release() { buffers_.clear(); }
  /// If both are for multigrid on fields of one shape, takes the buffers and the levels' memory.
  void take_memory_from(GridSolverState& other);

  ExecutorContext context;  ///< The execution space instance, and the executor's options.
  Storage field;            ///< This rank's part of the user's array, with its type erased.
  StencilInfo info;         ///< The update's radius, its shape and its order of cells.
  bool check_input;         ///< Whether a call first looks for values that are not finite.
  /// The user's bound on the sweeps between two exchanges of halos, or in one visit of a streamed
  /// field to the device. With 0, the library chooses.
  int depth;
  std::unique_ptr<Kernels> kernels;     ///< The kernels that were compiled for the update.
  std::unique_ptr<FieldOps> field_ops;  ///< Copies fields, and fills ghost cells.
  RankGroup group;      ///< The MPI ranks that share the grid. There may be only one.
  Subdomain subdomain;  ///< The whole grid's shape, and this rank's layers and neighbours.
  TilingConfig config;  ///< The facts from which tile sizes are chosen, for the whole grid.
  /// A second copy of a streamed field, so that a solve can undo sweeps. It is null until needed.
  std::unique_ptr<std::byte[]> host_copy;  // NOLINT(modernize-avoid-c-arrays): not initialised.
  /// The levels of a multigrid method, and their memory. They are null until the first call.
  LevelMemory level_memory;
  std::unique_ptr<Hierarchy> hierarchy;

 private:
  void list_captures();
  /// \throws ArgumentError if the update holds the host's copy of an array that is newer on the
  /// device.
  void check_no_outdated_capture() const;

  /// The addresses that the update holds outside its windows, which `update_aliases` searches.
  std::vector<const std::byte*> captured_addresses_;
  /// The allocations of the millrace Views that it holds, which are not in that list.
  std::vector<Interval> captured_arrays_;
  std::optional<ReachableMemory> reachable_;
  /// The sums, the flags and the records of `purity_`. Kernels and the host both access them.
  std::shared_ptr<void> reports_;
  // The constructor always sets these three, but late, so that one rank's error is thrown on all.
  std::optional<StencilWindows> windows_;
  std::optional<Launcher> launcher_;
  std::optional<PurityCheck> purity_;
  std::vector<GrowableBuffer> buffers_;
};

}  // namespace millrace::detail::grid
