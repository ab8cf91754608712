// Keeps the data of some loops mapped while they run, and points their windows at the device.
#pragma once

#include <millrace/runtime/detail/calls.hpp>
#include <span>
#include <vector>

#include "pipeline/stage.hpp"

namespace millrace::detail {

enum class Purpose : std::uint8_t { run, plan };

/// Maps the objects that the bodies hold through `mr::mapped` and the windows that are
/// `kept_on_device`, and takes a reference to any other window's data that is mapped already. If
/// it is destroyed before `finish`, nothing is copied back.
class Lodging {
 public:
  enum class Only : std::uint8_t { any, held };

  Lodging(const Context& executor, const Instance& instance, std::span<Stage> stages, Purpose mode,
          Only windows = Only::any);

  /// Ends the mapping after the launches, and waits only if something must be copied back or freed.
  /// The loops' `results` keep their values, even if they lie inside data that is copied back.
  void finish(std::span<const StridedArray> results);

 private:
  void redirect(Use& use, const StridedArray& array);

  ScopeHandle scope_;
  std::vector<SharedDeclaration> specs_;
};

/// Uploads those results of `loop` whose host memory is mapped. Otherwise later loops would not see
/// them, and the end of the region could overwrite them.
void refresh_mapped_results(const Context& executor, const Loop& loop);

}  // namespace millrace::detail
