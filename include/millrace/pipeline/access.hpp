#pragma once

#include <cstdint>
#include <initializer_list>
#include <millrace/core/index.hpp>
#include <string>
#include <vector>

namespace millrace {

/// How many elements an iteration reaches beyond its own, in one dimension.
struct Halo {
  Index below = 0;
  Index above = 0;

  Halo() = default;
  /// The same on both sides.
  Halo(Index both) : below(both), above(both) {}  // NOLINT(google-explicit-constructor)
  /// `Halo(2, 0)` reaches from i-2 to i.
  explicit Halo(Index lower_side, Index upper_side) : below(lower_side), above(upper_side) {}
};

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

/// How the body indexes one dimension of an array. Made by `follow`, `fixed` and `whole`.
struct Dimension {
  enum class Kind : std::uint8_t { follow, fixed, whole };

  Kind kind = Kind::whole;
  int loop_index = 0;
  Mapping mapping = {};
  Index begin = 0;
  Index end = 0;
};

/// The dimension moves with the loop index of this number; the first is 0.
[[nodiscard]] inline Dimension follow(int loop_index, const Mapping& mapping = {}) {
  return {.kind = Dimension::Kind::follow, .loop_index = loop_index, .mapping = mapping};
}

/// Any iteration may touch the indices from `begin` up to, but not including, `end`.
[[nodiscard]] inline Dimension fixed(Index begin, Index end) {
  return {.kind = Dimension::Kind::fixed, .begin = begin, .end = end};
}

/// Any iteration may touch any index.
[[nodiscard]] inline Dimension whole() { return {}; }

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
