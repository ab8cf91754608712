#pragma once

#include <millrace/core/detail/box.hpp>
#include <vector>

namespace millrace::detail {

/// A few boxes that share no point.
class BoxSet {
 public:
  BoxSet() = default;
  explicit BoxSet(const Box& box) { add(box); }
  /// The union. The largest box stays in one piece.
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
  /// One box around all, if that adds little: one large copy is faster than one and some slivers.
  [[nodiscard]] BoxSet rounded() const;

 private:
  std::vector<Box> boxes_;
};

}  // namespace millrace::detail
