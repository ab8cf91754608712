#include <algorithm>
#include <millrace/pipeline/detail/lodging.hpp>

#include "pipeline/footprint.hpp"
#include "pipeline/pattern.hpp"
#include "runtime/table/scope.hpp"

namespace millrace::detail {

Lodging::Lodging(const Context& executor, const Job& job, Purpose purpose) {
  const Stage& stage = job.stages.front();
  std::vector<std::pair<Use, Box>> sought;
  std::vector<Clause> clauses;
  for (const Use& use : stage.uses) {
    if (use.declaration == nullptr) continue;
    const Storage& storage = use.declaration->storage;
    const Box box =
        Pattern(*use.declaration, stage.iterations.rank).footprint(stage.iterations.box);
    if (storage.placement == Placement::device || box.empty()) continue;
    if (storage.nesting.held && purpose == Purpose::plan) {
      lodge(use, storage.array);
      continue;
    }
    sought.emplace_back(use, box);
    clauses.push_back(clause_for(use, box));
    clauses.back().optional = !storage.nesting.held;
  }
  const Context context{
      .instance = job.instance, .options = executor.options, .state = executor.state};
  if (purpose == Purpose::plan) {
    for (std::size_t c = 0; c < clauses.size(); ++c) {
      clauses[c].optional = false;
      if (anything_mapped() && is_present(context, clauses[c]))
        lodge(sought[c].first, sought[c].first.declaration->storage.array);
    }
    return;
  }

  order(executor.instance, job.instance);
  open_scope(context, clauses, scope_, Wait::yes).wait();
  if (!scope_) return;
  scope_->clauses.clear();  // The host changes nothing while it runs a loop.
  const Expansion& record = *scope_->hold.record;
  for (std::size_t c = 0; c < clauses.size(); ++c) {
    const Root& root = record.roots[c];
    if (record.pieces[root.top].block == nullptr) continue;
    // The window keeps its indices, whatever part of its array the device has.
    const auto& [use, box] = sought[c];
    StridedArray array = device_array(record, root, clauses[c]);
    Index first = address_of(array.data);
    for (int d = 0; d < array.rank; ++d) first -= box[d].begin * array.strides[d];
    array.data = pointer_to(first);
    array.extents = use.declaration->storage.array.extents;
    lodge(use, array);
  }
}

void Lodging::lodge(const Use& use, const StridedArray& array) {
  Storage storage = use.declaration->storage;
  storage.array = array;
  storage.placement = Placement::mapped;
  storage.nesting = {};
  std::unique_ptr<const Declaration, Release> declaration(
      Declaration::make(std::move(storage), use.declaration->access, false));
  lodgers_.push_back({use, std::move(declaration)});
}

const Binding* Lodging::visit(const Use& use) {
  const auto found = std::ranges::find(lodgers_, use, &Lodger::use);
  if (found == lodgers_.end()) return nullptr;
  binding_.declaration = found->declaration.get();
  return &binding_;
}

void Lodging::finish() {
  if (!scope_) return;
  scope_->note_launch();
  close_scope(scope_, Wait::yes).wait();
}

}  // namespace millrace::detail
