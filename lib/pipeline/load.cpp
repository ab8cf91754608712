// Deep-copies the structs that one chunk touches, for windows over structs with mappers.
#include "pipeline/load.hpp"

#include <algorithm>
#include <millrace/core/error.hpp>

#include "pipeline/footprint.hpp"
#include "runtime/table/resolve.hpp"
#include "runtime/table/table.hpp"

namespace millrace::detail {

std::vector<NestedUse> nested_uses(std::span<const Stage> stages) {
  std::vector<NestedUse> found;
  for (const Stage& stage : stages) {
    for (int u = 0; u < std::ssize(stage.uses); ++u) {
      const Use& use = stage.uses[u];
      if (!has_structs(use)) continue;
      found.push_back(
          {u, use, Pattern(*use.declaration, stage.iterations, usual_blocks).unwrapped()});
    }
  }
  return found;
}

Load::Load(std::span<const NestedUse> uses, const Box& range, Device& device)
    : device_(&device),
      transaction_(blocks_, nullptr, &Table::Lock(device.table())->blocks),
      transfers_(device) {
  for (const NestedUse& nested : uses) {
    const Box box = nested.pattern.footprint(range);
    if (box.empty()) continue;
    windows_.emplace_back(nested.number, box);
    clauses_.push_back(clause_for(nested.use, box));
  }
  // The loop has references to the mapped blocks that it reaches, so they outlast this lock.
  const Table::Lock table(device.table());
  flattened_ = expand(clauses_, {.creates = true}, transaction_);
  resolve(flattened_, IfAbsent::create, transaction_, device.backend());
  bytes_ = round_up(lay_out(transaction_.fresh(), 0), allocation_alignment);
  for (Piece& item : flattened_.pieces) {
    item.moves = item.moves && item.block != nullptr && item.block->fresh;
  }
}

bool Load::depends_on(const Load& earlier) {
  return std::ranges::any_of(earlier.flattened_.order, [&](PieceId id) {
    const Piece& item = earlier.flattened_.pieces[id];
    if (!item.moves || !item.flow.from) return false;
    if (item.role == Piece::Role::twinned) {
      return blocks_.find_twins(*item.block->extra->twinned, item.host).block != nullptr;
    }
    const bool is_run = item.form == Piece::Form::run;
    return (is_run ? blocks_.find(item.host) : blocks_.find(earlier.flattened_.host_array(item)))
               .block != nullptr;
  });
}

std::optional<std::string> Load::clash_with(const JobArray& group) {
  const StridedArray touched = group.touched();
  const Interval addresses = touched.addresses();
  for (const Piece& item : flattened_.pieces) {
    if (item.moves && item.host.overlaps(addresses) && (item.flow.from || group.is_written()) &&
        may_overlap(flattened_.host_array(item), touched)) {
      return *flattened_.labels.text(item.label);
    }
  }
  return std::nullopt;
}

void Load::stow(std::byte* memory) {
  lay_out(transaction_.fresh(), address_of(memory));
  add_snapshots(flattened_);
  const Table::Lock table(device_->table());
  Attached attached = attach(flattened_, transaction_, false);
  for (const PieceId id : flattened_.order) {
    const Piece& item = flattened_.pieces[id];
    if (!item.moves) continue;
    if (item.flow.fill || item.role == Piece::Role::twinned) {
      transfers_.add(Channel::Way::up, flattened_, item, transaction_);
    } else {
      transfers_.up.add_unsent(flattened_, item);
    }
    if (item.flow.from) transfers_.add(Channel::Way::down, flattened_, item, transaction_);
  }
  transfers_.up.seal_upload(std::move(attached.images), transaction_);
  transfers_.down.seal_download({}, transaction_);
}

void Load::bind(std::span<Binding> bindings) const {
  for (std::size_t w = 0; w < windows_.size(); ++w) {
    const StridedArray array = device_array(flattened_, flattened_.roots[w], clauses_[w]);
    bindings[windows_[w].first] = {
        .box = windows_[w].second, .data = array.data, .strides = array.strides};
  }
}

}  // namespace millrace::detail
