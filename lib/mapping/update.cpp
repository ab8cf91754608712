// Implements `update`, which copies data that is already mapped to or from the device.
#include "mapping/map_operation.hpp"

namespace millrace::detail {
namespace {

/// Cancels the write-back of an item that was just copied, so that later host writes survive.
void cancel_writeback(const FlattenedClauses& flat, const MapItem& item) {
  MappedBlock& block = *item.block;
  if (!block.has_pending_parts()) return;
  const bool is_run = item.form == MapItem::Form::contiguous;
  if (is_run ? item.host == block.host : flat.host_array(item) == block.host_array()) {
    block.discard_writeback();
    return;
  }
  if (block.writeback_all) block.get_extra().writeback.add(block.host);
  block.writeback_all = false;
  block.extra->writeback.remove(flat.host_array(item));
}

}  // namespace

Token update(const ExecutorContext& context, std::span<const Clause> clauses, Wait wait) {
  if (is_no_op(context, clauses)) return {};
  const ProfilingRegion region("update", first_label(clauses));
  MapOperation op(context, wait);
  FlattenedClauses flat = op.flatten(clauses, {.updates = true}, IfAbsent::fail);
  const std::vector<Interval> kept = op.plan_upload(flat, true);
  const auto is_copied = [](const MapItem& item) {
    return item.block != nullptr && item.has_data && (item.flags.to || item.flags.from);
  };
  for (const ItemId id : flat.order) {
    const MapItem& item = flat.items[id];
    if (!is_copied(item)) continue;
    op.order_after(*item.block);
    if (item.flags.from)
      op.plan().add(TransferChannel::CopyDirection::to_host, flat, item, op.transaction());
  }
  op.plan().download.finalize_download(kept, op.transaction());
  return op.finish([&] {
    for (const MapItem& item : flat.items) {
      if (is_copied(item)) cancel_writeback(flat, item);
    }
  });
}

}  // namespace millrace::detail
