// Implements `update`, which copies data that is already mapped to or from the device.
#include "runtime/table/call.hpp"

namespace millrace::detail {
namespace {

/// Cancels the write-back of an item that was just copied, so that later host writes survive.
void settle_debt(const Expansion& expansion, const Piece& piece) {
  Block& block = *piece.block;
  if (!block.has_debt()) return;
  const bool is_run = piece.form == Piece::Form::run;
  if (is_run ? piece.host == block.host : expansion.host_array(piece) == block.host_array()) {
    block.forgive();
    return;
  }
  if (block.owed) block.more().debt.add(block.host);
  block.owed = false;
  block.extra->debt.settle(expansion.host_array(piece));
}

}  // namespace

Token update(const Context& context, std::span<const Clause> clauses, Wait wait) {
  if (is_free(context, clauses)) return {};
  const ToolRegion region("update", first_label(clauses));
  Call call(context, wait);
  Expansion expansion = call.expand(clauses, {.updates = true}, IfAbsent::fail);
  const std::vector<Interval> kept = call.send(expansion, true);
  const auto travels = [](const Piece& piece) {
    return piece.block != nullptr && piece.moves && (piece.flow.to || piece.flow.from);
  };
  for (const PieceId id : expansion.order) {
    const Piece& piece = expansion.pieces[id];
    if (!travels(piece)) continue;
    call.touch(*piece.block);
    if (piece.flow.from) call.shipment().add(Channel::Way::down, expansion, piece, call.draft());
  }
  call.shipment().down.seal_download(kept, call.draft());
  return call.finish([&] {
    for (const Piece& piece : expansion.pieces) {
      if (travels(piece)) settle_debt(expansion, piece);
    }
  });
}

}  // namespace millrace::detail
