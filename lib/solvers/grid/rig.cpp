#include "solvers/grid/rig.hpp"

#include "runtime/executor_state.hpp"

namespace millrace::detail::grid {

Rig::Rig(Context executor, Storage array, const Kind& types, const GridOptions& options,
         std::unique_ptr<Kernels> typed_kernels, std::unique_ptr<Chores> typed_chores)
    : context(std::move(executor)),
      field(std::move(array)),
      kind(types),
      check_input(options.check_input),
      depth(options.depth),
      kernels(std::move(typed_kernels)),
      chores(std::move(typed_chores)),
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
    windows_.emplace(*kernels, field, part, kind);
    reports_ = chores->allocate_shared(Index{sizeof(Launcher::Ledgers)} + windows_->alarm_bytes());
    launcher_.emplace(*kernels, *chores, *windows_, part, *new (reports_.get()) Launcher::Ledgers);
  });
  // Each window that is cut has messages of its own.
  std::uint32_t pattern = 0;
  for (std::size_t w = 0; w < windows().size(); ++w) {
    if (windows().follows(w)) pattern = (31 * pattern) + windows().storage(w).array.element_bytes;
  }
  team.require_same({{"which windows have the extents of their field", pattern}});
}

void Rig::start_call() {
  static_assert(sizeof(Launcher::Ledgers) % alignof(Fault) == 0);
  auto* const ledgers = static_cast<Launcher::Ledgers*>(reports_.get());
  *ledgers = {};
  windows().reset(reinterpret_cast<std::byte*>(ledgers + 1));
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
