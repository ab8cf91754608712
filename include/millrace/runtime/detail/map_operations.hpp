#pragma once

/// \file
/// The operations on a device's table of mapped data. Each one plans, checks and then commits, so
/// one that throws has changed nothing.

#include <memory>
#include <millrace/runtime/detail/descriptors.hpp>
#include <millrace/runtime/detail/executor_context.hpp>
#include <millrace/runtime/token.hpp>
#include <span>
#include <vector>

namespace millrace::detail {

/// Whether a call returns when its transfers are done, or with a token for them.
enum class Wait : bool { no, yes };

/// A region's or a loop's reference to mapped data. Destroyed while open, it copies nothing back.
struct ScopedRef;
using ScopeHandle = std::shared_ptr<ScopedRef>;

/// Whether kernels of `context` use host data where it is.
bool shares_memory(const ExecutorContext& context);

/// Waits for all started chains. They look up their mapped data only when they run, so every user's
/// call that changes the table must wait for them first.
void wait_for_chains();

/// Maps the data of `clauses`, and sets `scope` unless nothing needs to be mapped.
Token open_scope(const ExecutorContext& context, std::vector<Clause> clauses, ScopeHandle& scope,
                 Wait wait);
/// Releases the data, with the copies to the host that its clauses ask for, and resets `scope`.
Token close_scope(ScopeHandle& scope, Wait wait);
/// Closes `scope` even after an error, and copies back what it can. Then it throws that error.
void end_scope(ScopeHandle& scope);

/// These implement `enter_data`, `exit_data` and `update`.
Token enter_unscoped(const ExecutorContext& context, std::span<const Clause> clauses, Wait wait);
Token exit_unscoped(const ExecutorContext& context, std::span<const Clause> clauses, Wait wait);
Token update(const ExecutorContext& context, std::span<const Clause> clauses, Wait wait);

bool is_present(const ExecutorContext& context, const Clause& clause);
/// Writes to `form` the value that a pointer or a handle, such as a View, has on the device. If a
/// pointer was given without a section, and `scope` is set, the section comes from there.
/// \throws AbsentError if the data is not mapped.
void device_form(const ExecutorContext& context, Clause clause, const ScopedRef* scope,
                 std::byte* form);

}  // namespace millrace::detail
