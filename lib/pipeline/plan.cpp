#include <fmt/core.h>

#include <array>
#include <millrace/pipeline/plan.hpp>
#include <ostream>

#include "core/text.hpp"

namespace millrace {

std::ostream& operator<<(std::ostream& out, const Plan& plan) {
  using detail::format_bytes;
  out << detail::named("loop", plan.label);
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
