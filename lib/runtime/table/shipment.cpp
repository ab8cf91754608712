// Sorts items into uploads and downloads, and runs the mappers' hooks on arrays of twins.
#include "runtime/table/shipment.hpp"

#include <algorithm>
#include <millrace/runtime/detail/dual_views.hpp>
#include <ranges>

#include "runtime/table/twin_checks.hpp"

namespace millrace::detail {

void Shipment::add(Channel::Way way, const Expansion& expansion, const Piece& piece, Draft& draft) {
  if (piece.role == Piece::Role::twinned) return add_twins(way, *piece.block, piece.host, draft);
  if (way == Channel::Way::down) mark_modified(*piece.block, expansion.dual_of(piece));
  (way == Channel::Way::up ? up : down).add(expansion, piece);
}

void Shipment::mark_modified(const Block& block, DualFlags* named) {
  DualFlags* const dual = block.extra && block.extra->dual ? block.extra->dual.get() : named;
  if (dual != nullptr) return_to_host_side(*dual, *block.label());
}

void Shipment::add_twins(Channel::Way way, const Block& block, Interval host, Draft& draft) {
  const Type& type = *block.extra->twinned;
  if (way == Channel::Way::down) {
    check_not_swapped(block, host, draft);
    unpacked_.emplace_back(&block, host);
  }
  std::byte* const twins = twin_at(block, host.begin);
  const Block* const mapped = draft.find(Interval{address_of(twins), address_of(twins) + 1}).block;
  (way == Channel::Way::up ? sent_ : fetched_)
      .push_back({block.extra->serial, pointer_to(host.begin), host.size() / type.bytes, twins,
                  mapped != nullptr ? mapped->run_at(address_of(twins)).first : twins, &type});
}

void Shipment::tidy(std::vector<Twins>& list) {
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
  tidy(sent_);
  bool any = false;
  for (const Twins& one : sent_ | std::views::reverse) {
    if (one.type->stages->unpack_to == nullptr) continue;
    one.type->stages->unpack_to(context, one.twins, one.device, one.count);
    any = true;
  }
  return any;
}

bool Shipment::pack_from(const Context& context) {
  tidy(fetched_);
  bool any = false;
  for (const Twins& one : fetched_) {
    if (one.type->stages->pack_from == nullptr) continue;
    one.type->stages->pack_from(context, one.twins, one.device, one.count);
    any = true;
  }
  return any;
}

void Shipment::unpack_from() {
  down.finish();
  for (const Twins& one : fetched_ | std::views::reverse) {
    one.type->stages->unpack_from(one.twins, one.host, one.count);
  }
  for (const auto& [block, host] : unpacked_) remember_originals(*block, host);
}

}  // namespace millrace::detail
