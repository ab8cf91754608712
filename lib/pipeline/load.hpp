#pragma once

#include <optional>
#include <span>
#include <vector>

#include "pipeline/timetable.hpp"
#include "runtime/table/shipment.hpp"

namespace millrace::detail {

/// A stage that has any is a job of its own.
std::vector<NestedUse> nested_uses(std::span<const Stage> stages);

/// The structs that some iterations touch, with all that they own and the device's table has not.
///
/// It is complete in itself, as pointers could not follow data from slot to slot. So what two steps
/// share travels with both, and a step must wait for one that writes what it holds.
class Load {
 public:
  Load(std::span<const NestedUse> uses, const Box& range, Device& device);

  /// The device memory that it takes.
  [[nodiscard]] Index bytes() const { return bytes_; }

  /// Whether it holds something that `earlier` writes.
  bool depends_on(const Load& earlier);
  /// The label of what it shares with `array`, if either writes that.
  std::optional<std::string> clash_with(const JobArray& array);

  /// Gives it its place, and plans its copies.
  void stow(std::byte* memory);
  Shipment& shipment() { return shipment_; }
  void bind(std::span<Binding> bindings) const;

 private:
  Device* device_;
  std::vector<std::pair<int, Box>> windows_;
  std::vector<Clause> clauses_;
  Blocks blocks_;
  Draft draft_;
  Expansion expansion_;
  Index bytes_ = 0;
  Shipment shipment_;
};

}  // namespace millrace::detail
