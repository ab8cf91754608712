// Implements `is_present` and `device`, which ask whether and where data is on the device. `device`
// also uploads the pointers in that data which the host has changed, as in a swap.
#include <algorithm>
#include <span>
#include <vector>

#include "mapping/flatten/twins.hpp"
#include "mapping/scoped.hpp"
#include "mapping/variable_tracking.hpp"

namespace millrace::detail {
namespace {

constexpr std::size_t most_nested_pointers = 256;

/// The listed pointers and containers that the host has changed since they were attached.
struct ChangedPointers {
  /// Clauses for the containers, and for the structs that contain the pointers. They copy no data.
  std::vector<Clause> owners;
  /// Whether one of them pointed to mapped data, so that kernels are likely to use it.
  bool were_attached = false;
  /// Whether they lie in blocks that were created where memory is shared.
  bool shared = false;
};

std::span<const Attachment> attachments_in(const MappedBlock& block, Interval host) {
  const std::span all = block.attachments();
  return {std::ranges::lower_bound(all, host.begin, {}, &Attachment::host),
          std::ranges::lower_bound(all, host.end, {}, &Attachment::host)};
}

/// Returns the container itself, or the struct whose mapper lists the pointer.
std::byte* owner_of(const Attachment& attachment) {
  return attachment.object != nullptr ? attachment.object : pointer_to(attachment.host);
}

/// Returns the host range now pointed to. Its block may be larger, and contain destroyed objects.
Interval array_of(const Attachment& attachment) {
  Interval array;
  for_each_clause(*attachment.type, owner_of(attachment), [&](const ClauseDescriptor& desc) {
    if (attachment.object != nullptr && address_of(desc.slot) != attachment.host) return;
    if (desc.storage != nullptr) {
      array = desc.storage->array.addresses();
    } else if (const auto [first, count, stride] = desc.section; count > 0) {
      array.begin = address_of(desc.data) + (first * desc.type->bytes);
      array.end = array.begin + ((((count - 1) * stride) + 1) * desc.type->bytes);
    }
  });
  return array;
}

void add_owner(ChangedPointers& changed, const Attachment& attachment, const MappedBlock& block) {
  changed.were_attached = changed.were_attached || attachment.target != 0;
  changed.shared = changed.shared || block.shared;
  std::byte* const owner = owner_of(attachment);
  if (!changed.owners.empty() && changed.owners.back().descriptor.data == owner &&
      changed.owners.back().descriptor.type == attachment.type) {
    return;
  }
  ClauseDescriptor& desc =
      changed.owners.emplace_back(handle_clause(*attachment.type, owner)).descriptor;
  desc.direction = Direction::alloc;
  desc.slot = owner;
}

/// Checks all pointers in the range `host`, and the nearest few hundred in the data that those lead
/// to. The limit keeps a query about one node of a large graph cheap.
ChangedPointers find_changed_pointers(Interval host, Transaction& transaction) {
  ChangedPointers changed;
  std::vector ranges{host};
  std::size_t nested = 0;
  for (std::size_t r = 0; r < ranges.size() && nested < most_nested_pointers; ++r) {
    const MappedBlock* const block =
        transaction.find(Interval{ranges[r].begin, ranges[r].begin + 1}).block;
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
        if (ranges.back().empty()) ranges.pop_back();
      }
    }
  }
  return changed;
}

/// Uploads the pointers with their lengths, after the kernels that may use their old values.
/// \throws AbsentError if they pointed to mapped data, and no longer do.
void attach_changed_pointers(const ExecutorContext& context, const ChangedPointers& changed) {
  wait_for_chains();
  MapOperation op(context, Wait::yes);
  FlattenedClauses flat = op.flatten(changed.owners, {.shared = changed.shared},
                                     changed.were_attached ? IfAbsent::fail : IfAbsent::ignore);
  op.plan_upload(flat, true);
  op.finish([] {});
}

/// Writes the device form of mapped data. Returns the pointers in it that are stale on the device.
ChangedPointers write_mapped_form(const ExecutorContext& context, const Clause& clause,
                                  std::byte* form) {
  const ClauseDescriptor& desc = clause.descriptor;
  MapOperation op(context, Wait::yes);
  FlattenedClauses named = op.flatten({&clause, 1}, {.deep = false}, IfAbsent::fail);
  if (desc.kind == ClauseDescriptor::Kind::member &&
      desc.type->kind == TypeDescriptor::Kind::twinned) {
    const MapItem& top = named.items[named.roots.front().top];
    check_not_swapped(*top.block, top.host, op.transaction());
    // A twin that is a container is returned by value, like any other container.
    if (const TypeDescriptor& twin = desc.type->reaches.front()();
        twin.kind == TypeDescriptor::Kind::handle) {
      const Clause inner = handle_clause(twin, twin_at(*top.block, top.host.begin));
      named = op.flatten({&inner, 1}, {.deep = false, .shared = top.block->shared}, IfAbsent::fail);
    }
  }
  write_device_form(named, named.roots.front().field, form);
  const ItemId top = named.roots.front().top;
  const MappedBlock* const block = top != no_item ? named.items[top].block : nullptr;
  if (block == nullptr) return {};
  adopt_variable(desc, named.items[top], op.state());
  if (block->attachments().empty()) return {};
  return find_changed_pointers(named.items[top].host, op.transaction());
}

}  // namespace

bool is_present(const ExecutorContext& context, const Clause& clause) {
  if (is_no_op(context, {&clause, 1})) return true;
  MapOperation op(context, Wait::yes);
  const FlattenedClauses named =
      op.flatten({&clause, 1}, {.deep = false, .lenient = true}, IfAbsent::ignore);
  const ItemId top = named.roots.front().top;
  return top == no_item || named.items[top].block != nullptr || named.items[top].optional;
}

void device_form(const ExecutorContext& context, Clause clause, const ScopedRef* scope,
                 std::byte* form) {
  ClauseDescriptor& desc = clause.descriptor;
  if (scope != nullptr && desc.kind == ClauseDescriptor::Kind::pointer && desc.section.first == 0) {
    const auto entered = std::ranges::find_if(scope->clauses, [&](const Clause& other) {
      return other.descriptor.data == desc.data && other.descriptor.type == desc.type;
    });
    if (entered != scope->clauses.end()) desc.section = entered->descriptor.section;
  }
  if (is_no_op(context, {&clause, 1})) return write_host_form(clause, form);
  const ChangedPointers changed = write_mapped_form(context, clause, form);
  if (!changed.owners.empty()) attach_changed_pointers(context, changed);
}

}  // namespace millrace::detail
