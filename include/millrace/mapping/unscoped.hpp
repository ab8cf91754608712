#pragma once

/// \file
/// `enter_data`, `exit_data` and `update`, which map and copy data without a scope.
///
/// Each call is ordered after the work on the executor's instance, and returns when its copies are
/// done. With `nowait` it returns a token, and the host must not touch the data before waiting for
/// that token. A call that throws has changed nothing.

#include <millrace/mapping/queries.hpp>
#include <millrace/runtime/token.hpp>

namespace millrace {
namespace detail {

template <class... Clauses>
Token enter_all(const Executor& exec, Wait wait, const Clauses&... clauses) {
  wait_for_chains();
  return enter_unscoped(exec.context(), std::vector<Clause>{clause_of(clauses)...}, wait);
}

template <Direction... D, class... Data, class... Named>
Token exit_all(const Executor& exec, Wait wait, const Directed<D, Data, Named>&... clauses) {
  static_assert((... && (D != Direction::to)), "millrace: exit_data takes from, release or erase");
  wait_for_chains();
  return exit_unscoped(exec.context(), std::vector<Clause>{clause_of(clauses)...}, wait);
}

template <Direction... D, class... Data, class... Named>
Token update_all(const Executor& exec, Wait wait, const Directed<D, Data, Named>&... clauses) {
  static_assert((... && (D == Direction::to || D == Direction::from)),
                "millrace: an update goes one way; give it `to` or `from`");
  wait_for_chains();
  return update(exec.context(), std::vector<Clause>{clause_of(clauses)...}, wait);
}

}  // namespace detail

/// Maps data, and keeps it on the device until the matching `exit_data`.
template <clause... Clauses>
void enter_data(const Executor& exec, const Clauses&... clauses) {
  detail::enter_all(exec, detail::Wait::yes, clauses...).wait();
}
template <clause... Clauses>
[[nodiscard]] Token enter_data(const Executor& exec, NoWait /*tag*/, const Clauses&... clauses) {
  return detail::enter_all(exec, detail::Wait::no, clauses...);
}

/// Undoes `enter_data`. It takes `from`, `release` and `erase`.
template <clause... Clauses>
void exit_data(const Executor& exec, const Clauses&... clauses) {
  detail::exit_all(exec, detail::Wait::yes, clauses...).wait();
}
template <clause... Clauses>
[[nodiscard]] Token exit_data(const Executor& exec, NoWait /*tag*/, const Clauses&... clauses) {
  return detail::exit_all(exec, detail::Wait::no, clauses...);
}

/// Copies mapped data `to` or `from` the device: an object, a member or a section. Pointers that
/// the host has changed are attached again.
template <clause... Clauses>
void update(const Executor& exec, const Clauses&... clauses) {
  detail::update_all(exec, detail::Wait::yes, clauses...).wait();
}
template <clause... Clauses>
[[nodiscard]] Token update(const Executor& exec, NoWait /*tag*/, const Clauses&... clauses) {
  return detail::update_all(exec, detail::Wait::no, clauses...);
}

}  // namespace millrace
