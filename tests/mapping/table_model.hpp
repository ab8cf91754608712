// A reference model of the table of mapped data, written from the documented rules. It has no
// addresses: all data is a row of numbered cells, each with a host value and a device value.
#pragma once

#include <algorithm>
#include <list>
#include <millrace/core/index.hpp>
#include <optional>
#include <set>
#include <utility>
#include <vector>

namespace millrace::test {

struct Cells {
  Index begin = 0;
  Index end = 0;

  [[nodiscard]] bool holds(const Cells& other) const {
    return begin <= other.begin && other.end <= end;
  }
  [[nodiscard]] bool meets(const Cells& other) const {
    return begin < other.end && other.begin < end;
  }
};

/// Cells that a clause reaches.
struct Reached {
  Cells cells;
  /// Structs, whose own bytes always reach the device.
  bool structs = false;
  /// False below a member that the mapper lists as `to`.
  bool returns = true;
};
using Closure = std::vector<Reached>;

class TableModel {
 public:
  struct Block {
    Cells cells;
    bool scratch = false;
    int ref_count = 0;
  };
  struct Reference {
    std::set<Block*> blocks;
    Closure recorded;
  };

  /// The first `structs` cells are members of structs.
  TableModel(Index structs, Index cells)
      : host(cells), device(cells), copied_(structs), pending_writeback_(cells) {}

  /// An empty optional stands for an undefined value.
  std::vector<std::optional<double>> host;
  std::vector<std::optional<double>> device;

  [[nodiscard]] std::size_t blocks() const { return blocks_.size(); }

  Block* block_of(const Cells& cells) {
    const auto found = std::find_if(blocks_.begin(), blocks_.end(),
                                    [&](const Block& b) { return b.cells.holds(cells); });
    return found != blocks_.end() ? &*found : nullptr;
  }

  bool all_present(const Closure& reach) {
    return std::all_of(reach.begin(), reach.end(),
                       [&](const Reached& r) { return block_of(r.cells) != nullptr; });
  }

  bool overlaps(const Closure& reach) {
    return std::any_of(reach.begin(), reach.end(), [&](const Reached& r) {
      return block_of(r.cells) == nullptr &&
             std::any_of(blocks_.begin(), blocks_.end(),
                         [&](const Block& b) { return b.cells.meets(r.cells); });
    });
  }

  Reference enter(const Closure& reach, bool copies, bool always) {
    std::vector<Cells> fresh;
    for (const Reached& r : reach) {
      const bool is_new = block_of(r.cells) == nullptr;
      if (is_new ? copies || r.structs : always) for_each(r, [&](Index c) { upload(c); });
      if (!is_new) continue;
      Cells merged = r.cells;
      std::erase_if(fresh, [&](const Cells& other) {
        if (!other.meets(r.cells)) return false;
        merged = {std::min(merged.begin, other.begin), std::max(merged.end, other.end)};
        return true;
      });
      fresh.push_back(merged);
    }
    for (const Cells& cells : fresh) blocks_.push_back({cells, !copies});
    Reference reference{{}, reach};
    for (const Reached& r : reach) reference.blocks.insert(block_of(r.cells));
    for (Block* block : reference.blocks) ++block->ref_count;
    return reference;
  }

  void update(const Closure& reach, bool to_device) {
    for (const Reached& r : reach) {
      if (!to_device && !r.returns) continue;
      for_each(r, [&](Index c) {
        to_device ? upload(c) : download(c);
        pending_writeback_[c] = false;
      });
    }
  }

  /// Drops one reference to each of `dropped`, and asks for `wanted` to be copied back.
  void leave(const std::vector<Block*>& dropped, const Closure& wanted, bool always, bool discard) {
    for (Block* block : dropped) --block->ref_count;
    for (const Reached& r : wanted) {
      const Block* const block = block_of(r.cells);
      if (block == nullptr || !r.returns) continue;
      for_each(r, [&](Index c) {
        if (block->ref_count == 0 || always) {
          download(c);
        } else if (!block->scratch) {
          pending_writeback_[c] = true;
        }
      });
    }
    blocks_.remove_if([&](const Block& block) {
      if (block.ref_count > 0) return false;
      for_each({block.cells}, [&](Index c) {
        if (pending_writeback_[c] && !discard) download(c);
        pending_writeback_[c] = false;
        device[c].reset();
      });
      return true;
    });
  }

 private:
  void upload(Index c) {
    device[c] = host[c];
    if (c < std::ssize(copied_)) copied_[c] = host[c];
  }
  /// A member comes back only if the device has changed it.
  void download(Index c) {
    if (c < std::ssize(copied_) && std::exchange(copied_[c], device[c]) == device[c]) return;
    host[c] = device[c];
  }

  template <class Visit>
  static void for_each(const Reached& r, const Visit& visit) {
    for (Index c = r.cells.begin; c < r.cells.end; ++c) visit(c);
  }

  std::list<Block> blocks_;
  std::vector<std::optional<double>> copied_;
  std::vector<bool> pending_writeback_;
};

}  // namespace millrace::test
