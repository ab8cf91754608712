// Plans and makes deep copies, chunk by chunk, for windows over structs with mappers.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "engine/plan/planner.hpp"
#include "mapping/copy/transfer_plan.hpp"

namespace millrace::detail {

/// The windows over structs with mappers. A stage that has any is never fused.
std::vector<NestedUse> nested_uses(std::span<const Stage> stages);

/// The structs that a range of iterations touches, and all that they own that is not mapped yet.
///
/// A chunk is self-contained, because pointers could not follow data between buffers. So data
/// that two steps share is copied for both, and a step must wait for an earlier one that writes it.
class NestedChunk {
 public:
  NestedChunk(std::span<const NestedUse> uses, const Box& range, Device& device);

  /// The device memory that the chunk needs.
  [[nodiscard]] Index bytes() const { return bytes_; }

  /// Whether this chunk contains something that `earlier` writes.
  bool depends_on(const NestedChunk& earlier);
  /// The label of any data that this chunk shares with `group`, if either of them writes it.
  std::optional<std::string> conflict_with(const AliasGroup& group);

  /// Assigns device addresses from `memory` on, and plans the copies.
  void place(std::byte* memory);
  TransferPlan& transfers() { return transfers_; }
  void bind(std::span<Binding> bindings) const;

 private:
  Device* device_;
  std::vector<std::pair<int, Box>> windows_;
  std::vector<Clause> clauses_;
  BlockMap blocks_;
  Transaction transaction_;
  FlattenedClauses flattened_;
  Index bytes_ = 0;
  TransferPlan transfers_;
};

/// Like `make_plan`, for a job with windows over structs. What those own may have any size, so this
/// tries chunk sizes on the data itself, and thus finds any bad length before anything is copied.
/// \throws MemoryLimitError, ArgumentError
JobPlan plan_nested(std::span<const Stage> stages, std::vector<NestedUse> uses,
                    const IsResident& is_resident, const Options& options, const DeviceSize& size,
                    Device& device);

}  // namespace millrace::detail
