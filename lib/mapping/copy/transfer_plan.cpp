// Sorts items into uploads and downloads, and runs the mappers' hooks on arrays of twins.
#include "mapping/copy/transfer_plan.hpp"

#include <algorithm>
#include <millrace/runtime/detail/dual_views.hpp>
#include <ranges>

#include "mapping/flatten/twins.hpp"

namespace millrace::detail {

void TransferPlan::add(TransferChannel::CopyDirection direction, const FlattenedClauses& flat,
                       const MapItem& item, Transaction& transaction) {
  if (item.role == MapItem::Role::twinned)
    return add_twins(direction, *item.block, item.host, transaction);
  if (direction == TransferChannel::CopyDirection::to_host)
    mark_modified(*item.block, flat.dual_of(item));
  (direction == TransferChannel::CopyDirection::to_device ? upload : download).add(flat, item);
}

void TransferPlan::mark_modified(const MappedBlock& block, DualFlags* named) {
  DualFlags* const dual = block.extra && block.extra->dual ? block.extra->dual.get() : named;
  if (dual != nullptr) return_to_host_side(*dual, *block.label());
}

void TransferPlan::add_twins(TransferChannel::CopyDirection direction, const MappedBlock& block,
                             Interval host, Transaction& transaction) {
  const TypeDescriptor& type = *block.extra->twinned;
  if (direction == TransferChannel::CopyDirection::to_host) {
    check_not_swapped(block, host, transaction);
    unpacked_.emplace_back(&block, host);
  }
  std::byte* const twins = twin_at(block, host.begin);
  const MappedBlock* const mapped =
      transaction.find(Interval{address_of(twins), address_of(twins) + 1}).block;
  (direction == TransferChannel::CopyDirection::to_device ? uploaded_ : downloaded_)
      .push_back({block.extra->serial, pointer_to(host.begin), host.size() / type.bytes, twins,
                  mapped != nullptr ? mapped->run_at(address_of(twins)).first : twins, &type});
}

void TransferPlan::sort_and_merge(std::vector<Twins>& list) {
  std::ranges::sort(list, {}, [](const Twins& one) { return std::pair(one.serial, one.host); });
  std::vector<Twins> merged;
  for (const Twins& next : list) {
    Twins* const last = merged.empty() ? nullptr : &merged.back();
    const Index from_last =
        last != nullptr ? (address_of(next.host) - address_of(last->host)) / next.type->bytes : 0;
    if (last != nullptr && last->type == next.type && last->serial == next.serial &&
        from_last <= last->count) {
      last->count = std::max(last->count, from_last + next.count);
    } else {
      merged.push_back(next);
    }
  }
  list = std::move(merged);
}

bool TransferPlan::unpack_to(const ExecutorContext& context) {
  sort_and_merge(uploaded_);
  bool any = false;
  for (const Twins& one : uploaded_ | std::views::reverse) {
    if (one.type->hooks->unpack_to == nullptr) continue;
    one.type->hooks->unpack_to(context, one.twins, one.device, one.count);
    any = true;
  }
  return any;
}

bool TransferPlan::pack_from(const ExecutorContext& context) {
  sort_and_merge(downloaded_);
  bool any = false;
  for (const Twins& one : downloaded_) {
    if (one.type->hooks->pack_from == nullptr) continue;
    one.type->hooks->pack_from(context, one.twins, one.device, one.count);
    any = true;
  }
  return any;
}

void TransferPlan::unpack_from() {
  const std::optional<MergeConflict> conflict = download.finish();
  for (const Twins& one : downloaded_ | std::views::reverse) {
    one.type->hooks->unpack_from(one.twins, one.host, one.count);
  }
  for (const auto& [block, host] : unpacked_) remember_originals(*block, host);
  if (conflict) throw MergeConflict(*conflict);
}

}  // namespace millrace::detail
