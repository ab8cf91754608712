// Keeps the data of some loops mapped while they run, and points their windows at the device.
#include "loops/scoped_mapping.hpp"

#include <algorithm>
#include <millrace/runtime/detail/mapped_query.hpp>

#include "engine/access/access_pattern.hpp"
#include "engine/access/window_clauses.hpp"
#include "mapping/scoped.hpp"

namespace millrace::detail {

ScopedMapping::ScopedMapping(const ExecutorContext& executor, const AnyExecutionSpace& instance,
                             std::span<Stage> stages, RunMode mode, Windows windows) {
  const ExecutorContext context{
      .instance = instance, .options = executor.options, .state = executor.state};
  std::vector<std::pair<WindowUse*, Box>> sought;
  std::vector<Clause> clauses;
  for (Stage& stage : stages) {
    for (WindowUse& use : stage.uses) {
      if (!use.is_bound() || (windows == Windows::kept_on_device && !use.kept_on_device)) continue;
      const Storage& storage = use.spec->storage;
      if (storage.placement == Placement::device || storage.placement == Placement::mapped)
        continue;
      const Box box =
          AccessPattern(*use.spec, stage.iterations).unwrapped().footprint(stage.iterations.box);
      if (box.empty()) continue;
      const bool must_map = use.kept_on_device || storage.nesting.mapped_whole;
      Clause clause = window_clause(use, box);
      if (mode == RunMode::dry_run) {
        if (must_map || (anything_mapped() && is_present(context, clause)))
          redirect(use, storage.array);
        continue;
      }
      clause.optional = !must_map;
      clauses.push_back(std::move(clause));
      sought.emplace_back(&use, box);
    }
  }
  if (mode == RunMode::dry_run) return;

  order_instances(executor.instance, instance);
  open_scope(context, clauses, scope_, Wait::yes).wait();
  if (!scope_) return;
  scope_->clauses.clear();  // The host changes nothing while it runs a loop.
  const FlattenedClauses& record = *scope_->ref.record;
  for (std::size_t c = 0; c < clauses.size(); ++c) {
    const Root& root = record.roots[c];
    if (record.items[root.top].block == nullptr) continue;
    // The window keeps its indices, whichever part of its array is on the device.
    const auto& [use, box] = sought[c];
    StridedArray array = device_array(record, root, clauses[c]);
    Index first = address_of(array.data);
    for (int d = 0; d < array.rank; ++d) first -= box[d].begin * array.strides[d];
    array.data = pointer_to(first);
    array.extents = use->spec->storage.array.extents;
    redirect(*use, array);
  }
}

void ScopedMapping::redirect(WindowUse& use, const StridedArray& array) {
  Storage storage = use.spec->storage;
  storage.array = array;
  storage.placement = Placement::mapped;
  storage.nesting = {};
  storage.dual = nullptr;
  specs_.push_back(adopt(WindowSpec::make(std::move(storage), use.spec->access, {})));
  use.spec = specs_.back().get();
}

void ScopedMapping::finish(std::span<const StridedArray> results) {
  if (!scope_) return;
  std::vector<std::pair<std::byte*, std::vector<std::byte>>> values;
  for (const StridedArray& result : results) {
    if (scope_->device->backend().memory_kind_of(result) == MemoryKind::device) continue;
    scope_->context.instance.fence();
    values.emplace_back(result.data, std::vector(result.data, result.data + result.bytes()));
  }
  scope_->note_launch();
  close_scope(scope_, Wait::yes).wait();
  for (const auto& [place, value] : values) std::ranges::copy(value, place);
}

void refresh_mapped_results(const ExecutorContext& executor, const Loop& loop) {
  if (!loop.kind().has_result || !anything_mapped()) return;
  const ExecutorContext context{
      .instance = loop.instance(), .options = executor.options, .state = executor.state};
  if (shares_memory(context)) return;
  for (const StridedArray& result : loop.destinations()) {
    if (!is_mapped_anywhere(result)) continue;
    Storage storage;
    storage.array = result;
    const SharedWindowSpec spec = adopt(WindowSpec::make(std::move(storage), {}, {}));
    const std::array clauses{window_clause({.spec = spec.get()}, result.bounds())};
    if (is_present(context, clauses.front())) update(context, clauses, Wait::yes).wait();
  }
}

}  // namespace millrace::detail
