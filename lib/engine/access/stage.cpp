// Builds a `Stage` from a loop, and answers questions about its windows.
#include "engine/access/stage.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <millrace/core/detail/text.hpp>
#include <millrace/runtime/detail/dual_views.hpp>

#include "core/arithmetic.hpp"
#include "engine/access/window_visitors.hpp"

namespace millrace::detail {
namespace {

/// Sets up an empty reduction to run only `final`, with the windows that follow no loop index.
void keep_only_final(Stage& stage) {
  for (WindowUse& use : stage.uses) {
    if (!use.is_bound()) continue;
    const auto& dims = use.spec->access.dims;
    use.unlisted = std::ssize(dims) < std::min(use.rank, stage.iterations.rank) ||
                   std::ranges::count(dims, Dimension::Kind::follow, &Dimension::kind) > 0;
  }
  stage.iterations.box = {};
  stage.only_final = true;
}

}  // namespace

void modify_dual_view(const WindowUse& use) {
  if (use.is_bound() && use.direction != Direction::to && use.spec->storage.dual) {
    use_host_side(use.spec->storage, true);
  }
}

bool has_scratch(const Stage& stage) {
  return std::ranges::count(stage.uses, Direction::alloc, &WindowUse::direction) > 0;
}

void demote_scratch(WindowUse& use) {
  if (use.direction != Direction::alloc) return;
  use.direction = use.write_only ? Direction::from : Direction::tofrom;
  use.no_init = false;
}

Stage stage_of(const Loop& loop) {
  Stage stage{.label = loop.label(),
              .iterations = loop.iterations(),
              .uses = {},
              .reduction_storage = loop.reduction_storage(),
              .loop = &loop,
              .captured = {}};
  WindowCollector collector(stage.captured);
  loop.visit_windows(collector);
  stage.views = collector.views();
  stage.view_order = collector.view_order();
  stage.holds_unshared = collector.found_unshared();
  for (const WindowUse& use : stage.captured) stage.uses.push_back(loop.selected(use));
  // On the host, Kokkos gets the windows as they are, and decides itself whether to call `final`.
  const Loop::Kind& kind = loop.kind();
  if (stage.iterations.box.empty() && kind.has_final && !kind.on_host) keep_only_final(stage);
  return stage;
}

std::vector<StridedArray> row_offsets_of(const Stage& stage) {
  std::vector<StridedArray> found;
  for (const WindowUse& use : stage.uses) {
    if (!use.is_bound()) continue;
    for (const Dimension& dimension : use.spec->access.dims) {
      const Interval source = dimension.function ? dimension.function->source : Interval{};
      if (!source.empty()) found.push_back(bytes_at(pointer_to(source.begin), source.size()));
    }
  }
  return found;
}

std::string label_of(std::span<const Stage> stages) {
  std::string text;
  if (stages.size() > 4) {
    return fmt::format("{} | {} more | {}", stages.front().label, stages.size() - 2,
                       stages.back().label);
  }
  for (const Stage& stage : stages) {
    if (!stage.label.empty()) text += (text.empty() ? "" : " | ") + stage.label;
  }
  return text;
}

CancelledError cancellation(std::span<const Stage> stages) {
  return CancelledError(named("loop", label_of(stages)) + " was cancelled");
}

}  // namespace millrace::detail
