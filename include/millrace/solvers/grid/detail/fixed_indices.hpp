#pragma once

/// \file
/// Asks the host's optimiser whether an update's indices into windows can depend on the field.
///
/// A watched access notes how far its index is from the ends of its window (`checks.hpp`). If the
/// optimiser finds the notes equal for any two Points that differ only in their values, one
/// inspection speaks for all sweeps. Where it cannot tell, as without optimisation or behind nvcc's
/// wrapper of a lambda, the answer is no.

#include <millrace/solvers/grid/detail/stencil.hpp>

namespace millrace::detail::grid {

/// It is a template, or nvcc would answer before the host's optimiser can.
template <class T>
[[gnu::always_inline]] inline int is_known(T value) {
  return __builtin_constant_p(value);
}

template <class S>
[[gnu::flatten]] inline Strayed notes_of(const S& stencil, const typename S::Point& point) {
  const IndexingScope scope(Indexing::watched);
  // So each index is noted as it is.
  host_turn = host_proxy = {};
  host_strayed = {};
  static_cast<void>(stencil.update(point));
  return host_strayed;
}

/// It never calls the update. It claims to be hot, or g++ would not inline all of the update.
template <class S>
[[gnu::noinline, gnu::flatten, gnu::hot]] bool has_fixed_indices(const S& stencil) {
  struct {  // NOLINT(misc-const-correctness): the asm may write it.
    typename S::Point one;
    typename S::Point other;
    int control;
    bool is_run;
  } any{};
  // From here on, the optimiser knows none of these values.
  asm volatile("" : "+m"(any));
  const typename S::Point one = any.one;
  typename S::Point other = any.other;
  other.i = one.i;
  other.j = one.j;
  other.k = one.k;

  bool is_same = true;
  int control = 0;
  if (any.is_run) [[likely]] {
    control = any.control;
    is_same = notes_of(stencil, one) == notes_of(stencil, other);
  }
  // In a copy of these lines for the path that skips the branch, the control would be known too.
  return is_known(control) < is_known(is_same);
}

}  // namespace millrace::detail::grid
