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
enum class Closing : std::uint8_t { whole, salvage, discard };

/// Drops the reference of `scope`. Returns the message about lost data, which is usually empty.
std::string close(Scope& scope, Closing how, Wait wait, Token& token) {
  const ToolRegion region("exit", first_label(scope.clauses));
  Call call(scope.context, scope.device, wait);
  if (call.state().closed) {
    scope.hold.blocks.clear();
    return {};
  }
  Expansion current;
  Departure departure(call);
  departure.drop(scope.hold.blocks, how == Closing::discard);
  if (how != Closing::discard) {
    const auto has_changed = [](const Root& root) {
      return root.link.is_handle() && !root.link.is_unchanged();
    };
    const auto returns = [](const Piece& piece) { return piece.moves && piece.flow.from; };
    if (!scope.clauses.empty() &&
        (std::ranges::any_of(scope.hold.record->pieces, returns) || departure.has_debts()) &&
        (std::ranges::any_of(scope.hold.roots, has_changed) || !scope.hold.is_unchanged())) {
      current = call.expand(scope.clauses, {.lenient = true}, IfAbsent::ignore);
      departure.current(current);
    }
    departure.recorded(scope.hold, Departure::Wanted::as_entered);
    departure.follow_variables(scope.hold);
  }
  if (how == Closing::whole && !departure.complaint().empty()) {
    throw ArgumentError(departure.complaint());
  }
  token = departure.finish([&] {
    scope.hold.blocks.clear();
    call.state().scopes.erase(&scope.hold);
  });
  return departure.complaint();
}

}  // namespace

Scope::~Scope() {
  if (hold.blocks.empty()) return;
  try {
    Token token;
    close(*this, Closing::discard, Wait::yes, token);
  } catch (...) {  // The device has failed, and will say so again.
    Table::Lock(device->table())->scopes.erase(&hold);
  }
}

void Scope::note_launch() const {
  Checkpoint checkpoint = device->backend().checkpoint(context.instance.stream);
  if (checkpoint)
    Table::Lock(device->table())->loops[context.instance.stream] = std::move(checkpoint);
}

Token open_scope(const Context& context, std::vector<Clause> clauses, ScopeHandle& scope,
                 Wait wait) {
  refuse_exit_clauses(clauses);
  if (is_free(context, clauses)) return {};
  const ToolRegion region("enter", first_label(clauses));
  const auto opened = std::make_shared<Scope>();
  opened->context = context;
  Call call(context, wait);
  const auto record = std::make_shared<Expansion>(call.expand(clauses, {}, IfAbsent::create));
  call.send(*record, false);
  Hold hold(record, record->roots, call.draft().new_stamp());
  hold.variables = find_variables(clauses, hold);
  call.touch(hold.blocks);
  return call.finish([&] {
    if (hold.blocks.empty()) return;
    for (Block* const block : hold.blocks) ++block->holders;
    opened->device = call.device();
    opened->clauses = std::move(clauses);
    opened->hold = std::move(hold);
    call.state().scopes.insert(&opened->hold);
    scope = opened;
  });
}

Token close_scope(ScopeHandle& scope, Wait wait) {
  Token token;
  if (scope) close(*scope, Closing::whole, wait, token);
  scope = nullptr;
  return token;
}

void end_scope(ScopeHandle& scope) {
  const ScopeHandle ending = std::move(scope);
  Token token;
  const std::string complaint = ending ? close(*ending, Closing::salvage, Wait::yes, token) : "";
  if (!complaint.empty()) throw ArgumentError(complaint);
}

}  // namespace millrace::detail
