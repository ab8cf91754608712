#pragma once

#include <optional>

#include "solvers/grid/launcher.hpp"
#include "solvers/residents.hpp"

namespace millrace::detail::grid {

/// All that a solver keeps from call to call.
struct Rig {
  /// All ranks make one together.
  /// \throws ArgumentError
  Rig(Context executor, Storage array, const Kind& types, const GridOptions& options,
      std::unique_ptr<Kernels> typed_kernels, std::unique_ptr<Chores> typed_chores);
  Rig(const Rig&) = delete;
  Rig& operator=(const Rig&) = delete;

  /// Whether kernels work on other memory than the host's own.
  [[nodiscard]] bool is_far() const {
    return !context.instance.on_host || context.options.staging == Staging::always;
  }
  /// Whether the space would have to be given a copy.
  [[nodiscard]] bool must_move(const Storage& storage) const {
    return is_far() && is_on_host(context, storage);
  }
  [[nodiscard]] std::shared_ptr<Device> device() const;

  /// The layers that so many sweeps take from a neighbour.
  [[nodiscard]] int halo_for(int sweeps) const {
    return sweeps * setting.levels_per_sweep() * part.reach();
  }
  /// The most sweeps whose halo every rank has the layers for.
  [[nodiscard]] int halo_room() const { return part.thinnest / halo_for(1); }

  [[nodiscard]] Windows& windows() { return *windows_; }     // NOLINT(*-optional-access)
  [[nodiscard]] Launcher& launcher() { return *launcher_; }  // NOLINT(*-optional-access)

  /// Whether the update may hold a View or a pointer into `array`, where kernels can follow it.
  [[nodiscard]] bool update_holds(const Storage& array) const;
  /// For a call that cannot keep the user's array up to date, because of `reason`.
  /// \throws ArgumentError if the update holds that array, or this `copy` of it.
  void refuse_held_field(const char* reason, const Storage* copy = nullptr) const;

  /// Decides how the next call checks the indices of windows.
  void choose_checks(bool streams);
  /// Clears what kernels have reported.
  void start_call();
  /// Has `arrays` hold the field and then the windows, and places those whole. Returns the field.
  Layers settle(Residents& arrays);

  /// The buffer of this number, which is kept until `release`.
  [[nodiscard]] void* buffer(std::size_t number, Index bytes);
  void release() { buffers_.clear(); }

  Context context;
  Storage field;
  Kind kind;
  bool check_input;
  /// The user's bound, or 0.
  int depth;
  std::unique_ptr<Kernels> kernels;
  std::unique_ptr<Chores> chores;
  Team team;
  Part part;
  /// That of the whole grid.
  Setting setting;
  /// For a streamed field to go back to.
  std::unique_ptr<std::byte[]> host_copy;  // NOLINT(modernize-avoid-c-arrays): not initialised.

 private:
  std::vector<const std::byte*> held_addresses_;
  /// The ledgers, and then the windows' alarms.
  std::shared_ptr<void> reports_;
  std::optional<Windows> windows_;
  std::optional<Launcher> launcher_;
  std::vector<Reserve> buffers_;
};

}  // namespace millrace::detail::grid
