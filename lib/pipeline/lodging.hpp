#pragma once

#include <millrace/runtime/detail/calls.hpp>
#include <span>
#include <vector>

#include "pipeline/stage.hpp"

namespace millrace::detail {

enum class Purpose : std::uint8_t { run, plan };

/// Holds the data of some stages in the device's table while they run. It maps the objects that the
/// bodies have handles to and the arrays that are `held`, finds the windows whose data is mapped,
/// and points the stages' uses of all these at the device.
///
/// If it is destroyed unfinished, nothing is copied back.
class Lodging {
 public:
  enum class Only : std::uint8_t { any, held };

  Lodging(const Context& executor, const Instance& instance, std::span<Stage> stages,
          Purpose purpose, Only only = Only::any);

  /// Call it after the launches. It waits only if something must come back, or be freed. The
  /// `results` of the launches keep their values, though they may lie in what comes back.
  void finish(std::span<const StridedArray> results);

 private:
  void lodge(Use& use, const StridedArray& array);

  ScopeHandle scope_;
  std::vector<SharedDeclaration> declarations_;
};

/// Copies the results of `loop` to the device where their host memory is mapped. Otherwise later
/// loops would not see them, and the end of the region could undo them.
void refresh_mapped_results(const Context& executor, const Loop& loop);

}  // namespace millrace::detail
