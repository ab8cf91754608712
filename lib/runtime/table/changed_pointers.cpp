#include "runtime/table/changed_pointers.hpp"

#include <algorithm>
#include <cstddef>
#include <span>

namespace millrace::detail {
namespace {

constexpr std::size_t most_nested_pointers = 256;

std::span<const Attachment> attachments_in(const Block& block, Interval host) {
  const std::span all = block.attachments();
  return {std::ranges::lower_bound(all, host.begin, {}, &Attachment::host),
          std::ranges::lower_bound(all, host.end, {}, &Attachment::host)};
}

/// The handle itself, or the struct whose mapper lists the pointer.
std::byte* owner_of(const Attachment& attachment) {
  return attachment.object != nullptr ? attachment.object : pointer_to(attachment.host);
}

/// The host data that it leads to now. Its block may be larger, and hold objects that have ended.
Interval array_of(const Attachment& attachment) {
  Interval array;
  for_each_part(*attachment.type, owner_of(attachment), [&](const Part& part) {
    if (attachment.object != nullptr && address_of(part.slot) != attachment.host) return;
    if (part.storage != nullptr) {
      array = part.storage->array.addresses();
    } else if (const auto [first, count, stride] = part.section; count > 0) {
      array.begin = address_of(part.data) + (first * part.type->bytes);
      array.end = array.begin + ((((count - 1) * stride) + 1) * part.type->bytes);
    }
  });
  return array;
}

void add_owner(ChangedPointers& changed, const Attachment& attachment, const Block& block) {
  changed.were_attached = changed.were_attached || attachment.target != 0;
  changed.shared = changed.shared || block.shared;
  std::byte* const owner = owner_of(attachment);
  if (!changed.owners.empty() && changed.owners.back().part.data == owner &&
      changed.owners.back().part.type == attachment.type) {
    return;
  }
  Part& part = changed.owners.emplace_back(handle_clause(*attachment.type, owner)).part;
  part.direction = Direction::alloc;
  part.slot = owner;
}

}  // namespace

ChangedPointers find_changed_pointers(Interval host, Draft& draft) {
  ChangedPointers changed;
  std::vector ranges{host};
  std::size_t nested = 0;
  for (std::size_t r = 0; r < ranges.size() && nested < most_nested_pointers; ++r) {
    const Block* const block = draft.find(Interval{ranges[r].begin, ranges[r].begin + 1}).block;
    if (block == nullptr) continue;
    std::span attachments = attachments_in(*block, ranges[r]);
    if (r > 0) {
      attachments = attachments.first(std::min(attachments.size(), most_nested_pointers - nested));
      nested += attachments.size();
    }
    for (const Attachment& one : attachments) {
      if (one.type == nullptr || one.unlisted) continue;
      if (one.pointee != fingerprint_of(pointer_to(one.host), one.bytes)) {
        add_owner(changed, one, *block);
      } else if (one.target != 0 && ranges.size() <= most_nested_pointers) {
        ranges.push_back(array_of(one));
        if (ranges.back().size() <= 0) ranges.pop_back();
      }
    }
  }
  return changed;
}

void attach_changed_pointers(const Context& context, const ChangedPointers& changed) {
  wait_for_chains();
  Call call(context, Wait::yes);
  Expansion expansion = call.expand(changed.owners, {.shared = changed.shared},
                                    changed.were_attached ? IfAbsent::fail : IfAbsent::ignore);
  call.send(expansion, true);
  call.finish([] {});
}

}  // namespace millrace::detail
