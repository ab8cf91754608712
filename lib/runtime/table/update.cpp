// Implements `update`, which copies data that is already mapped to or from the device.
#include "runtime/table/call.hpp"

namespace millrace::detail {
namespace {

/// Cancels the write-back of an item that was just copied, so that later host writes survive.
void cancel_writeback(const Expansion& flat, const Piece& item) {
  Block& block = *item.block;
  if (!block.has_debt()) return;
  const bool is_run = item.form == Piece::Form::run;
  if (is_run ? item.host == block.host : flat.host_array(item) == block.host_array()) {
    block.forgive();
    return;
  }
  if (block.owed) block.more().debt.add(block.host);
  block.owed = false;
  block.extra->debt.settle(flat.host_array(item));
}

}  // namespace

Token update(const Context& context, std::span<const Clause> clauses, Wait wait) {
  if (is_free(context, clauses)) return {};
  const ToolRegion region("update", first_label(clauses));
  Call op(context, wait);
  Expansion flat = op.expand(clauses, {.updates = true}, IfAbsent::fail);
  const std::vector<Interval> kept = op.send(flat, true);
  const auto is_copied = [](const Piece& item) {
    return item.block != nullptr && item.moves && (item.flow.to || item.flow.from);
  };
  for (const PieceId id : flat.order) {
    const Piece& item = flat.pieces[id];
    if (!is_copied(item)) continue;
    op.touch(*item.block);
    if (item.flow.from) op.shipment().add(Channel::Way::down, flat, item, op.draft());
  }
  op.shipment().down.seal_download(kept, op.draft());
  return op.finish([&] {
    for (const Piece& item : flat.pieces) {
      if (is_copied(item)) cancel_writeback(flat, item);
    }
  });
}

}  // namespace millrace::detail
