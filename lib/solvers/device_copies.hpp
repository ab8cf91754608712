// Keeps whole arrays in the execution space's memory during one call of a solver.
#pragma once

#include <optional>
#include <vector>

#include "loops/scoped_mapping.hpp"

namespace millrace::detail {

/// An array that is already in that memory is used in place. Only `finish` copies results back.
class DeviceCopies {
 public:
  explicit DeviceCopies(ExecutorContext context) : context_(std::move(context)) {}

  /// \throws ArgumentError if the array is in device memory and the solver runs on the host.
  void add(const Storage& storage, Direction direction);
  /// Copies the added arrays to the device, where that is needed.
  void upload();

  [[nodiscard]] const WindowSpec* spec(std::size_t number) const {
    return stages_[number].uses.front().spec;
  }
  [[nodiscard]] const StridedArray& array(std::size_t number) const {
    return spec(number)->storage.array;
  }

  void finish();

 private:
  ExecutorContext context_;
  std::vector<SharedWindowSpec> specs_;
  /// The mapping code takes loop stages, so each array gets a stage that covers all of it.
  std::vector<Stage> stages_;
  std::optional<ScopedMapping> mapping_;
};

/// Whether an array is in host memory, and no data region has mapped it.
bool is_on_host(const ExecutorContext& context, const Storage& storage);
/// Whether it is on the host and no millrace View, which a CPU with staging counts as device data.
bool needs_device_copy(const ExecutorContext& context, const Storage& storage);

/// The device memory that a solver may plan with.
struct DeviceRoom {
  /// The executor's memory limit, which a budget that the user set caps, or else `budget`.
  Index limit = 0;
  Index budget = 0;
  /// Whether the user has set the budget.
  bool is_budget = false;
};
DeviceRoom device_room(const ExecutorContext& context);

}  // namespace millrace::detail
