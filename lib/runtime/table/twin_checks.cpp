// Detects swapped objects that have twins, and host data that would have two device copies.
#include "runtime/table/twin_checks.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <millrace/core/error.hpp>
#include <set>
#include <string_view>

namespace millrace::detail {
namespace {

std::string_view bytes_in(const std::byte* object, const Type& type) {
  return {reinterpret_cast<const char*>(object), static_cast<std::size_t>(type.bytes)};
}

[[noreturn]] void refuse_two_copies(const std::string& named, const Block& other) {
  throw OverlapError(fmt::format(
      R"({} and "{}" are the same host data, but only one has twins, so the device would have two )"
      "versions; use the same mapper for both",
      named, *other.label()));
}

}  // namespace

void remember_originals(const Block& block, Interval host) {
  if (!block.extra->originals) return;
  std::memcpy(block.extra->originals->data() + (host.begin - block.host.begin),
              pointer_to(host.begin), host.size());
}

void check_not_swapped(const Block& block, Interval host, Draft& draft) {
  if (!block.extra->originals) return;
  const Type& type = *block.extra->twinned;
  std::set<std::string_view> changed;
  for (Index at = host.begin; at < host.end; at += type.bytes) {
    const std::string_view now = bytes_in(pointer_to(at), type);
    // Ignore objects of zero bytes only, because all empty containers look alike.
    if (now != bytes_in(block.extra->originals->data() + (at - block.host.begin), type) &&
        now.find_first_not_of('\0') != std::string_view::npos) {
      changed.insert(now);
    }
  }
  if (changed.empty()) return;
  for (const Block* const other : draft.twinned_blocks({0, huge})) {
    for (Index at = 0; other->extra->twinned == &type && at < other->host.size();
         at += type.bytes) {
      if (!changed.contains(bytes_in(other->extra->originals->data() + at, type))) continue;
      throw ArgumentError(fmt::format(
          R"("{}" was swapped with "{}" while mapped, but a twin stays with its object's address; )"
          "update both with `from` before the swap and with `to` after it",
          *block.label(), *other->label()));
    }
  }
}

void check_one_copy(Expansion& expansion, Draft& draft) {
  for (const Root& root : expansion.roots) {
    if (root.top == no_piece) continue;
    const Piece& top = expansion.pieces[root.top];
    if (!top.moves) continue;
    if (top.role == Piece::Role::twinned) {
      // A struct's block has only a pointer in place of a twinned member, so it is no second copy.
      const Block* const plain = draft.find(top.host).block;
      if (plain != nullptr && plain->snapshot() == nullptr && top.flow.from) {
        refuse_two_copies(expansion.labels.quoted(top.label), *plain);
      }
      continue;
    }
    for (const Block* const twins : draft.twinned_blocks(top.host)) {
      if ((top.flow.from || twins->extra->twins_return) &&
          may_overlap(twins->host_array(), expansion.host_array(top))) {
        refuse_two_copies(expansion.labels.quoted(top.label), *twins);
      }
    }
  }
}

}  // namespace millrace::detail
