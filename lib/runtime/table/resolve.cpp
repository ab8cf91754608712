// Matches flattened items with mapped blocks, merges the absent ones into new blocks, and lays
// those out in device memory.
#include "runtime/table/resolve.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <millrace/core/detail/text.hpp>
#include <millrace/core/error.hpp>

#include "runtime/table/sort_runs.hpp"

namespace millrace::detail {
namespace {

/// Host and device addresses agree modulo this, so members that are mapped later are aligned too.
constexpr Index least_alignment = 16;
/// A block of at least this size starts on a cache line, because kernels stream through it.
constexpr Index lined_bytes = 4096;
/// A block of at least this size gets its own range of the heap, so that it can be freed alone.
constexpr Index lone_bytes = Index{4} << 20U;
constexpr Index most_together = Index{64} << 20U;

void sort_pieces(Expansion& expansion) {
  const auto& pieces = expansion.pieces;
  Recycled<std::pair<Index, PieceId>> keys;
  keys.reserve(pieces.size());
  for (PieceId id = 0; id < pieces.size(); ++id) keys.emplace_back(pieces[id].host.begin, id);
  sort_runs(keys, [](const auto& key) { return key.first; });
  expansion.order.resize(keys.size());
  std::ranges::transform(keys, expansion.order.begin(), [](const auto& key) { return key.second; });
}

/// Implements `resolve`. It visits the items by address, so that overlapping ones are neighbours.
class Resolver {
 public:
  Resolver(Expansion& expansion, IfAbsent if_absent, Draft& draft, Backend& backend)
      : expansion_(&expansion), if_absent_(if_absent), draft_(&draft), backend_(&backend) {}

  void run() {
    Recycled<Piece*> absent;
    if (if_absent_ == IfAbsent::create) absent.reserve(expansion_->pieces.size());
    std::vector<Piece*> optional;
    Recycled<Piece*> spans;
    expansion_->in_order([&](PieceId id) {
      Piece& piece = expansion_->pieces[id];
      if (piece.role == Piece::Role::span) {
        spans.push_back(&piece);
      } else if (piece.role == Piece::Role::twinned) {
        const bool was_there = piece.block != nullptr && !piece.block->fresh;
        if (!was_there && !piece.optional) check_may_be_absent(piece);
      } else if (piece.optional) {
        optional.push_back(&piece);
      } else if (!look_up(piece) && !is_device_memory(piece)) {
        check_may_be_absent(piece);
        if (if_absent_ == IfAbsent::create) absent.push_back(&piece);
      }
    });
    for (const std::size_t twins = draft_->fresh().size(); !create(absent);) draft_->retract(twins);
    for (Piece* const piece : optional) {
      piece->host.size() > 0 ? static_cast<void>(look_up(*piece)) : look_up_empty(*piece);
    }
    for (Piece* const span : spans) span->block = expansion_->pieces[span->parent].block;
  }

 private:
  std::string name(const Piece& piece) { return expansion_->labels.quoted(piece.label); }

  /// Sets the item's block if one contains it. Returns false if no block overlaps it.
  bool look_up(Piece& piece) {
    const auto [block, contains] =
        piece.shape != 0 ? draft_->find(expansion_->host_array(piece)) : draft_->find(piece.host);
    if (block == nullptr) return false;
    const bool aligned = block->fresh || block->kind != Block::Kind::dense ||
                         block->shift() % (Index{1} << piece.log_alignment) == 0;
    if (contains && aligned) {
      piece.block = block;
      if (block->fresh) align(*block, piece);
    } else if (if_absent_ != IfAbsent::ignore) {
      throw OverlapError(fmt::format(
          "{} ({}) overlaps \"{}\" ({}), which is on the device, and does not lie within it in a "
          "form that kernels can use; map all of it at once",
          name(piece), format_bytes(piece.host.size()), *block->label(),
          format_bytes(block->host.size())));
    }
    return true;
  }

  /// A pointer of length 0 gets the block that it points into, or just past.
  void look_up_empty(Piece& piece) {
    Block* const block = draft_->find_pointee(piece.host.begin);
    if (block != nullptr && block->kind == Block::Kind::dense) piece.block = block;
  }

  /// Whether a raw pointer already points to device memory. Devices allocate addresses in large
  /// pages, so one query of the back end serves many small arrays.
  bool is_device_memory(Piece& piece) {
    if (!piece.moves) return false;
    if (const Index page = piece.host.begin >> 21U; page != last_page_) {
      last_page_ = page;
      on_device_ = backend_->locate(bytes_at(pointer_to(piece.host.begin), 1)) == Memory::device;
    }
    piece.optional = on_device_;
    return on_device_;
  }

  void check_may_be_absent(const Piece& piece) {
    if (if_absent_ == IfAbsent::fail || (if_absent_ == IfAbsent::create && piece.flow.present)) {
      throw AbsentError(fmt::format(
          "{} ({}) is not on the device; map it first, also if it was replaced or has moved",
          name(piece), format_bytes(piece.host.size())));
    }
  }

  /// Creates blocks for the items. Returns false if a strided item overlaps another, and was
  /// changed to `with_gaps` so that the two merge; the caller then rolls back and tries again.
  bool create(std::span<Piece* const> absent) {
    if (absent.empty()) return true;
    const auto lock = draft_->lock_index();
    Recycled<Piece*> merging;
    Interval range;
    bool has_hull = false;
    const auto close = [&] {
      if (merging.empty()) return;
      Block& block =
          std::exchange(has_hull, false) ? add_hull(range, merging) : draft_->add_dense(range);
      // A block takes its label from an item that covers all of it, if there is one.
      const auto whole = std::ranges::find(merging, range, &Piece::host);
      if (whole != merging.end()) std::swap(*whole, merging.front());
      for (Piece* const piece : merging) adopt(block, *piece);
      merging.clear();
    };
    std::vector<Piece*> strided;
    for (std::ptrdiff_t at = 0; at < std::ssize(absent); ++at) {
      if (at + prefetch_distance < std::ssize(absent))
        __builtin_prefetch(absent[at + prefetch_distance]);
      Piece* const piece = absent[at];
      if (piece->form == Piece::Form::strided) {
        strided.push_back(piece);
        continue;
      }
      if (piece->host.begin >= range.end) close();
      if (merging.empty()) range = piece->host;
      range.end = std::max(range.end, piece->host.end);
      has_hull = has_hull || piece->form == Piece::Form::hull;
      merging.push_back(piece);
    }
    close();

    // The largest arrays come first, because they may contain others.
    std::ranges::sort(strided, std::greater{}, [&](const Piece* piece) {
      const PieceShape& shape = expansion_->shapes[piece->shape - 1];
      return std::pair(shape.array.bytes(), shape.order);
    });
    bool done = true;
    for (Piece* const piece : strided) {
      const PieceShape& shape = expansion_->shapes[piece->shape - 1];
      const auto [block, contains] = draft_->find(shape.array);
      if (block == nullptr || contains) {
        adopt(block != nullptr ? *block : draft_->add_shaped(shape.array, shape.order), *piece);
        continue;
      }
      piece->form = Piece::Form::hull;
      done = false;
    }
    return done;
  }

  /// Adds a block in which the gaps between the items take device memory, but are not present.
  Block& add_hull(Interval range, std::span<Piece* const> pieces) {
    Coverage named;
    for (const Piece* const piece : pieces) named.add(expansion_->host_array(*piece));
    if (named.contains(bytes_at(pointer_to(range.begin), range.size()))) {
      return draft_->add_dense(range);
    }
    return draft_->add_dense(range, std::move(named));
  }

  static void align(Block& block, const Piece& piece) {
    block.log_alignment = std::max<std::uint8_t>(block.log_alignment, piece.log_alignment);
  }

  void adopt(Block& block, Piece& piece) {
    piece.block = &block;
    align(block, piece);
    block.shared = block.shared || piece.flow.shared;
    block.scratch = piece.flow.scratch && (block.scratch || block.naming == nullptr);
    if (block.naming == nullptr) draft_->name(block, expansion_->labels.text(piece.label));
    if (piece.shape != 0 && expansion_->shapes[piece.shape - 1].owner) {
      block.more().owner = expansion_->shapes[piece.shape - 1].owner;
      if (expansion_->dual_of(piece) != nullptr)
        block.extra->dual = expansion_->shapes[piece.shape - 1].dual;
    }
  }

  Expansion* expansion_;
  IfAbsent if_absent_;
  Draft* draft_;
  Backend* backend_;
  Index last_page_ = -1;
  bool on_device_ = false;
};

/// Returns the first suitably aligned device address for `block` at or after `at`.
Index start_of(const Block& block, Index at) {
  const Index modulus = std::max(Index{1} << block.log_alignment, least_alignment);
  if (block.device_bytes() >= lined_bytes) at += -at & (allocation_alignment - 1);
  if (block.kind == Block::Kind::shaped) return round_up(at, modulus);
  return at + ((block.host.begin - at) & (modulus - 1));
}

}  // namespace

void resolve(Expansion& expansion, IfAbsent if_absent, Draft& draft, Backend& backend) {
  sort_pieces(expansion);
  Resolver(expansion, if_absent, draft, backend).run();
}

void add_snapshots(Expansion& expansion) {
  const auto host_of = [&](const StructArea& one) { return expansion.pieces[one.area].host; };
  sort_runs(expansion.structs, [&](const StructArea& one) { return host_of(one).begin; });
  for (const StructArea& one : expansion.structs) {
    Block* const block = expansion.pieces[one.area].block;
    if (block == nullptr || !block->fresh) continue;
    // A clause for one element of a plain array does not make the whole array need a snapshot.
    const bool is_plain = one.type->kind == Type::Kind::plain && !one.type->has_pointers;
    if (is_plain && host_of(one) != block->host) continue;
    auto& snapshot = block->more().snapshot;
    if (!snapshot) snapshot = std::make_shared<StructSnapshot>(block->host);
    snapshot->add_structs({host_of(one), one.type});
  }
}

Index lay_out(std::span<Block* const> blocks, Index start) {
  for (Block* const block : blocks) {
    if (block->kind == Block::Kind::twinned) continue;
    const Index first = start_of(*block, start);
    block->device = pointer_to(first);
    block->padding = static_cast<std::uint16_t>(first - start);
    start = first + block->device_bytes();
  }
  return start;
}

void allocate(std::span<Block* const> blocks, Heap& heap) {
  while (!blocks.empty()) {
    std::size_t count = 0;
    Index bytes = 0;
    for (; count < blocks.size() && bytes < most_together; ++count) {
      const Block& block = *blocks[count];
      const bool lone = block.device_bytes() >= lone_bytes;
      if (lone && bytes > 0) break;
      if (block.kind != Block::Kind::twinned) bytes = start_of(block, bytes) + block.device_bytes();
      if (lone) {
        ++count;
        break;
      }
    }
    const auto together = blocks.first(count);
    const Interval memory = bytes > 0 ? heap.take(bytes) : Interval{};
    if (memory.size() < bytes) {
      throw AllocationError(
          fmt::format("could not allocate {} of device memory for \"{}\"; free some, or stream it "
                      "through a window",
                      format_bytes(bytes), *together.back()->label()));
    }
    lay_out(together, memory.begin);
    blocks = blocks.subspan(count);
  }
}

}  // namespace millrace::detail
