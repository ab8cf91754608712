// Turns the planner's result into the `Plan` that users see, and prints that.
#include "engine/plan/plan_summary.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <millrace/core/detail/text.hpp>
#include <ostream>

#include "core/arithmetic.hpp"

namespace millrace {

Plan detail::summarise(const JobPlan& plan) {
  Plan summary{.label = {},
               .cut = plan.schedule.split_index(),
               .chunk = plan.schedule.chunk() * plan.schedule.lead_scale(),
               .chunks = plan.schedule.steps(),
               .buffers = plan.depth,
               .device_bytes = static_cast<std::size_t>(plan.layout.bytes),
               .memory_limit = plan.memory_limit,
               .arrays = {}};
  for (const AliasGroup& group : plan.groups) {
    const SlotRing& ring = plan.ring_of(group);
    if (group.resident) continue;
    const TransferSets& transfers = group.transfers;
    const Index up = transfers.upload.volume() - transfers.deferred_upload.volume();
    const Direction if_written = up > 0 ? Direction::tofrom : Direction::from;
    const Direction if_not = up > 0 ? Direction::to : Direction::alloc;
    const Index moved = std::max(up, transfers.download.volume());
    summary.arrays.push_back(
        {.label = group.label,
         .direction = group.downloads() ? if_written : if_not,
         .bytes = static_cast<std::size_t>(saturating_product(moved, group.frame.element_bytes)),
         .buffers = ring.slots + (ring.spare ? 1 : 0),
         .device_bytes = static_cast<std::size_t>(ring.bytes())});
  }
  if (const NestedSlots& slots = plan.nested; !slots.uses.empty()) {
    const auto is_written = [](const NestedUse& one) { return one.use.direction != Direction::to; };
    summary.arrays.push_back(
        {.label = slots.uses.front().use.spec->label(),
         .direction =
             std::ranges::any_of(slots.uses, is_written) ? Direction::tofrom : Direction::to,
         .bytes = static_cast<std::size_t>(slots.total_bytes),
         .buffers = plan.depth,
         .device_bytes = static_cast<std::size_t>(plan.depth * slots.slot_bytes)});
  }
  return summary;
}

std::ostream& operator<<(std::ostream& out, const Plan& plan) {
  using detail::format_bytes;
  out << detail::named("loop", plan.label);
  if (plan.holds_plain_memory) out << " (alone in its pass, as it holds a View or a pointer)";
  if (plan.arrays.empty() && plan.chunks == 0) return out << " runs in place\n";
  out << fmt::format(": {} chunks of {} along index {}, {} buffers, {} of at most {}\n",
                     plan.chunks, plan.chunk, plan.cut, plan.buffers,
                     format_bytes(plan.device_bytes), format_bytes(plan.memory_limit));
  constexpr std::array directions{"to", "from", "tofrom", "alloc"};
  for (const Plan::Array& array : plan.arrays) {
    out << fmt::format("  {:<6} {}: {} through {} x {}\n",
                       directions[static_cast<std::size_t>(array.direction)],
                       detail::named("array", array.label), format_bytes(array.bytes),
                       array.buffers, format_bytes(array.device_bytes / array.buffers));
  }
  return out;
}

}  // namespace millrace
