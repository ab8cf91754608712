#pragma once

/// \file
/// The kernels behind `transform`, `transform_reduce` and `inclusive_scan`.

#include <functional>
#include <millrace/loops/parallel_for.hpp>
#include <millrace/loops/parallel_reduce.hpp>
#include <millrace/loops/parallel_scan.hpp>

namespace millrace::detail {

/// Returns its argument. It is also the placeholder for an input or an output that is absent.
struct IdentityOp {
  template <class T>
  KOKKOS_FUNCTION T operator()(const T& value) const {
    return value;
  }
};

/// Calls `operation`. Device code cannot call `std::plus` or `std::multiplies`, so they have
/// overloads that do the arithmetic themselves.
template <class Operation, class... Values>
KOKKOS_FUNCTION auto call_operation(const Operation& operation, const Values&... values) {
  return operation(values...);
}
template <class T, class A, class B>
KOKKOS_FUNCTION auto call_operation(const std::plus<T>& /*operation*/, const A& a, const B& b) {
  if constexpr (std::is_void_v<T>) {
    return a + b;
  } else {
    return static_cast<T>(static_cast<T>(a) + static_cast<T>(b));
  }
}
template <class T, class A, class B>
KOKKOS_FUNCTION auto call_operation(const std::multiplies<T>& /*operation*/, const A& a,
                                    const B& b) {
  if constexpr (std::is_void_v<T>) {
    return a * b;
  } else {
    return static_cast<T>(static_cast<T>(a) * static_cast<T>(b));
  }
}

/// Applies an operation to element `i` of one input window, or of two.
template <class Operation, class First, class Second = IdentityOp>
struct Elementwise {
  static constexpr bool binary = is_window<Second>;
  Operation operation;
  First first;
  Second second;

  KOKKOS_FUNCTION auto operator()(Index i) const {
    if constexpr (binary) {
      return call_operation(operation, first(i), second(i));
    } else {
      return call_operation(operation, first(i));
    }
  }

  /// A policy over the first input. It throws if the second input is shorter.
  [[nodiscard]] auto policy(const Executor& exec) const {
    if constexpr (binary) check_length(second.spec(), first.size());
    return Kokkos::RangePolicy<Kokkos::IndexType<Index>>(exec.space(), 0, first.size());
  }

  /// A `from` window on `range`. It throws if that is too short, or partly overlaps an input.
  template <class Range>
  [[nodiscard]] auto output(Range& range) const {
    auto out = window(from(range).label("output"));
    check_length(out.spec(), first.size());
    check_same_or_disjoint(first.spec(), out.spec(), first.size());
    if constexpr (binary) check_same_or_disjoint(second.spec(), out.spec(), first.size());
    return out;
  }
};

/// Makes an `Elementwise` with a `to` window on each range.
template <class Operation, class... Ranges>
auto elementwise(const Operation& operation, const Ranges&... ranges) {
  using Result = Elementwise<Operation, decltype(window(to(ranges)))...>;
  if constexpr (Result::binary) {
    return Result{operation, window(to(ranges).label("input"))...};
  } else {
    return Result{operation, window(to(ranges).label("input"))..., {}};
  }
}

/// A value that may be absent. An absent value acts as the identity of any join, so the user need
/// not supply one.
template <class T>
struct OptionalValue {
  T value{};
  bool has_value = false;

  template <class Join>
  KOKKOS_FUNCTION void add(const Join& join, const OptionalValue& other) {
    if (!other.has_value) return;
    value = has_value ? static_cast<T>(call_operation(join, value, other.value)) : other.value;
    has_value = true;
  }
};

template <class Elements, class Out>
struct Transform {
  Elements elements;
  Out out;

  KOKKOS_FUNCTION void operator()(Index i) const {
    out(i) = static_cast<typename Out::value_type>(elements(i));
  }
};

/// The body of a reduction over `start` and the elements. If `Out` is a window, it is also the body
/// of a scan that writes each prefix to `out`.
template <class Elements, class T, class Join, class Out = IdentityOp>
struct Fold {
  using value_type = OptionalValue<T>;
  /// Asks for `OrderedScan` on a GPU even if nothing is streamed. Kokkos's scan would join out of
  /// order there.
  using joins_in_order = void;
  Elements elements;
  value_type start;
  Join joiner;
  Out out;

  KOKKOS_FUNCTION void join(value_type& into, const value_type& other) const {
    into.add(joiner, other);
  }
  KOKKOS_FUNCTION void operator()(Index i, value_type& running) const {
    if (i == 0) join(running, start);
    join(running, {static_cast<T>(elements(i)), true});
  }
  KOKKOS_FUNCTION void operator()(Index i, value_type& running, bool final) const
    requires is_window<Out>
  {
    (*this)(i, running);
    if (final) out(i) = static_cast<typename Out::value_type>(running.value);
  }
};

template <class Elements, class Range>
void transform(const Executor& exec, const Elements& elements, Range& range) {
  const auto policy = elements.policy(exec);
  const auto out = elements.output(range);
  parallel_for_chunked(exec, "millrace::transform", policy,
                       Transform<Elements, std::remove_const_t<decltype(out)>>{elements, out});
  exec.space().fence("millrace::transform");
}

template <class Elements, class T, class Join>
T reduce_elements(const Executor& exec, const Elements& elements, const T& init, const Join& join) {
  OptionalValue<T> total;
  parallel_reduce_chunked(exec, "millrace::transform_reduce", elements.policy(exec),
                          Fold<Elements, T, Join>{elements, {init, true}, join, {}}, total);
  return total.has_value ? total.value : init;
}

template <class Elements, class Range, class Join, class T>
void scan_elements(const Executor& exec, const Elements& elements, Range& range, const Join& join,
                   const OptionalValue<T>& start) {
  const auto out = elements.output(range);
  parallel_scan_chunked(
      exec, "millrace::inclusive_scan", elements.policy(exec),
      Fold<Elements, T, Join, std::remove_const_t<decltype(out)>>{elements, start, join, out});
  exec.space().fence("millrace::inclusive_scan");
}

}  // namespace millrace::detail
