// Maps data when a region or a loop begins, and unmaps it when that ends.
#include "mapping/scoped.hpp"

#include <algorithm>
#include <millrace/core/error.hpp>

#include "mapping/unmapping.hpp"
#include "mapping/variable_tracking.hpp"

namespace millrace::detail {
namespace {

/// What to do about data that cannot be copied back: throw and stay open, close and then throw, or
/// copy nothing back in the first place.
enum class OnLostData : std::uint8_t { fail, report, discard };

/// Drops the reference of `scope`.
Token unmap(ScopedRef& scope, OnLostData how, Wait wait) {
  const ProfilingRegion region("exit", first_label(scope.clauses));
  MapOperation op(scope.context, scope.device, wait);
  if (op.state().closed) {
    scope.ref.blocks.clear();
    return {};
  }
  FlattenedClauses current;
  Unmapping unmapping(op);
  unmapping.drop(scope.ref.blocks, how == OnLostData::discard);
  if (how != OnLostData::discard) {
    const auto has_changed = [](const Root& root) {
      return root.field.is_handle() && !root.field.is_unchanged();
    };
    const auto returns = [](const MapItem& item) { return item.has_data && item.flags.from; };
    if (!scope.clauses.empty() &&
        (std::ranges::any_of(scope.ref.record->items, returns) || unmapping.has_writebacks()) &&
        (std::ranges::any_of(scope.ref.roots, has_changed) || !scope.ref.is_unchanged())) {
      current = op.flatten(scope.clauses, {.lenient = true}, IfAbsent::ignore);
      unmapping.request_current(current);
    }
    unmapping.request_recorded(scope.ref, Unmapping::CopyBack::as_entered);
    unmapping.follow_variables(scope.ref);
  }
  if (how == OnLostData::fail && !unmapping.error_message().empty()) {
    throw ArgumentError(unmapping.error_message());
  }
  Token token = unmapping.finish([&] {
    scope.ref.blocks.clear();
    op.state().scoped.erase(&scope.ref);
  });
  if (!unmapping.error_message().empty()) throw ArgumentError(unmapping.error_message());
  return token;
}

}  // namespace

ScopedRef::~ScopedRef() {
  if (ref.blocks.empty()) return;
  try {
    unmap(*this, OnLostData::discard, Wait::yes).wait();
  } catch (...) {  // The device has failed, and will say so again.
    PresentTable::Lock(device->table())->scoped.erase(&ref);
  }
}

void ScopedRef::note_launch() const {
  StreamEvent event = device->backend().record_stream_event(context.instance.stream);
  if (event) PresentTable::Lock(device->table())->loops[context.instance.stream] = std::move(event);
}

Token open_scope(const ExecutorContext& context, std::vector<Clause> clauses, ScopeHandle& scope,
                 Wait wait) {
  refuse_exit_clauses(clauses);
  if (is_no_op(context, clauses)) return {};
  const ProfilingRegion region("enter", first_label(clauses));
  const auto opened = std::make_shared<ScopedRef>();
  opened->context = context;
  MapOperation op(context, wait);
  const auto record = std::make_shared<FlattenedClauses>(op.flatten(clauses, {}, IfAbsent::create));
  op.plan_upload(*record, false);
  MappingRef ref(record, record->roots, op.transaction().new_stamp());
  ref.variables = find_variables(clauses, ref);
  op.order_after(ref.blocks);
  return op.finish([&] {
    if (ref.blocks.empty()) return;
    for (MappedBlock* const block : ref.blocks) ++block->ref_count;
    opened->device = op.device();
    opened->clauses = std::move(clauses);
    opened->ref = std::move(ref);
    op.state().scoped.insert(&opened->ref);
    scope = opened;
  });
}

Token close_scope(ScopeHandle& scope, Wait wait) {
  Token token = scope ? unmap(*scope, OnLostData::fail, wait) : Token();
  scope = nullptr;
  return token;
}

void end_scope(ScopeHandle& scope) {
  const ScopeHandle ending = std::move(scope);
  if (ending) unmap(*ending, OnLostData::report, Wait::yes).wait();
}

}  // namespace millrace::detail
