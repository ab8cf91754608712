// Implements `is_present` and `device`, which ask whether and where data is on the device.
#include <algorithm>

#include "runtime/table/changed_pointers.hpp"
#include "runtime/table/scope.hpp"
#include "runtime/table/twin_checks.hpp"

namespace millrace::detail {
namespace {

/// Writes the device form of mapped data. Returns the pointers in it that are stale on the device.
ChangedPointers write_mapped_form(const Context& context, const Clause& clause, std::byte* image) {
  const Part& part = clause.part;
  Call call(context, Wait::yes);
  Expansion named = call.expand({&clause, 1}, {.deep = false}, IfAbsent::fail);
  if (part.kind == Part::Kind::member && part.type->kind == Type::Kind::twinned) {
    const Piece& top = named.pieces[named.roots.front().top];
    check_not_swapped(*top.block, top.host, call.draft());
    // A twin that is a container is returned by value, like any other container.
    if (const Type& twin = part.type->reaches.front()(); twin.kind == Type::Kind::handle) {
      const Clause inner = handle_clause(twin, twin_at(*top.block, top.host.begin));
      named =
          call.expand({&inner, 1}, {.deep = false, .shared = top.block->shared}, IfAbsent::fail);
    }
  }
  write_form(named, named.roots.front().link, image);
  const PieceId top = named.roots.front().top;
  const Block* const block = top != no_piece ? named.pieces[top].block : nullptr;
  if (block == nullptr || block->attachments().empty()) return {};
  return find_changed_pointers(named.pieces[top].host, call.draft());
}

}  // namespace

bool is_present(const Context& context, const Clause& clause) {
  if (is_free(context, {&clause, 1})) return true;
  Call call(context, Wait::yes);
  const Expansion named =
      call.expand({&clause, 1}, {.deep = false, .lenient = true}, IfAbsent::ignore);
  const PieceId top = named.roots.front().top;
  return top == no_piece || named.pieces[top].block != nullptr || named.pieces[top].optional;
}

void device_form(const Context& context, Clause clause, const Scope* scope, std::byte* image) {
  Part& part = clause.part;
  if (scope != nullptr && part.kind == Part::Kind::pointer && part.section.first == 0) {
    const auto entered = std::ranges::find_if(scope->clauses, [&](const Clause& other) {
      return other.part.data == part.data && other.part.type == part.type;
    });
    if (entered != scope->clauses.end()) part.section = entered->part.section;
  }
  if (is_free(context, {&clause, 1})) return write_host_form(clause, image);
  const ChangedPointers changed = write_mapped_form(context, clause, image);
  if (!changed.owners.empty()) attach_changed_pointers(context, changed);
}

}  // namespace millrace::detail
