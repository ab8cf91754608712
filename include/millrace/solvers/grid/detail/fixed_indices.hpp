#pragma once

/// \file
/// Asks the host's optimiser whether an update's indices into windows can depend on the field.
///
/// With deferred checks, an access records how far its index is from the ends of its window
/// (`bounds_checks.hpp`). If the optimiser proves the records equal for any two Points that differ
/// only in their values, one checked sweep stands for all. Where it cannot, as without optimisation
/// or behind nvcc's wrapper of a lambda, the indices count as not fixed.

#include <millrace/solvers/grid/detail/stencil.hpp>

namespace millrace::detail::grid {

/// This must be a template, or nvcc would evaluate the builtin before the host's optimiser can.
template <class T>
[[gnu::always_inline]] inline int is_known(T value) {
  return __builtin_constant_p(value);
}

template <class S>
[[gnu::flatten]] inline OutOfBoundsFlag record_of(const S& stencil,
                                                  const typename S::Point& point) {
  const IndexingScope scope(Indexing::deferred_check);
  // With these two equal, each index is recorded unchanged.
  host_inner_index = host_check_index = {};
  host_out_of_bounds = {};
  static_cast<void>(stencil.update(point));
  return host_out_of_bounds;
}

/// The update is never called at run time. Without `hot`, g++ would not inline all of it.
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
    is_same = record_of(stencil, one) == record_of(stencil, other);
  }
  // If the optimiser duplicates this line for the path that skips the branch, `is_same` is
  // trivially known there. So is `control`, which rules that case out.
  return is_known(control) < is_known(is_same);
}

}  // namespace millrace::detail::grid
