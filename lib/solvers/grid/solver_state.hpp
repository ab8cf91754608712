// What a grid solver keeps from call to call: its field, kernels, subdomain and buffers.
#pragma once

#include <optional>

#include "solvers/device_copies.hpp"
#include "solvers/grid/tiling/launcher.hpp"

namespace millrace::detail::grid {

struct GridSolverState {
  /// All ranks must construct it together. It throws ArgumentError if the arguments are wrong.
  GridSolverState(ExecutorContext executor, Storage array, const StencilInfo& stencil_info,
                  const GridOptions& options, std::unique_ptr<Kernels> typed_kernels,
                  std::unique_ptr<FieldOps> typed_ops);
  GridSolverState(const GridSolverState&) = delete;
  GridSolverState& operator=(const GridSolverState&) = delete;

  /// Whether kernels work on device memory, or on a staged copy on a host back end.
  [[nodiscard]] bool uses_device_memory() const {
    return !context.instance.on_host || context.options.staging == Staging::always;
  }
  /// Whether kernels would need a copy of this array.
  [[nodiscard]] bool must_move(const Storage& storage) const {
    return uses_device_memory() && is_on_host(context, storage);
  }
  [[nodiscard]] std::shared_ptr<Device> device() const;

  /// The width in layers of the halo that `sweeps` sweeps read.
  [[nodiscard]] int halo_for(int sweeps) const {
    return sweeps * config.substeps_per_sweep() * subdomain.radius();
  }
  /// The most sweeps between two exchanges for which every rank is thick enough.
  [[nodiscard]] int max_depth() const { return subdomain.thinnest / halo_for(1); }

  [[nodiscard]] StencilWindows& windows() { return *windows_; }  // NOLINT(*-optional-access)
  [[nodiscard]] Launcher& launcher() { return *launcher_; }      // NOLINT(*-optional-access)

  /// Whether the update may hold a View or a pointer through which kernels can read `array`.
  [[nodiscard]] bool update_aliases(const Storage& array) const;
  /// \throws ArgumentError if the update aliases the field or its `copy`. A call checks this if it
  /// cannot keep the user's array up to date, and gives the `reason` for the message.
  void check_no_alias(const char* reason, const Storage* copy = nullptr) const;

  /// Decides how the next call checks the indices of windows.
  void choose_checks(bool streams);
  /// Clears the reductions and the fault flags.
  void start_call();
  /// Maps the field and then all windows through `arrays`. Returns the field as kernels see it.
  SlabView map_arrays(DeviceCopies& arrays);

  /// Returns the buffer with this number, which is kept until `release`.
  [[nodiscard]] void* buffer(std::size_t number, Index bytes);
  void release() { buffers_.clear(); }

  ExecutorContext context;
  Storage field;
  StencilInfo info;
  bool check_input;
  /// The value of `GridOptions::depth`.
  int depth;
  std::unique_ptr<Kernels> kernels;
  std::unique_ptr<FieldOps> field_ops;
  RankGroup group;
  Subdomain subdomain;
  /// The configuration for the whole grid.
  TilingConfig config;
  /// The saved values of a streamed field, for rolling back.
  std::unique_ptr<std::byte[]> host_copy;  // NOLINT(modernize-avoid-c-arrays): not initialised.

 private:
  std::vector<const std::byte*> captured_addresses_;
  /// The memory of the accumulators, and then of the windows' fault flags.
  std::shared_ptr<void> reports_;
  std::optional<StencilWindows> windows_;
  std::optional<Launcher> launcher_;
  std::vector<GrowableBuffer> buffers_;
};

}  // namespace millrace::detail::grid
