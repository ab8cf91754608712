// Sets up a solver's state, and checks that its update does not alias the field.
#include "solvers/grid/solver_state.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <millrace/core/detail/text.hpp>
#include <millrace/core/error.hpp>
#include <millrace/loops/detail/window/captured_addresses.hpp>

#include "core/arithmetic.hpp"
#include "mapping/table/present_table.hpp"
#include "runtime/executor_state.hpp"

namespace millrace::detail::grid {

GridSolverState::GridSolverState(ExecutorContext executor, Storage array,
                                 const StencilInfo& stencil_info, const GridOptions& options,
                                 std::unique_ptr<Kernels> typed_kernels,
                                 std::unique_ptr<FieldOps> typed_ops)
    : context(std::move(executor)),
      field(std::move(array)),
      info(stencil_info),
      check_input(options.check_input),
      depth(options.depth),
      kernels(std::move(typed_kernels)),
      field_ops(std::move(typed_ops)),
      group(options.ranks),
      subdomain(make_subdomain(group, field, info, options)),
      config{.domain = subdomain.grid,
             .region = subdomain.grid.unknowns(),
             .element_bytes = field.array.element_bytes,
             .is_box = info.is_box,
             .colours = info.ordering == Ordering::red_black,
             .lexicographic = info.ordering == Ordering::natural,
             .on_host = info.host_kernels,
             .concurrency = context.instance.concurrency,
             .sweeps_per_pass = options.sweeps_per_pass} {
  for (int d = 0; d < subdomain.rank; ++d)
    config.tile[axis_of(d, subdomain.rank, info.left)] = options.tile.at(d);
  group.run_collective([&] {
    if (info.multigrid) check_multigrid(info.multigrid->options, options);
    windows_.emplace(*kernels, field, subdomain, info, options);
    if (options.check_reads) list_captures();
    choose_checks(false);
    purity_.emplace(*this, options.check_reads && !info.built_in);
    reports_ = field_ops->allocate_shared(Index{sizeof(Launcher::Accumulators)} +
                                          windows_->fault_flag_bytes() + purity_->bytes());
    launcher_.emplace(*kernels, *windows_, subdomain, *new (reports_.get()) Launcher::Accumulators);
  });
  // Each window that is split with the field has its own messages, so the ranks must agree on them.
  std::uint32_t pattern = 0;
  for (std::size_t w = 0; w < windows().size(); ++w) {
    if (windows().is_local(w)) pattern = (31 * pattern) + windows().storage(w).array.element_bytes;
  }
  group.require_same({{"which windows have the extents of their field", pattern},
                      {"the update", windows().checks()}});
}

void GridSolverState::list_captures() {
  captured_addresses_ = kernels->captured_addresses();
  // The search must not follow a millrace View into the library's records, which list all arrays.
  for (const ViewUse& view : windows().views()) {
    std::erase_if(captured_addresses_, [&](const std::byte* address) {
      return address_of(address) == address_of(view.allocation) ||
             address_of(address) == view.addresses.begin;
    });
    captured_arrays_.push_back(view.allocation->memory->addresses());
  }
}

bool GridSolverState::kernels_can_read(const StridedArray& host_array) const {
  return context.instance.on_host || (context.instance.backend != BackendKind::none &&
                                      device()->backend().can_access(host_array));
}

void GridSolverState::find_aliases() {
  check_no_outdated_capture();
  reachable_.emplace(captured_addresses_, [&](const std::byte* address) {
    return kernels_can_read(bytes_at(pointer_to(address_of(address)), 1));
  });
  // A search that was cut short is no reason to refuse a program, but one to take plain sweeps.
  const bool may_hide_field = reachable_->is_cut_short() &&
                              std::ranges::any_of(captured_addresses_, [&](const auto* pointer) {
                                return reachable_->has_followed(pointer);
                              });
  const bool sweeps_in_place =
      group.is_single_rank() && !must_move(field) &&
      (!config.lexicographic || subdomain.values_of(field.array).strides.x == 1);
  config.holds_field = update_aliases(field) || (may_hide_field && sweeps_in_place);
}

bool GridSolverState::update_aliases(const Storage& array) const {
  // If kernels cannot access a View's memory, they can use only its extents.
  if (array.placement == Placement::host && !kernels_can_read(array.array)) return false;
  // The device's copy is no part of the View's allocation.
  Storage sought;
  sought.array = array.array;
  if (array.placement != Placement::mapped) {
    sought = array;
    if (info.paged_field != nullptr) {
      const Interval whole = info.paged_field->addresses();
      sought.array = bytes_at(pointer_to(whole.begin), whole.size());
    }
  }
  const auto overlaps = [&](const Interval& captured) {
    return captured.overlaps(sought.array.addresses());
  };
  return std::ranges::any_of(captured_arrays_, overlaps) ||
         points_into(captured_addresses_, sought) ||
         (reachable_ && reachable_->may_include(sought));
}

void GridSolverState::check_no_alias(const char* reason, const Storage* copy) const {
  if (!update_aliases(field) && (copy == nullptr || !update_aliases(*copy))) return;
  throw ArgumentError(fmt::format(
      "the update of {} holds a View or a pointer into the field's allocation, or may reach one "
      "through `this` or a reference, which would show old values, as {}; read the field only "
      "through the Point, and then either capture only the other arrays, by value, or set "
      "GridOptions::check_reads to false",
      named("field", field.label), reason));
}

void GridSolverState::check_no_outdated_capture() const {
  if (!anything_mapped() || shares_memory(context)) return;
  for (const std::byte* address : captured_addresses_) {
    const StridedArray byte = bytes_at(pointer_to(address_of(address)), 1);
    if (may_overlap(byte, field.array) || !is_mapped_and_accessible(byte)) continue;
    const PresentTable::Lock table(device()->table());
    const MappedBlock* const block = table->blocks.find(byte.addresses()).block;
    if (block == nullptr || !block->has_pending_parts()) continue;
    throw ArgumentError(fmt::format(
        "the update of {} holds the host's copy of \"{}\", which is mapped and has been written on "
        "the device; capture a window on it, or call update(exec, from(x)) first",
        named("field", field.label), *block->label()));
  }
}

void GridSolverState::choose_checks(bool streams) {
  windows().choose_checks(streams || !group.is_single_rank());
  config.checks_windows = windows().checks() == StencilWindows::Checks::each_sweep;
}

void GridSolverState::start_call() {
  static_assert(sizeof(Launcher::Accumulators) % alignof(BoundsFault) == 0);
  auto* const accumulators = static_cast<Launcher::Accumulators*>(reports_.get());
  *accumulators = {};
  auto* const flags = reinterpret_cast<std::byte*>(accumulators + 1);
  windows().reset(flags);
  purity().start(flags + windows().fault_flag_bytes());
}

SlabView GridSolverState::map_arrays(DeviceCopies& arrays) {
  arrays.add(field, Direction::tofrom);
  for (std::size_t w = 0; w < windows().size(); ++w)
    arrays.add(windows().storage(w), Direction::to);
  arrays.upload();
  for (std::size_t w = 0; w < windows().size(); ++w) windows().place(w, arrays.array(w + 1));
  return slab_of(subdomain, arrays.array(0));
}

std::shared_ptr<Device> GridSolverState::device() const {
  return context.state->device(context.instance);
}

void GridSolverState::take_memory_from(GridSolverState& other) {
  if (!info.multigrid || !other.info.multigrid ||
      field.array.extents != other.field.array.extents ||
      field.array.strides != other.field.array.strides)
    return;
  other.hierarchy.reset();
  std::swap(level_memory, other.level_memory);
  std::swap(buffers_, other.buffers_);
}

void* GridSolverState::buffer(std::size_t number, Index bytes) {
  buffers_.resize(std::max(buffers_.size(), number + 1));
  return buffers_[number].at_least(bytes, context);
}

}  // namespace millrace::detail::grid
