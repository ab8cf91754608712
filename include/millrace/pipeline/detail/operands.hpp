#pragma once

/// \file
/// Checks of the arrays that loops and algorithms hand out, or put results in.

#include <millrace/pipeline/detail/declaration.hpp>
#include <string>

namespace millrace::detail {

/// The elements from one column to the next, or for `Order::right` from one row to the next.
/// \throws ArgumentError unless the array is in that order, and is a matrix if it has padding.
Index leading_dimension(const StridedArray& array, Order order, const std::string& label);

/// Returns `destination`.
/// \throws ArgumentError unless it has room for `count` elements, in one piece.
StridedArray with_room(const StridedArray& destination, std::size_t count);

/// \throws ArgumentError unless `range` has `length` elements, or more.
void check_length(const Declaration& range, std::size_t length);

/// \throws ArgumentError unless the first `length` elements of both are the same, or apart.
void check_apart(const Declaration& in, const Declaration& out, std::size_t length);

}  // namespace millrace::detail
