#pragma once

/// \file
/// Checks the layout and size of a callback's Views, a reduction's results and an algorithm's
/// ranges.

#include <millrace/loops/detail/window/window_spec.hpp>
#include <string>

namespace millrace::detail {

/// The distance in elements between columns, or for `Order::right` between rows.
/// \throws ArgumentError unless the array is contiguous in that order. Only a matrix may be padded.
Index leading_dimension(const StridedArray& array, Order order, const std::string& label);

/// Returns `destination` after checking it.
/// \throws ArgumentError unless it is contiguous and has at least `count` elements.
StridedArray checked_destination(const StridedArray& destination, std::size_t count);

/// \throws ArgumentError if `range` has fewer than `length` elements.
void check_length(const WindowSpec& range, std::size_t length);

/// \throws ArgumentError unless the first `length` elements of the two arrays are the same
/// elements, or do not overlap at all.
void check_same_or_disjoint(const WindowSpec& in, const WindowSpec& out, std::size_t length);

}  // namespace millrace::detail
