// Decrements reference counts when a region ends or on `exit_data`, and plans the copies back.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "mapping/map_operation.hpp"

namespace millrace::detail {

/// Data is copied back when its count reaches zero; until then its write-back stays pending. The
/// destructor restores the counts unless `finish` has committed.
class Unmapping {
 public:
  explicit Unmapping(MapOperation& op) : op_(&op) {}
  Unmapping(const Unmapping&) = delete;
  Unmapping& operator=(const Unmapping&) = delete;
  ~Unmapping();

  /// Decrements the count of each block. With `discard`, their pending write-backs are not copied.
  void drop(std::span<MappedBlock* const> blocks, bool discard);

  [[nodiscard]] bool has_writebacks() const { return !with_writeback_.empty(); }

  /// Requests the download of what the clauses reach now. Call it before `request_recorded`, and
  /// keep `flat` alive until `finish` returns.
  void request_current(const FlattenedClauses& flat);

  /// Which recorded items to copy back. `request_recorded` does not accept `none`.
  enum class CopyBack : std::uint8_t { as_entered, none, all, all_always };
  /// Requests the download of what the clauses reached on entry. After `request_current`, it omits
  /// the arrays that their containers have since released.
  void request_recorded(const MappingRef& ref, CopyBack wanted);

  /// Requests the download of the arrays that swaps have moved into variables listed with `from`.
  void follow_variables(const MappingRef& ref);

  /// Names data that the device may have written but whose host memory is gone. Empty if none is.
  [[nodiscard]] const std::string& error_message() const { return error_message_; }

  Token finish(const std::function<void()>& commit);

 private:
  void request(const FlattenedClauses& flat, const MapItem& item, bool always);
  /// Sets the error message if a View among the members of `root` was resized.
  void check_views(FlattenedClauses& record, const Root& root);
  /// Whether the device has changed the array of a View that only the library still refers to.
  /// The library has `copies` of that View besides those in `record` and in the block.
  bool would_be_lost(const FlattenedClauses& record, const MapItem& array, int copies);
  bool differs_from_host(const FlattenedClauses& record, const MapItem& array);
  [[nodiscard]] bool is_reached(const MappedBlock* block) const {
    return block != nullptr && (block->stamp == reached_ || block->stamp == covered_);
  }
  void write_back(MappedBlock& block);

  MapOperation* op_;
  PooledVector<MappedBlock*> dropped_;
  PooledVector<MappedBlock*> with_writeback_;
  /// The blocks that are copied back at least in part, and whose pointers may have changed.
  PooledVector<MappedBlock*> returning_;
  const FlattenedClauses* current_ = nullptr;
  /// The stamps for blocks that `current_` reaches, copies back in full, and no longer reaches.
  std::uint64_t reached_ = 0;
  std::uint64_t covered_ = 0;
  std::uint64_t lost_ = 0;
  /// After swaps with containers of other regions: the arrays that this operation's containers have
  /// received, and the arrays that they have given to the others.
  std::set<MappedBlock*> received_;
  std::set<MappedBlock*> given_away_;
  PooledVector<std::pair<const FlattenedClauses*, const MapItem*>> deferred_;
  std::string error_message_;
  bool finished_ = false;
};

}  // namespace millrace::detail
