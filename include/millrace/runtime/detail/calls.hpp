#pragma once

/// \file
/// What can be asked of a device's table of mapped data. Each call plans, checks and then commits,
/// so one that throws has changed nothing.

#include <memory>
#include <millrace/runtime/detail/context.hpp>
#include <millrace/runtime/detail/description.hpp>
#include <millrace/runtime/token.hpp>
#include <span>
#include <vector>

namespace millrace::detail {

/// Whether a call returns when its transfers are done, or with a token for them.
enum class Wait : bool { no, yes };

/// The holder of a region or of a loop. One that is destroyed while open copies nothing back.
struct Scope;
using ScopeHandle = std::shared_ptr<Scope>;

/// Whether kernels of `context` use host data where it is.
bool shares_memory(const Context& context);

/// Waits for the chains that were started. They find their mapped data only when they run, so every
/// call of a user's that changes the table comes after them.
void wait_for_chains();

/// Sets `scope`, unless there is nothing to hold.
Token open_scope(const Context& context, std::vector<Clause> clauses, ScopeHandle& scope,
                 Wait wait);
/// Resets `scope`.
Token close_scope(ScopeHandle& scope, Wait wait);
/// Closes `scope` whatever happens, and saves what can be saved. Then throws what went wrong.
void end_scope(ScopeHandle& scope);

Token enter_unscoped(const Context& context, std::span<const Clause> clauses, Wait wait);
Token exit_unscoped(const Context& context, std::span<const Clause> clauses, Wait wait);
Token update(const Context& context, std::span<const Clause> clauses, Wait wait);

bool is_present(const Context& context, const Clause& clause);
/// Writes the device's form of a pointer or a handle. `scope`, if set, knows the section of a
/// pointer that was given without one.
/// \throws AbsentError
void device_form(const Context& context, Clause clause, const Scope* scope, std::byte* image);

}  // namespace millrace::detail
