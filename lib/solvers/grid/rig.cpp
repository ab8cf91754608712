// Sets up a solver's state, and checks that its update does not alias the field.
#include "solvers/grid/rig.hpp"

#include <fmt/core.h>

#include <millrace/core/detail/text.hpp>
#include <millrace/core/error.hpp>
#include <millrace/pipeline/detail/held_addresses.hpp>

#include "runtime/executor_state.hpp"

namespace millrace::detail::grid {

Rig::Rig(Context executor, Storage array, const Kind& types, const GridOptions& options,
         std::unique_ptr<Kernels> typed_kernels, std::unique_ptr<Chores> typed_ops)
    : context(std::move(executor)),
      field(std::move(array)),
      kind(types),
      check_input(options.check_input),
      depth(options.depth),
      kernels(std::move(typed_kernels)),
      chores(std::move(typed_ops)),
      team(options.ranks),
      part(part_of(team, field, kind, options)),
      setting{.domain = part.grid,
              .part = part.grid.unknowns(),
              .element_bytes = field.array.element_bytes,
              .is_box = kind.is_box,
              .colours = kind.ordering == Ordering::red_black,
              .in_order = kind.ordering == Ordering::natural,
              .on_host = kind.host_kernels,
              .concurrency = context.instance.concurrency,
              .sweeps_per_pass = options.sweeps_per_pass} {
  for (int d = 0; d < part.rank; ++d)
    setting.tile[axis_of(d, part.rank, kind.left)] = options.tile.at(d);
  team.together([&] {
    windows_.emplace(*kernels, field, part, kind, options);
    if (options.check_reads) held_addresses_ = kernels->held_addresses();
    for (const std::byte*& address : held_addresses_) {
      if (address == kind.view) address = field.array.data;
    }
    choose_checks(false);
    setting.holds_field = update_holds(field);
    reports_ = chores->allocate_shared(Index{sizeof(Launcher::Ledgers)} + windows_->alarm_bytes());
    launcher_.emplace(*kernels, *chores, *windows_, part, *new (reports_.get()) Launcher::Ledgers);
  });
  // Each window that is split with the field has its own messages, so the ranks must agree on them.
  std::uint32_t pattern = 0;
  for (std::size_t w = 0; w < windows().size(); ++w) {
    if (windows().follows(w)) pattern = (31 * pattern) + windows().storage(w).array.element_bytes;
  }
  team.require_same({{"which windows have the extents of their field", pattern},
                     {"the update", windows().checks()}});
}

bool Rig::update_holds(const Storage& array) const {
  // If kernels cannot access a View's memory, they can use only its extents.
  if (array.placement == Placement::host && !context.instance.on_host &&
      (context.instance.backend == BackendKind::none || !device()->backend().reaches(array.array)))
    return false;
  if (array.placement != Placement::mapped) return points_into(held_addresses_, array);
  // The device's copy is no part of the View's allocation.
  Storage copy;
  copy.array = array.array;
  return points_into(held_addresses_, copy);
}

void Rig::refuse_held_field(const char* reason, const Storage* copy) const {
  if (!setting.holds_field && (copy == nullptr || !update_holds(*copy))) return;
  throw ArgumentError(fmt::format(
      "the update of {} holds a View or a pointer into the field's allocation, which would show "
      "old values, as {}; read the field only through the Point, and then either drop the View or "
      "set GridOptions::check_reads to false",
      named("field", field.label), reason));
}

void Rig::choose_checks(bool streams) {
  windows().choose_checks(streams || !team.is_alone());
  setting.checks_windows = windows().checks() == Windows::Checks::each_sweep;
}

void Rig::start_call() {
  static_assert(sizeof(Launcher::Ledgers) % alignof(Fault) == 0);
  auto* const accumulators = static_cast<Launcher::Ledgers*>(reports_.get());
  *accumulators = {};
  windows().reset(reinterpret_cast<std::byte*>(accumulators + 1));
}

Layers Rig::settle(Residents& arrays) {
  arrays.add(field, Direction::tofrom);
  for (std::size_t w = 0; w < windows().size(); ++w)
    arrays.add(windows().storage(w), Direction::to);
  arrays.settle();
  for (std::size_t w = 0; w < windows().size(); ++w) windows().place(w, arrays.array(w + 1));
  return layers_of(part, arrays.array(0));
}

std::shared_ptr<Device> Rig::device() const { return context.state->device(context.instance); }

void* Rig::buffer(std::size_t number, Index bytes) {
  buffers_.resize(std::max(buffers_.size(), number + 1));
  return buffers_[number].at_least(bytes, *chores, setting.on_host);
}

}  // namespace millrace::detail::grid
