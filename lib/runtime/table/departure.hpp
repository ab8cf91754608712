// Decrements reference counts when a region ends or on `exit_data`, and plans the copies back.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "runtime/table/call.hpp"

namespace millrace::detail {

/// Data is copied back when its count reaches zero; until then its write-back stays pending. The
/// destructor restores the counts unless `finish` has committed.
class Departure {
 public:
  explicit Departure(Call& op) : op_(&op) {}
  Departure(const Departure&) = delete;
  Departure& operator=(const Departure&) = delete;
  ~Departure();

  /// Decrements the count of each block. With `discard`, their pending write-backs are not copied.
  void drop(std::span<Block* const> blocks, bool discard);

  [[nodiscard]] bool has_debts() const { return !with_writeback_.empty(); }

  /// Requests the download of what the clauses reach now. Call it before `request_recorded`, and
  /// keep `flat` alive until `finish` returns.
  void current(const Expansion& flat);

  /// Which recorded items to copy back. `request_recorded` does not accept `none`.
  enum class Wanted : std::uint8_t { as_entered, none, all, all_always };
  /// Requests the download of what the clauses reached on entry. After `request_current`, it omits
  /// the arrays that their containers have since released.
  void recorded(const Hold& ref, Wanted wanted);

  /// Requests the download of the arrays that swaps have moved into variables listed with `from`.
  void follow_variables(const Hold& ref);

  /// Names data that the device may have written but whose host memory is gone. Empty if none is.
  [[nodiscard]] const std::string& complaint() const { return error_message_; }

  Token finish(const std::function<void()>& commit);

 private:
  void request(const Expansion& flat, const Piece& item, bool always);
  /// Sets the error message if a View among the members of `root` was resized.
  void check_views(Expansion& record, const Root& root);
  [[nodiscard]] bool is_reached(const Block* block) const {
    return block != nullptr && (block->stamp == reached_ || block->stamp == covered_);
  }
  void write_back(Block& block);

  Call* op_;
  Recycled<Block*> dropped_;
  Recycled<Block*> with_writeback_;
  /// The blocks that are copied back at least in part, and whose pointers may have changed.
  Recycled<Block*> returning_;
  const Expansion* current_ = nullptr;
  /// The stamps for blocks that `current_` reaches, copies back in full, and no longer reaches.
  std::uint64_t reached_ = 0;
  std::uint64_t covered_ = 0;
  std::uint64_t lost_ = 0;
  /// After swaps with containers of other regions: the arrays that this operation's containers have
  /// received, and the arrays that they have given to the others.
  std::set<Block*> received_;
  std::set<Block*> given_away_;
  Recycled<std::pair<const Expansion*, const Piece*>> deferred_;
  std::string error_message_;
  bool finished_ = false;
};

}  // namespace millrace::detail
