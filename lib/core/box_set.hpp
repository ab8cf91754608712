// A set of multidimensional indices, stored as a few disjoint boxes.
#pragma once

#include <millrace/core/detail/box.hpp>
#include <vector>

namespace millrace::detail {

class BoxSet {
 public:
  BoxSet() = default;
  explicit BoxSet(const Box& box) { add(box); }
  /// The union of `boxes`. The largest of them stays in one piece.
  explicit BoxSet(std::vector<Box> boxes);

  [[nodiscard]] bool empty() const { return boxes_.empty(); }
  [[nodiscard]] Index volume() const;
  [[nodiscard]] auto begin() const { return boxes_.begin(); }
  [[nodiscard]] auto end() const { return boxes_.end(); }

  void add(const Box& box);
  void add(const BoxSet& other);
  [[nodiscard]] BoxSet without(const Box& box) const;
  [[nodiscard]] BoxSet without(const BoxSet& other) const;
  [[nodiscard]] BoxSet within(const Box& box) const;
  /// The bounding box if it adds at most 1/16, as one large copy beats several. Otherwise this set.
  [[nodiscard]] BoxSet coalesced() const;

 private:
  std::vector<Box> boxes_;
};

}  // namespace millrace::detail
