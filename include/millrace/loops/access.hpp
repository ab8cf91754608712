#pragma once

/// \file
/// `Access`, with which a window declares the elements that each iteration of a loop touches.

#include <concepts>
#include <cstdint>
#include <functional>
#include <initializer_list>
#include <memory>
#include <millrace/core/detail/box.hpp>
#include <string>
#include <utility>
#include <vector>

namespace millrace {

/// How many elements an iteration reaches beyond its own, in one dimension.
struct Halo {
  Index below = 0;
  Index above = 0;
  /// Whether the dimension is periodic. Set by `wrap`.
  bool wraps = false;

  Halo() = default;
  /// A halo of the same width on both sides.
  Halo(Index both) : below(both), above(both) {}  // NOLINT(google-explicit-constructor)
  /// `Halo(2, 0)` reaches from i-2 to i.
  explicit Halo(Index lower_side, Index upper_side) : below(lower_side), above(upper_side) {}
};

/// A halo in a periodic dimension: past one end of the array, it continues at the other. The body
/// must use indices within the array, such as `(i + 1) % n`.
[[nodiscard]] inline Halo wrap(Index below, Index above) {
  Halo halo(below, above);
  halo.wraps = true;
  return halo;
}
[[nodiscard]] inline Halo wrap(Index both) { return wrap(both, both); }

/// One halo for all dimensions that follow a loop index, or a list with one for each dimension.
class Halos {
 public:
  // NOLINTBEGIN(google-explicit-constructor): they let users write `.halo = 1`.
  Halos() = default;
  Halos(Index all) : list_{Halo(all)} {}
  Halos(Halo all) : list_{all} {}
  Halos(std::initializer_list<Halo> each) : list_(each) {}
  Halos(std::vector<Halo> each) : list_(std::move(each)) {}
  // NOLINTEND(google-explicit-constructor)

  [[nodiscard]] const std::vector<Halo>& list() const { return list_; }

 private:
  std::vector<Halo> list_;
};

/// Iteration i owns the `|stride|` elements that start at `(i / divisor) * stride + offset`.
/// The division rounds down.
struct Mapping {
  Index stride = 1;
  Index offset = 0;
  Index divisor = 1;
};

namespace detail {

/// Maps a range of iterations to the range of indices that they touch, where only the user's code
/// or data can tell.
struct RangeFunction {
  std::function<Interval(Index begin, Index end)> of;
  /// The addresses of the row offsets that `of` reads, if they are known.
  Interval source = {};
};

}  // namespace detail

/// How the body indexes one dimension of an array. The functions below make one.
struct Dimension {
  enum class Kind : std::uint8_t { follow, fixed, whole, ends };

  Kind kind = Kind::whole;
  int loop_index = 0;
  Mapping mapping = {};
  Index begin = 0;
  Index end = 0;
  /// If this is set, it replaces `mapping`.
  std::shared_ptr<const detail::RangeFunction> function = nullptr;

  /// Allows `.dims = whole()` without braces.
  operator std::vector<Dimension>() const { return {*this}; }  // NOLINT(*-explicit-constructor)
};

/// The dimension's index follows the loop index `loop_index`, where the first is 0.
[[nodiscard]] inline Dimension follow(int loop_index, const Mapping& mapping = {}) {
  return {.kind = Dimension::Kind::follow, .loop_index = loop_index, .mapping = mapping};
}

/// The iterations [begin, end) touch the half-open range of indices that `function(begin, end)`
/// returns as a pair. The host calls `function` some hundreds of times before the loop.
template <class Function>
  requires requires(const Function& function, Index i) {
    { function(i, i).first } -> std::convertible_to<Index>;
    { function(i, i).second } -> std::convertible_to<Index>;
  }
[[nodiscard]] Dimension follow(int loop_index, Function function) {
  Dimension dimension = follow(loop_index);
  dimension.function = std::make_shared<const detail::RangeFunction>(
      detail::RangeFunction{[function = std::move(function)](Index begin, Index end) {
        const auto range = function(begin, end);
        return detail::Interval{static_cast<Index>(range.first), static_cast<Index>(range.second)};
      }});
  return dimension;
}

/// Any iteration may touch the indices from `begin` up to, but not including, `end`.
[[nodiscard]] inline Dimension fixed(Index begin, Index end) {
  return {.kind = Dimension::Kind::fixed, .begin = begin, .end = end};
}

/// Any iteration may touch any index.
[[nodiscard]] inline Dimension whole() { return {}; }

/// Any iteration may touch the first `count` and the last `count` indices, as a boundary loop does.
[[nodiscard]] inline Dimension ends(Index count) {
  return {.kind = Dimension::Kind::ends, .end = count};
}

/// Iteration `(i, j)` touches `a(j, i)`.
[[nodiscard]] inline std::vector<Dimension> transposed() { return {follow(1), follow(0)}; }

/// Iteration `k` touches `a(k / columns, k % columns)`.
[[nodiscard]] inline std::vector<Dimension> flat_index(Index columns) {
  return {follow(0, {.divisor = columns}), whole()};
}

/// Which elements of an array an iteration touches.
// NOLINTBEGIN(readability-redundant-member-init): g++ warns of omitted fields that have none.
struct Access {
  Halos halo = {};
  /// How the leading dimensions are indexed. Any further dimension d follows loop index d, or is
  /// taken whole if the loop has no such index.
  std::vector<Dimension> dims = {};
  /// The array's name in errors, plans and timelines. By default the View's label.
  std::string label = {};
};
// NOLINTEND(readability-redundant-member-init)

}  // namespace millrace
