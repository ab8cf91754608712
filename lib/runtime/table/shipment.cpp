// Sorts items into uploads and downloads, and runs the mappers' hooks on arrays of twins.
#include "runtime/table/shipment.hpp"

#include <algorithm>
#include <millrace/runtime/detail/dual_views.hpp>
#include <ranges>

#include "runtime/table/twin_checks.hpp"

namespace millrace::detail {

void Shipment::add(Channel::Way direction, const Expansion& flat, const Piece& item,
                   Draft& transaction) {
  if (item.role == Piece::Role::twinned)
    return add_twins(direction, *item.block, item.host, transaction);
  if (direction == Channel::Way::down) mark_modified(*item.block, flat.dual_of(item));
  (direction == Channel::Way::up ? up : down).add(flat, item);
}

void Shipment::mark_modified(const Block& block, DualFlags* named) {
  DualFlags* const dual = block.extra && block.extra->dual ? block.extra->dual.get() : named;
  if (dual != nullptr) return_to_host_side(*dual, *block.label());
}

void Shipment::add_twins(Channel::Way direction, const Block& block, Interval host,
                         Draft& transaction) {
  const Type& type = *block.extra->twinned;
  if (direction == Channel::Way::down) {
    check_not_swapped(block, host, transaction);
    unpacked_.emplace_back(&block, host);
  }
  std::byte* const twins = twin_at(block, host.begin);
  const Block* const mapped =
      transaction.find(Interval{address_of(twins), address_of(twins) + 1}).block;
  (direction == Channel::Way::up ? uploaded_ : downloaded_)
      .push_back({block.extra->serial, pointer_to(host.begin), host.size() / type.bytes, twins,
                  mapped != nullptr ? mapped->run_at(address_of(twins)).first : twins, &type});
}

void Shipment::sort_and_merge(std::vector<Twins>& list) {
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

bool Shipment::unpack_to(const Context& context) {
  sort_and_merge(uploaded_);
  bool any = false;
  for (const Twins& one : uploaded_ | std::views::reverse) {
    if (one.type->stages->unpack_to == nullptr) continue;
    one.type->stages->unpack_to(context, one.twins, one.device, one.count);
    any = true;
  }
  return any;
}

bool Shipment::pack_from(const Context& context) {
  sort_and_merge(downloaded_);
  bool any = false;
  for (const Twins& one : downloaded_) {
    if (one.type->stages->pack_from == nullptr) continue;
    one.type->stages->pack_from(context, one.twins, one.device, one.count);
    any = true;
  }
  return any;
}

void Shipment::unpack_from() {
  down.finish();
  for (const Twins& one : downloaded_ | std::views::reverse) {
    one.type->stages->unpack_from(one.twins, one.host, one.count);
  }
  for (const auto& [block, host] : unpacked_) remember_originals(*block, host);
}

}  // namespace millrace::detail
