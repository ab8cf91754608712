#pragma once

/// \file
/// Streamed versions of `std::transform`, `std::transform_reduce` and `std::inclusive_scan`.
///
/// Each takes an executor on the default execution space and contiguous host ranges, and returns
/// when its work is done. An operation must be callable on the device, or be `std::plus` or
/// `std::multiplies`.

#include <functional>
#include <millrace/loops/detail/launch/algorithm_kernels.hpp>

namespace millrace {

/// `out[i] = operation(in[i])`. `out` may be `in`.
/// \throws ArgumentError if `out` is shorter than `in`, or overlaps it in any other way.
template <contiguous_range In, contiguous_range Out, loop_body Operation>
void transform(const Executor& exec, const In& in, Out&& out, const Operation& operation) {
  detail::transform(exec, detail::elementwise(operation, in), out);
}

/// `out[i] = operation(first[i], second[i])`, for each element of `first`.
template <contiguous_range First, contiguous_range Second, contiguous_range Out,
          loop_body Operation>
void transform(const Executor& exec, const First& first, const Second& second, Out&& out,
               const Operation& operation) {
  detail::transform(exec, detail::elementwise(operation, first, second), out);
}

/// Reduces `init` and every `operation(in[i])` with `join`, which must be associative and
/// commutative.
template <contiguous_range In, bitwise_copyable T, loop_body Join, loop_body Operation>
[[nodiscard]] T transform_reduce(const Executor& exec, const In& in, T init, const Join& join,
                                 const Operation& operation) {
  return detail::reduce_elements(exec, detail::elementwise(operation, in), init, join);
}

/// Reduces `init` and every `operation(first[i], second[i])` with `join`. The defaults give the
/// inner product.
/// \throws ArgumentError if `second` is shorter than `first`.
template <contiguous_range First, contiguous_range Second, bitwise_copyable T,
          loop_body Join = std::plus<>, loop_body Operation = std::multiplies<>>
[[nodiscard]] T transform_reduce(const Executor& exec, const First& first, const Second& second,
                                 T init, const Join& join = {}, const Operation& operation = {}) {
  return detail::reduce_elements(exec, detail::elementwise(operation, first, second), init, join);
}

/// Sets `out[i]` to `in[0]` through `in[i]`, combined in order with `join`, which must be
/// associative. `out` may be `in`.
/// \throws ArgumentError if `out` is shorter than `in`, or overlaps it in any other way.
template <contiguous_range In, contiguous_range Out, loop_body Join = std::plus<>>
void inclusive_scan(const Executor& exec, const In& in, Out&& out, const Join& join = {}) {
  detail::scan_elements(exec, detail::elementwise(detail::IdentityOp{}, in), out, join,
                        detail::OptionalValue<std::ranges::range_value_t<In>>{});
}

/// An inclusive scan that starts from `init`, as if that came before `in[0]`.
template <contiguous_range In, contiguous_range Out, loop_body Join, bitwise_copyable T>
void inclusive_scan(const Executor& exec, const In& in, Out&& out, const Join& join, T init) {
  detail::scan_elements(exec, detail::elementwise(detail::IdentityOp{}, in), out, join,
                        detail::OptionalValue<T>{init, true});
}

}  // namespace millrace
