// Computes the device values of pointers and containers, and records them in their blocks.
#include "runtime/table/attach.hpp"

#include <algorithm>
#include <cstring>
#include <millrace/core/error.hpp>

namespace millrace::detail {
namespace {

Index device_address(const Expansion& expansion, const Link& link) {
  if (link.target == no_piece) return 0;
  const Piece& target = expansion.pieces[link.target];
  const Block* const block = target.block;
  Index address = target.host.begin;
  if (block != nullptr && block->kind == Block::Kind::dense) {
    address += block->shift();
  } else if (block != nullptr) {
    const StridedArray array = expansion.device_array(target);
    if (array.strides != expansion.host_array(target).strides && array.bounds().volume() > 1) {
      throw OverlapError("a pointer cannot lead into \"" + *block->label() +
                         "\", whose elements lie otherwise on the device");
    }
    address = address_of(array.data);
  } else if (target.host.size() == 0 && !target.flow.shared) {
    return 0;
  }
  return address - link.offset;
}

void note(std::vector<Reshaped>& list, const Reshaped& reshaped) {
  if (list.empty() || list.back() != reshaped) list.push_back(reshaped);
}

void prefetch_target(const Expansion& expansion, const Link& now) {
  if (std::to_address(expansion.links.end()) - &now <= prefetch_distance) return;
  const PieceId target = (&now)[prefetch_distance].target;
  if (target != no_piece) __builtin_prefetch(expansion.pieces[target].block);
}

/// Returns how many consecutive fields, from `first` on, lie in the same allocation.
std::size_t links_in_a_row(const Expansion& expansion, const Link& first) {
  const Link* const end = std::to_address(expansion.links.end());
  if (first.area == no_piece) return 1;
  return std::find_if(&first, end, [&](const Link& link) { return link.area != first.area; }) -
         &first;
}

/// Sorts the attachments of a block. Where several have one address, the newest is kept.
void tidy(Block& block) {
  auto& list = block.extra->attachments;
  if (std::ranges::adjacent_find(list, std::greater_equal{}, &Attachment::host) == list.end())
    return;
  std::ranges::sort(list, {},
                    [](const Attachment& one) { return std::pair(one.host, one.pending); });
  std::size_t last = 0;
  for (const Attachment& next : std::span(list).subspan(1)) {
    const Attachment& old = list[last];
    if (old.host == next.host && old.pending != 0 && old.bytes == sizeof(void*) &&
        old.fingerprint != next.fingerprint) {
      throw ArgumentError("a pointer in \"" + *block.label() +
                          "\" is mapped with two sections that lie apart; give one around both");
    }
    if (old.host != next.host) {
      list[++last] = next;
    } else if (next.type != nullptr) {
      list[last] = next;
    } else {
      // The pointer was attached without its struct, so the struct's lengths were not uploaded.
      list[last].pending = next.pending;
      list[last].fingerprint = next.fingerprint;
      list[last].target = next.target;
      list[last].unlisted = false;
    }
  }
  list.resize(last + 1);
}

}  // namespace

void write_form(const Expansion& expansion, const Link& link, std::byte* image) {
  if (!link.is_handle()) {
    const Index address = device_address(expansion, link);
    std::memcpy(image, &address, sizeof(address));
    return;
  }
  const bool has_shape = link.target != no_piece && expansion.pieces[link.target].shape != 0;
  const StridedArray array = has_shape ? expansion.device_array(expansion.pieces[link.target])
                                       : bytes_at(pointer_to(device_address(expansion, link)), 0);
  link.type->attach(link.object, array, image);
}

Clause handle_clause(const Type& type, std::byte* object) {
  return {.part = {.type = &type, .data = object, .section = {.count = 1}, .label = {}},
          .label = {},
          .keep = nullptr};
}

void write_host_form(const Clause& clause, std::byte* image) {
  // With no blocks, every pointer keeps its host address.
  Blocks none;
  Draft draft(none, nullptr);
  const Expansion named = expand({&clause, 1}, {.deep = false, .shared = true}, draft);
  write_form(named, named.roots.front().link, image);
}

Attached attach(Expansion& expansion, Draft& draft, bool updates) {
  Attached result;
  auto& words = result.images.words;
  words.reserve(expansion.links.size());
  const auto add_to = [&](Block& block) -> Attachment& {
    result.images.open(block, draft);
    return block.more().attachments.emplace_back();
  };
  // Changes to existing blocks are deferred, as their attachments must stay sorted for the search.
  std::vector<std::pair<Block*, Attachment>> later;

  for (Link& link : expansion.links) {
    prefetch_target(expansion, link);
    const Interval slot{address_of(link.slot), address_of(link.slot) + link.bytes};
    const Blocks::Match match = link.area != no_piece
                                    ? Blocks::Match{expansion.pieces[link.area].block, true}
                                    : draft.find(slot);
    if (match.block == nullptr || !match.contains || !draft.may_change(*match.block)) continue;
    Block& block = *match.block;

    const std::size_t first = words.size();
    for (std::size_t at = 0; at < link.bytes; at += sizeof(words[0])) words.push_back(0);
    Attachment* const old = block.fresh ? nullptr : block.attachment_at(slot.begin);
    // A member that is named on its own keeps the device form that its struct's mapper gave it.
    if (link.area == no_piece && link.is_handle() && old != nullptr && old->object == nullptr &&
        old->type != nullptr)
      link.type = old->type;
    write_form(expansion, link, reinterpret_cast<std::byte*>(&words[first]));
    if (block.fresh && block.attachments().empty())
      block.more().attachments.reserve(links_in_a_row(expansion, link));
    // Fill the attachment in place, because copying what was just written stalls the processor.
    Attachment& now = block.fresh ? add_to(block) : later.emplace_back(&block, Attachment{}).second;
    now.host = slot.begin;
    now.bytes = link.bytes;
    now.pending = static_cast<std::uint32_t>(first + 1);
    now.fingerprint = fingerprint_of(reinterpret_cast<std::byte*>(&words[first]), link.bytes);
    if (link.type != nullptr) now.pointee = link.fingerprint;
    if (link.type != nullptr && !link.is_handle()) now.object = link.object;
    now.type = link.type;
    if (Block* const target =
            link.target != no_piece ? expansion.pieces[link.target].block : nullptr) {
      now.target = target->host.begin;
      target->pointed_at = true;
    }
    if (block.fresh) continue;
    const bool reshaped = now.object != nullptr &&
                          (old == nullptr || old->object == nullptr || old->pointee != now.pointee);
    const bool sent = link.flow.to && (updates || link.flow.always);
    if (reshaped && !sent) note(result.reshaped, {&block, link.object, link.type});
    if (old == nullptr || reshaped || old->unlisted || old->fingerprint != now.fingerprint)
      continue;
    words.resize(first);
    // A container may change on the host and still have the same device form.
    if (link.is_handle() && old->object == nullptr) old->pointee = now.pointee;
    later.pop_back();
  }
  for (const auto& [block, attachment] : later) add_to(*block) = attachment;
  for (Block* const block : result.images.blocks) tidy(*block);
  return result;
}

void detach(Attachment& attachment, Images& images) {
  std::byte* const slot = pointer_to(attachment.host);
  if (attachment.unlisted) return images.set(attachment, attachment.target);
  attachment.target = 0;
  const Type* const type = attachment.object == nullptr ? attachment.type : nullptr;
  if (type == nullptr && attachment.bytes == sizeof(void*))
    return images.set(attachment, word_at(slot));

  attachment.pending = static_cast<std::uint32_t>(images.words.size() + 1);
  images.words.resize(images.words.size() + ceil_div(attachment.bytes, sizeof(images.words[0])));
  // A container that needs conversion has no valid host form, so it is zeroed on the device.
  if (type != nullptr && !type->converts())
    write_host_form(handle_clause(*type, slot), images.of(attachment));
  attachment.fingerprint = fingerprint_of(images.of(attachment), attachment.bytes);
}

std::vector<Interval> unattached(const Expansion& expansion) {
  std::vector<Interval> found;
  std::size_t next = 0;
  for (const Link& link : expansion.links) {
    const Block* const block = link.area != no_piece ? expansion.pieces[link.area].block : nullptr;
    if (block == nullptr) continue;
    // In an array of structs, the fields come in the same order as the attachments.
    const Index slot = address_of(link.slot);
    const std::span list = block->attachments();
    const Attachment* const old =
        next < list.size() && list[next].host == slot ? &list[next] : block->attachment_at(slot);
    if (old == nullptr) found.push_back({slot, slot + link.bytes});
    next = old != nullptr ? old + 1 - list.data() : 0;
  }
  return found;
}

void find_reshaped(Block& block, std::vector<Reshaped>& found) {
  for (const Attachment& one : block.attachments()) {
    if (one.object != nullptr && one.pointee != fingerprint_of(pointer_to(one.host), one.bytes))
      note(found, {&block, one.object, one.type});
  }
}

}  // namespace millrace::detail
