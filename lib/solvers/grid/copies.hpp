#pragma once

#include <array>

#include "solvers/grid/tiling.hpp"

namespace millrace::detail::grid {

/// The buffers that a field moves between. The user's array is one of them, if kernels can use it.
/// A checkpoint is a buffer that is left alone, so saving and restoring move nothing.
class Copies {
 public:
  Copies(const Chores& chores, const Setting& setting) : chores_(&chores), setting_(setting) {}

  /// Memory of the space, not initialised.
  [[nodiscard]] std::shared_ptr<void> allocate(Index elements) const;

  /// Starts a call that needs `count` buffers, from 1 to 3. Those that it allocates are kept.
  void open(const Values& field, int count);
  /// Brings the current values to the field, and fills its borders.
  void close();

  [[nodiscard]] const Values& current() const { return buffers_[current_]; }
  /// The same with its reflecting and periodic borders filled.
  const Values& framed();
  /// The same for a change in place.
  const Values& writable();
  /// One that is neither current nor saved, with the field's fixed borders.
  [[nodiscard]] const Values& spare() const { return buffers_[spare_number()]; }
  /// Makes that one current.
  void turn() { current_ = spare_number(); }

  void save() { saved_ = current_; }
  void restore() { current_ = saved_; }

 private:
  [[nodiscard]] int spare_number() const;

  const Chores* chores_;
  Setting setting_;
  Values field_;
  std::array<Values, 3> buffers_;
  std::array<std::shared_ptr<void>, 3> memory_;
  int current_ = 0;
  int saved_ = -1;
};

}  // namespace millrace::detail::grid
