// Keeps the data of some loops mapped while they run, and points their windows at the device.
#include "pipeline/lodging.hpp"

#include <algorithm>
#include <millrace/runtime/detail/mapped_query.hpp>

#include "pipeline/footprint.hpp"
#include "pipeline/pattern.hpp"
#include "runtime/table/scope.hpp"

namespace millrace::detail {

Lodging::Lodging(const Context& executor, const Instance& instance, std::span<Stage> stages,
                 Purpose mode, Only windows) {
  const Context context{.instance = instance, .options = executor.options, .state = executor.state};
  std::vector<std::pair<Use*, Box>> sought;
  std::vector<Clause> clauses;
  for (Stage& stage : stages) {
    for (Use& use : stage.uses) {
      if (!use.is_bound() || (windows == Only::held && !use.held)) continue;
      const Storage& storage = use.declaration->storage;
      if (storage.placement == Placement::device || storage.placement == Placement::mapped)
        continue;
      const Box box =
          Pattern(*use.declaration, stage.iterations).unwrapped().footprint(stage.iterations.box);
      if (box.empty()) continue;
      const bool must_map = use.held || storage.nesting.held;
      Clause clause = clause_for(use, box);
      if (mode == Purpose::plan) {
        if (must_map || (anything_mapped() && is_present(context, clause)))
          redirect(use, storage.array);
        continue;
      }
      clause.optional = !must_map;
      clauses.push_back(std::move(clause));
      sought.emplace_back(&use, box);
    }
  }
  if (mode == Purpose::plan) return;

  order(executor.instance, instance);
  open_scope(context, clauses, scope_, Wait::yes).wait();
  if (!scope_) return;
  scope_->clauses.clear();  // The host changes nothing while it runs a loop.
  const Expansion& record = *scope_->hold.record;
  for (std::size_t c = 0; c < clauses.size(); ++c) {
    const Root& root = record.roots[c];
    if (record.pieces[root.top].block == nullptr) continue;
    // The window keeps its indices, whichever part of its array is on the device.
    const auto& [use, box] = sought[c];
    StridedArray array = device_array(record, root, clauses[c]);
    Index first = address_of(array.data);
    for (int d = 0; d < array.rank; ++d) first -= box[d].begin * array.strides[d];
    array.data = pointer_to(first);
    array.extents = use->declaration->storage.array.extents;
    redirect(*use, array);
  }
}

void Lodging::redirect(Use& use, const StridedArray& array) {
  Storage storage = use.declaration->storage;
  storage.array = array;
  storage.placement = Placement::mapped;
  storage.nesting = {};
  storage.dual = nullptr;
  specs_.push_back(adopt(Declaration::make(std::move(storage), use.declaration->access, {})));
  use.declaration = specs_.back().get();
}

void Lodging::finish(std::span<const StridedArray> results) {
  if (!scope_) return;
  std::vector<std::pair<std::byte*, std::vector<std::byte>>> values;
  for (const StridedArray& result : results) {
    if (scope_->device->backend().locate(result) == Memory::device) continue;
    scope_->context.instance.fence();
    values.emplace_back(result.data, std::vector(result.data, result.data + result.bytes()));
  }
  scope_->note_launch();
  close_scope(scope_, Wait::yes).wait();
  for (const auto& [place, value] : values) std::ranges::copy(value, place);
}

void refresh_mapped_results(const Context& executor, const Loop& loop) {
  if (!loop.kind().has_result || !anything_mapped()) return;
  const Context context{
      .instance = loop.instance(), .options = executor.options, .state = executor.state};
  if (shares_memory(context)) return;
  for (const StridedArray& result : loop.destinations()) {
    if (!is_mapped_anywhere(result)) continue;
    Storage storage;
    storage.array = result;
    const SharedDeclaration spec = adopt(Declaration::make(std::move(storage), {}, {}));
    const std::array clauses{clause_for({.declaration = spec.get()}, result.bounds())};
    if (is_present(context, clauses.front())) update(context, clauses, Wait::yes).wait();
  }
}

}  // namespace millrace::detail
