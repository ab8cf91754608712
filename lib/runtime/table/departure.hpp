#pragma once

#include <set>
#include <string>
#include <vector>

#include "runtime/table/call.hpp"

namespace millrace::detail {

/// The part of a call that drops counts: it copies back what loses its last holder, and leaves a
/// debt on what does not. Unless it is finished, it puts the counts back.
class Departure {
 public:
  explicit Departure(Call& call) : call_(&call) {}
  Departure(const Departure&) = delete;
  Departure& operator=(const Departure&) = delete;
  ~Departure();

  /// Drops one count of each block. With `discard`, no debt of theirs is paid.
  void drop(std::span<Block* const> blocks, bool discard);

  [[nodiscard]] bool has_debts() const { return !paying_.empty(); }

  /// Wants back what the clauses reach now. It must stay until the end, and come before `recorded`.
  void current(const Expansion& expansion);

  /// Which pieces of a record are wanted back. `recorded` does not take `none`.
  enum class Wanted : std::uint8_t { as_entered, none, all, all_always };
  /// Wants back what was reached on entering. If `current` was called, it leaves out what a
  /// container has let go of since.
  void recorded(const Hold& hold, Wanted wanted);

  /// Wants back the arrays that variables listed with `from` have been swapped for.
  void follow_variables(const Hold& hold);

  /// What the device may have written, and has no host memory to go to; empty if nothing.
  [[nodiscard]] const std::string& complaint() const { return complaint_; }

  Token finish(const std::function<void()>& commit);

 private:
  void want(const Expansion& expansion, const Piece& piece, bool always);
  /// Complains if a View among the members of `root` was resized.
  void check_views(Expansion& record, const Root& root);
  [[nodiscard]] bool is_reached(const Block* block) const {
    return block != nullptr && (block->stamp == reached_ || block->stamp == covered_);
  }
  void pay_debt(Block& block);

  Call* call_;
  Recycled<Block*> dropped_;
  Recycled<Block*> paying_;
  /// Those with attachments, of which something comes back.
  Recycled<Block*> returning_;
  const Expansion* current_ = nullptr;
  /// The stamps of blocks that `current` reaches, wants back in full, and has lost.
  std::uint64_t reached_ = 0;
  std::uint64_t covered_ = 0;
  std::uint64_t lost_ = 0;
  /// Where containers were swapped with those of other holders: the arrays that these now have, and
  /// those that the others have.
  std::set<Block*> taken_over_;
  std::set<Block*> given_away_;
  Recycled<std::pair<const Expansion*, const Piece*>> owed_;
  std::string complaint_;
  bool finished_ = false;
};

}  // namespace millrace::detail
