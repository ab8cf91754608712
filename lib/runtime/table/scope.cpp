// Maps data when a region or a loop begins, and unmaps it when that ends.
#include "runtime/table/scope.hpp"

#include <algorithm>
#include <millrace/core/error.hpp>

#include "runtime/table/departure.hpp"
#include "runtime/table/variables.hpp"

namespace millrace::detail {
namespace {

/// What to do about data that cannot be copied back: throw and stay open, close and return the
/// message, or copy nothing back in the first place.
enum class OnLostData : std::uint8_t { fail, report, discard };

/// Drops the reference of `scope`. Returns the message about lost data, which is usually empty.
std::string unmap(Scope& scope, OnLostData how, Wait wait, Token& token) {
  const ToolRegion region("exit", first_label(scope.clauses));
  Call op(scope.context, scope.device, wait);
  if (op.state().closed) {
    scope.hold.blocks.clear();
    return {};
  }
  Expansion current;
  Departure unmapping(op);
  unmapping.drop(scope.hold.blocks, how == OnLostData::discard);
  if (how != OnLostData::discard) {
    const auto has_changed = [](const Root& root) {
      return root.link.is_handle() && !root.link.is_unchanged();
    };
    const auto returns = [](const Piece& item) { return item.moves && item.flow.from; };
    if (!scope.clauses.empty() &&
        (std::ranges::any_of(scope.hold.record->pieces, returns) || unmapping.has_debts()) &&
        (std::ranges::any_of(scope.hold.roots, has_changed) || !scope.hold.is_unchanged())) {
      current = op.expand(scope.clauses, {.lenient = true}, IfAbsent::ignore);
      unmapping.current(current);
    }
    unmapping.recorded(scope.hold, Departure::Wanted::as_entered);
    unmapping.follow_variables(scope.hold);
  }
  if (how == OnLostData::fail && !unmapping.complaint().empty()) {
    throw ArgumentError(unmapping.complaint());
  }
  token = unmapping.finish([&] {
    scope.hold.blocks.clear();
    op.state().scopes.erase(&scope.hold);
  });
  return unmapping.complaint();
}

}  // namespace

Scope::~Scope() {
  if (hold.blocks.empty()) return;
  try {
    Token token;
    unmap(*this, OnLostData::discard, Wait::yes, token);
  } catch (...) {  // The device has failed, and will say so again.
    Table::Lock(device->table())->scopes.erase(&hold);
  }
}

void Scope::note_launch() const {
  Checkpoint event = device->backend().checkpoint(context.instance.stream);
  if (event) Table::Lock(device->table())->loops[context.instance.stream] = std::move(event);
}

Token open_scope(const Context& context, std::vector<Clause> clauses, ScopeHandle& scope,
                 Wait wait) {
  refuse_exit_clauses(clauses);
  if (is_free(context, clauses)) return {};
  const ToolRegion region("enter", first_label(clauses));
  const auto opened = std::make_shared<Scope>();
  opened->context = context;
  Call op(context, wait);
  const auto record = std::make_shared<Expansion>(op.expand(clauses, {}, IfAbsent::create));
  op.send(*record, false);
  Hold ref(record, record->roots, op.draft().new_stamp());
  ref.variables = find_variables(clauses, ref);
  op.touch(ref.blocks);
  return op.finish([&] {
    if (ref.blocks.empty()) return;
    for (Block* const block : ref.blocks) ++block->holders;
    opened->device = op.device();
    opened->clauses = std::move(clauses);
    opened->hold = std::move(ref);
    op.state().scopes.insert(&opened->hold);
    scope = opened;
  });
}

Token close_scope(ScopeHandle& scope, Wait wait) {
  Token token;
  if (scope) unmap(*scope, OnLostData::fail, wait, token);
  scope = nullptr;
  return token;
}

void end_scope(ScopeHandle& scope) {
  const ScopeHandle ending = std::move(scope);
  Token token;
  const std::string message = ending ? unmap(*ending, OnLostData::report, Wait::yes, token) : "";
  if (!message.empty()) throw ArgumentError(message);
}

}  // namespace millrace::detail
