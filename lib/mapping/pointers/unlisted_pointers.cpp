// Searches uploaded structs word by word for pointers that no mapper lists.
#include "mapping/pointers/unlisted_pointers.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <millrace/core/error.hpp>

#include "mapping/sort_by_address.hpp"

namespace millrace::detail {
namespace {

constexpr Index pointer_bytes = sizeof(void*);

/// Smaller values are too common as numbers, and no system has addresses of more than 56 bits.
bool looks_like_an_address(Index value) {
  return value >= Index{1} << 32U && value < Index{1} << 56U;
}

}  // namespace

void UnlistedPointers::search(MappedBlock& block, Interval host) {
  for (const StructSnapshot::Array& array : block.snapshot()->structs_from(host.begin)) {
    if (array.host.begin >= host.end) return;
    const Index end = std::min(host.end, array.host.end);
    if (array.type->alignment >= pointer_bytes) {
      search(block, array, {round_up(std::max(host.begin, array.host.begin), pointer_bytes), end});
    }
    host.begin = end;
  }
}

void UnlistedPointers::search(MappedBlock& block, const StructSnapshot::Array& array,
                              Interval host) {
  const TypeDescriptor& type = *array.type;
  const unsigned char* const members = type.has_pointers ? type.members() : nullptr;
  const std::span attachments = block.attachments();
  auto next = std::ranges::partition_point(
      attachments, [&](const Attachment& one) { return one.host + one.bytes <= host.begin; });
  Index offset = (host.begin - array.host.begin) % type.bytes;
  for (Index at = host.begin; at + pointer_bytes <= host.end;
       at += pointer_bytes, offset += pointer_bytes) {
    if (offset >= type.bytes) offset = 0;
    while (next != attachments.end() && next->host + next->bytes <= at) ++next;
    const Index value = word_at(pointer_to(at));
    if (next != attachments.end() && next->host < at + pointer_bytes) {
      if (!next->unlisted) continue;
      values_->begin_change(block, *transaction_);
      send({&block, &type, at, offset}, *next);
    } else if ((members != nullptr && members[offset] == MemberMap::pointer) ||
               (block.fresh && looks_like_an_address(value) &&
                is_taken_for_a_pointer({&block, &type, at, offset}))) {
      found_.emplace_back(&block, Attachment{.host = at, .bytes = pointer_bytes, .unlisted = true});
      send({&block, &type, at, offset}, found_.back().second);
    }
  }
}

bool UnlistedPointers::is_taken_for_a_pointer(const Word& word) {
  const Index value = word_at(pointer_to(word.address));
  const MappedBlock* const target = transaction_->find_pointee(value);
  // A `std::string` or a `std::list` points into itself, and is left alone.
  if (target == nullptr || (target == word.block && word.type->may_own)) return false;
  if (member_bytes(*word.type, word.offset) != 0 ||
      listed_number_bytes(*word.type, pointer_to(word.address - word.offset), word.offset) != 0) {
    return false;
  }
  if (value != target->host.begin && value != target->host.end) refuse(word, *target);
  return true;
}

void UnlistedPointers::refuse(const Word& word, const MappedBlock& target) {
  throw ArgumentError(fmt::format(
      R"(the member at byte {} of a {} in "{}" points into "{}", which is mapped, but no mapper )"
      "lists that member; list a pointer as tofrom(t.pointer, 0) and a number as "
      "tofrom(t.number), or use skip(t.member) if kernels do not need it",
      word.offset, name_of(*word.type), *word.block->label(), *target.label()));
}

void UnlistedPointers::send(const Word& word, Attachment& attachment) {
  attachment.target = word_at(pointer_to(word.address));
  MappedBlock* const target = transaction_->find_pointee(attachment.target);
  if (target != nullptr && target->kind != MappedBlock::Kind::dense) refuse(word, *target);
  values_->set(attachment, attachment.target + (target != nullptr ? target->shift() : 0));
  if (target != nullptr) target->pointed_at = true;
}

void UnlistedPointers::attach() {
  for (auto first = found_.begin(); first != found_.end();) {
    MappedBlock& block = *first->first;
    values_->begin_change(block, *transaction_);
    auto& list = block.get_extra().attachments;
    for (; first != found_.end() && first->first == &block; ++first) list.push_back(first->second);
    sort_by_address(list, [](const Attachment& one) { return one.host; });
  }
}

}  // namespace millrace::detail
