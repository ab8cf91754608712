// Checks the arrays that loops and algorithms hand out as Views, or put results in.
#include <fmt/core.h>

#include <algorithm>
#include <millrace/core/detail/text.hpp>
#include <millrace/core/error.hpp>
#include <millrace/loops/detail/window/argument_checks.hpp>

namespace millrace::detail {

Index leading_dimension(const StridedArray& array, Order order, const std::string& label) {
  const int fast = order == Order::left ? 0 : array.rank - 1;
  StridedArray padded = array;
  if (array.rank == 2 && array.extents[1 - fast] > 1) {
    padded.extents[fast] =
        std::max(array.extents[fast], array.strides[1 - fast] / array.element_bytes);
  }
  const StridedArray dense = dense_in(order, padded, nullptr);
  for (int d = 0; d < array.rank && array.bytes() > 0; ++d) {
    if (array.extents[d] > 1 && array.strides[d] != dense.strides[d]) {
      throw ArgumentError(fmt::format("the elements of {} are not in {}; ask for LayoutStride",
                                      named("window", label),
                                      order == Order::left ? "LayoutLeft" : "LayoutRight"));
    }
  }
  return array.rank > 0 ? padded.extents[fast] : 1;
}

StridedArray checked_destination(const StridedArray& destination, std::size_t count) {
  const Index elements = destination.bounds().volume();
  if (std::cmp_less(elements, count)) {
    throw ArgumentError(fmt::format(
        "a reduction has a value_count of {}, but its result has {} elements", count, elements));
  }
  if (destination.run_bytes() != destination.bytes() && count > 0) {
    throw ArgumentError("the result of a reduction must be contiguous");
  }
  if (destination.data == nullptr && count > 0) {
    throw ArgumentError("the result of a reduction has no memory");
  }
  return destination;
}

void check_length(const WindowSpec& range, std::size_t length) {
  const Index own = range.storage.array.extents[0];
  if (std::cmp_less(own, length)) {
    throw ArgumentError(
        fmt::format("the first input of an algorithm has {} elements, but its {} has only {}",
                    length, range.label() == "output" ? "output" : "second input", own));
  }
}

void check_same_or_disjoint(const WindowSpec& in, const WindowSpec& out, std::size_t length) {
  Box used;
  used[0] = {0, static_cast<Index>(length)};
  const StridedArray read = in.storage.array.section(used);
  const StridedArray written = out.storage.array.section(used);
  if (length > 0 && read != written && may_overlap(read, written)) {
    throw ArgumentError("the output of an algorithm overlaps its input without being the same");
  }
}

}  // namespace millrace::detail
