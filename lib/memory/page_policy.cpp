// Fills the device with the pages that would cost the most on the host.
#include "memory/page_policy.hpp"

#include <algorithm>
#include <tuple>

namespace millrace::detail {

std::vector<Index> share_device(std::span<const PageClaim> claims, Index room) {
  // Moving a page costs as much as streaming it many times, so small differences must not count.
  constexpr double resident_advantage = 1.4;
  struct Part {
    double priority;
    std::size_t claim;
    Index bytes;
  };
  std::vector<Part> parts;
  for (std::size_t c = 0; c < claims.size(); ++c) {
    const auto& [bytes, resident, cost] = claims[c];
    parts.push_back({(cost + 2) * resident_advantage, c, resident});
    parts.push_back({cost + 2, c, bytes - resident});
  }
  std::ranges::sort(parts, {}, [](const Part& p) { return std::tuple(-p.priority, p.claim); });
  std::vector<Index> resident(claims.size());
  for (const Part& part : parts) {
    const Index taken = std::clamp<Index>(room, 0, part.bytes);
    resident[part.claim] += taken;
    room -= taken;
  }
  return resident;
}

}  // namespace millrace::detail
