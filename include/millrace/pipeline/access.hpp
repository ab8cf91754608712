#pragma once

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
  /// The same on both sides.
  Halo(Index both) : below(both), above(both) {}  // NOLINT(google-explicit-constructor)
  /// `Halo(2, 0)` reaches from i-2 to i.
  explicit Halo(Index lower_side, Index upper_side) : below(lower_side), above(upper_side) {}
};

/// A halo in a periodic dimension: past one end of the array, it goes on at the other. The body
/// uses indices within the array, such as `(i + 1) % n`.
[[nodiscard]] inline Halo wrap(Index below, Index above) {
  Halo halo(below, above);
  halo.wraps = true;
  return halo;
}
[[nodiscard]] inline Halo wrap(Index both) { return wrap(both, both); }

/// One halo for all dimensions that follow a loop index, or a list with one for each dimension.
class Halos {
 public:
  // NOLINTBEGIN(google-explicit-constructor): `.halo = 1` is the point.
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

/// The indices that some iterations touch, as only the user's code or data can tell.
struct RangeFunction {
  std::function<Interval(Index begin, Index end)> of;
  /// The addresses of the offsets that it reads, if they are known.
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
  /// If set, it stands in for `mapping`.
  std::shared_ptr<const detail::RangeFunction> function = nullptr;

  /// Lets `.dims = whole()` do without its braces.
  operator std::vector<Dimension>() const { return {*this}; }  // NOLINT(*-explicit-constructor)
};

/// The dimension moves with the loop index of this number; the first is 0.
[[nodiscard]] inline Dimension follow(int loop_index, const Mapping& mapping = {}) {
  return {.kind = Dimension::Kind::follow, .loop_index = loop_index, .mapping = mapping};
}

/// The iterations from `begin` up to `end` touch the indices in the pair `function(begin, end)`,
/// of which the second is past the last. It runs on the host before the loop, for some hundreds of
/// ranges.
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

/// Any iteration may touch the first `count` indices and the last, as on two sides of a border.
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
  /// The leading dimensions. Of the rest, dimension d follows loop index d, or is taken whole if
  /// the loop has no such index.
  std::vector<Dimension> dims = {};
  /// The array's name in errors, plans and timelines. By default the View's label.
  std::string label = {};
};
// NOLINTEND(readability-redundant-member-init)

}  // namespace millrace
