// Keeps the data of some loops mapped while they run, and points their windows at the device.
#pragma once

#include <millrace/runtime/detail/map_operations.hpp>
#include <span>
#include <vector>

#include "engine/access/stage.hpp"

namespace millrace::detail {

enum class RunMode : std::uint8_t { execute, dry_run };

/// Maps the objects that the bodies hold through `mr::mapped` and the windows that are
/// `kept_on_device`, and takes a reference to any other window's data that is mapped already. If
/// it is destroyed before `finish`, nothing is copied back.
class ScopedMapping {
 public:
  enum class Windows : std::uint8_t { all, kept_on_device };

  ScopedMapping(const ExecutorContext& executor, const AnyExecutionSpace& instance,
                std::span<Stage> stages, RunMode mode, Windows windows = Windows::all);

  /// Ends the mapping after the launches, and waits only if something must be copied back or freed.
  /// The loops' `results` keep their values, even if they lie inside data that is copied back.
  void finish(std::span<const StridedArray> results);

 private:
  void redirect(WindowUse& use, const StridedArray& array);

  ScopeHandle scope_;
  std::vector<SharedWindowSpec> specs_;
};

/// Uploads those results of `loop` whose host memory is mapped. Otherwise later loops would not see
/// them, and the end of the region could overwrite them.
void refresh_mapped_results(const ExecutorContext& executor, const Loop& loop);

}  // namespace millrace::detail
