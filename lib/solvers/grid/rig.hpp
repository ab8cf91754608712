// What a grid solver keeps from call to call: its field, kernels, subdomain and buffers.
#pragma once

#include <optional>

#include "solvers/grid/launcher.hpp"
#include "solvers/residents.hpp"

namespace millrace::detail::grid {

struct Rig {
  /// All ranks must construct it together. It throws ArgumentError if the arguments are wrong.
  Rig(Context executor, Storage array, const Kind& types, const GridOptions& options,
      std::unique_ptr<Kernels> typed_kernels, std::unique_ptr<Chores> typed_ops);
  Rig(const Rig&) = delete;
  Rig& operator=(const Rig&) = delete;

  /// Whether kernels work on device memory, or on a staged copy on a host back end.
  [[nodiscard]] bool is_far() const {
    return !context.instance.on_host || context.options.staging == Staging::always;
  }
  /// Whether kernels would need a copy of this array.
  [[nodiscard]] bool must_move(const Storage& storage) const {
    return is_far() && is_on_host(context, storage);
  }
  [[nodiscard]] std::shared_ptr<Device> device() const;

  /// The width in layers of the halo that `sweeps` sweeps read.
  [[nodiscard]] int halo_for(int sweeps) const {
    return sweeps * setting.levels_per_sweep() * part.reach();
  }
  /// The most sweeps between two exchanges for which every rank is thick enough.
  [[nodiscard]] int halo_room() const { return part.thinnest / halo_for(1); }

  [[nodiscard]] Windows& windows() { return *windows_; }     // NOLINT(*-optional-access)
  [[nodiscard]] Launcher& launcher() { return *launcher_; }  // NOLINT(*-optional-access)

  /// Whether the update may hold a View or a pointer through which kernels can read `array`.
  [[nodiscard]] bool update_holds(const Storage& array) const;
  /// \throws ArgumentError if the update aliases the field or its `copy`. A call checks this if it
  /// cannot keep the user's array up to date, and gives the `reason` for the message.
  void refuse_held_field(const char* reason, const Storage* copy = nullptr) const;

  /// Decides how the next call checks the indices of windows.
  void choose_checks(bool streams);
  /// Clears the reductions and the fault flags.
  void start_call();
  /// Maps the field and then all windows through `arrays`. Returns the field as kernels see it.
  Layers settle(Residents& arrays);

  /// Returns the buffer with this number, which is kept until `release`.
  [[nodiscard]] void* buffer(std::size_t number, Index bytes);
  void release() { buffers_.clear(); }

  Context context;
  Storage field;
  Kind kind;
  bool check_input;
  /// The value of `GridOptions::depth`.
  int depth;
  std::unique_ptr<Kernels> kernels;
  std::unique_ptr<Chores> chores;
  Team team;
  Part part;
  /// The configuration for the whole grid.
  Setting setting;
  /// The saved values of a streamed field, for rolling back.
  std::unique_ptr<std::byte[]> host_copy;  // NOLINT(modernize-avoid-c-arrays): not initialised.

 private:
  std::vector<const std::byte*> held_addresses_;
  /// The memory of the accumulators, and then of the windows' fault flags.
  std::shared_ptr<void> reports_;
  std::optional<Windows> windows_;
  std::optional<Launcher> launcher_;
  std::vector<Reserve> buffers_;
};

}  // namespace millrace::detail::grid
