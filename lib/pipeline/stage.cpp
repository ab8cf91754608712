#include "pipeline/stage.hpp"

#include <fmt/core.h>

#include "core/text.hpp"
#include "pipeline/binders.hpp"

namespace millrace::detail {

Stage stage_of(const Loop& loop) {
  Stage stage{.label = loop.label(),
              .iterations = loop.iterations(),
              .uses = {},
              .scratch = loop.scratch(),
              .loop = &loop,
              .captured = {}};
  Collector collector(stage.captured);
  loop.show(collector);
  for (const Use& use : stage.captured) stage.uses.push_back(loop.selected(use));
  return stage;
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
