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
      draft_(blocks_, nullptr, &Table::Lock(device.table())->blocks),
      shipment_(device) {
  for (const NestedUse& nested : uses) {
    const Box box = nested.pattern.footprint(range);
    if (box.empty()) continue;
    windows_.emplace_back(nested.number, box);
    clauses_.push_back(clause_for(nested.use, box));
  }
  // The loop holds the table's blocks that it reaches, so they stay when the lock is gone.
  const Table::Lock table(device.table());
  expansion_ = expand(clauses_, {.creates = true}, draft_);
  resolve(expansion_, IfAbsent::create, draft_, device.backend());
  bytes_ = round_up(lay_out(draft_.fresh(), 0), allocation_alignment);
  for (Piece& piece : expansion_.pieces) {
    piece.moves = piece.moves && piece.block != nullptr && piece.block->fresh;
  }
}

bool Load::depends_on(const Load& earlier) {
  return std::ranges::any_of(earlier.expansion_.order, [&](PieceId id) {
    const Piece& piece = earlier.expansion_.pieces[id];
    if (!piece.moves || !piece.flow.from) return false;
    if (piece.role == Piece::Role::twinned) {
      return blocks_.find_twins(*piece.block->extra->twinned, piece.host).block != nullptr;
    }
    const bool is_run = piece.form == Piece::Form::run;
    return (is_run ? blocks_.find(piece.host) : blocks_.find(earlier.expansion_.host_array(piece)))
               .block != nullptr;
  });
}

std::optional<std::string> Load::clash_with(const JobArray& array) {
  const StridedArray touched = array.touched();
  const Interval addresses = touched.addresses();
  for (const Piece& piece : expansion_.pieces) {
    if (piece.moves && piece.host.overlaps(addresses) && (piece.flow.from || array.is_written()) &&
        may_overlap(expansion_.host_array(piece), touched)) {
      return *expansion_.labels.text(piece.label);
    }
  }
  return std::nullopt;
}

void Load::stow(std::byte* memory) {
  lay_out(draft_.fresh(), address_of(memory));
  add_snapshots(expansion_);
  const Table::Lock table(device_->table());
  Attached attached = attach(expansion_, draft_, false);
  for (const PieceId id : expansion_.order) {
    const Piece& piece = expansion_.pieces[id];
    if (!piece.moves) continue;
    if (piece.flow.fill || piece.role == Piece::Role::twinned) {
      shipment_.add(Channel::Way::up, expansion_, piece, draft_);
    } else {
      shipment_.up.add_unsent(expansion_, piece);
    }
    if (piece.flow.from) shipment_.add(Channel::Way::down, expansion_, piece, draft_);
  }
  shipment_.up.seal_upload(std::move(attached.images), draft_);
  shipment_.down.seal_download({}, draft_);
}

void Load::bind(std::span<Binding> bindings) const {
  for (std::size_t w = 0; w < windows_.size(); ++w) {
    const StridedArray array = device_array(expansion_, expansion_.roots[w], clauses_[w]);
    bindings[windows_[w].first] = {
        .box = windows_[w].second, .data = array.data, .strides = array.strides};
  }
}

}  // namespace millrace::detail
