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
constexpr Index min_line_aligned_bytes = 4096;
/// A block of at least this size gets its own range of the heap, so that it can be freed alone.
constexpr Index min_separate_bytes = Index{4} << 20U;
constexpr Index max_batch_bytes = Index{64} << 20U;

void sort_items(Expansion& flat) {
  const auto& items = flat.pieces;
  Recycled<std::pair<Index, PieceId>> keys;
  keys.reserve(items.size());
  for (PieceId id = 0; id < items.size(); ++id) keys.emplace_back(items[id].host.begin, id);
  sort_runs(keys, [](const auto& key) { return key.first; });
  flat.order.resize(keys.size());
  std::ranges::transform(keys, flat.order.begin(), [](const auto& key) { return key.second; });
}

/// Implements `resolve`. It visits the items by address, so that overlapping ones are neighbours.
class Resolver {
 public:
  Resolver(Expansion& flat, IfAbsent if_absent, Draft& transaction, Backend& backend)
      : flat_(&flat), if_absent_(if_absent), transaction_(&transaction), backend_(&backend) {}

  void run() {
    Recycled<Piece*> absent;
    if (if_absent_ == IfAbsent::create) absent.reserve(flat_->pieces.size());
    std::vector<Piece*> optional;
    Recycled<Piece*> struct_bytes;
    flat_->in_order([&](PieceId id) {
      Piece& item = flat_->pieces[id];
      if (item.role == Piece::Role::span) {
        struct_bytes.push_back(&item);
      } else if (item.role == Piece::Role::twinned) {
        const bool was_there = item.block != nullptr && !item.block->fresh;
        if (!was_there && !item.optional) check_may_be_absent(item);
      } else if (item.optional) {
        optional.push_back(&item);
      } else if (!look_up(item) && !is_device_memory(item)) {
        check_may_be_absent(item);
        if (if_absent_ == IfAbsent::create) absent.push_back(&item);
      }
    });
    for (const std::size_t twins = transaction_->fresh().size(); !create(absent);)
      transaction_->retract(twins);
    for (Piece* const item : optional) {
      item->host.size() > 0 ? static_cast<void>(look_up(*item)) : look_up_empty(*item);
    }
    for (Piece* const member : struct_bytes) member->block = flat_->pieces[member->parent].block;
  }

 private:
  std::string name(const Piece& item) { return flat_->labels.quoted(item.label); }

  /// Sets the item's block if one contains it. Returns false if no block overlaps it.
  bool look_up(Piece& item) {
    const auto [block, contains] = item.shape != 0 ? transaction_->find(flat_->host_array(item))
                                                   : transaction_->find(item.host);
    if (block == nullptr) return false;
    const bool aligned = block->fresh || block->kind != Block::Kind::dense ||
                         block->shift() % (Index{1} << item.log_alignment) == 0;
    if (contains && aligned) {
      item.block = block;
      if (block->fresh) align(*block, item);
    } else if (if_absent_ != IfAbsent::ignore) {
      throw OverlapError(fmt::format(
          "{} ({}) overlaps \"{}\" ({}), which is on the device, and does not lie within it in a "
          "form that kernels can use; map all of it at once",
          name(item), format_bytes(item.host.size()), *block->label(),
          format_bytes(block->host.size())));
    }
    return true;
  }

  /// A pointer of length 0 gets the block that it points into, or just past.
  void look_up_empty(Piece& item) {
    Block* const block = transaction_->find_pointee(item.host.begin);
    if (block != nullptr && block->kind == Block::Kind::dense) item.block = block;
  }

  /// Whether a raw pointer already points to device memory. Devices allocate addresses in large
  /// pages, so one query of the back end serves many small arrays.
  bool is_device_memory(Piece& item) {
    if (!item.moves) return false;
    if (const Index page = item.host.begin >> 21U; page != last_page_) {
      last_page_ = page;
      on_device_ = backend_->locate(bytes_at(pointer_to(item.host.begin), 1)) == Memory::device;
    }
    item.optional = on_device_;
    return on_device_;
  }

  void check_may_be_absent(const Piece& item) {
    if (if_absent_ == IfAbsent::fail || (if_absent_ == IfAbsent::create && item.flow.present)) {
      throw AbsentError(fmt::format(
          "{} ({}) is not on the device; map it first, also if it was replaced or has moved",
          name(item), format_bytes(item.host.size())));
    }
  }

  /// Creates blocks for the items. Returns false if a strided item overlaps another, and was
  /// changed to `with_gaps` so that the two merge; the caller then rolls back and tries again.
  bool create(std::span<Piece* const> absent) {
    if (absent.empty()) return true;
    const auto lock = transaction_->lock_index();
    Recycled<Piece*> merging;
    Interval range;
    bool has_gaps = false;
    const auto make_block = [&] {
      if (merging.empty()) return;
      Block& block = std::exchange(has_gaps, false) ? add_with_gaps(range, merging)
                                                    : transaction_->add_dense(range);
      // A block takes its label from an item that covers all of it, if there is one.
      const auto whole = std::ranges::find(merging, range, &Piece::host);
      if (whole != merging.end()) std::swap(*whole, merging.front());
      for (Piece* const item : merging) assign(block, *item);
      merging.clear();
    };
    std::vector<Piece*> strided;
    for (std::ptrdiff_t at = 0; at < std::ssize(absent); ++at) {
      if (at + prefetch_distance < std::ssize(absent))
        __builtin_prefetch(absent[at + prefetch_distance]);
      Piece* const item = absent[at];
      if (item->form == Piece::Form::strided) {
        strided.push_back(item);
        continue;
      }
      if (item->host.begin >= range.end) make_block();
      if (merging.empty()) range = item->host;
      range.end = std::max(range.end, item->host.end);
      has_gaps = has_gaps || item->form == Piece::Form::hull;
      merging.push_back(item);
    }
    make_block();

    // The largest arrays come first, because they may contain others.
    std::ranges::sort(strided, std::greater{}, [&](const Piece* item) {
      const PieceShape& shape = flat_->shapes[item->shape - 1];
      return std::pair(shape.array.bytes(), shape.order);
    });
    bool done = true;
    for (Piece* const item : strided) {
      const PieceShape& shape = flat_->shapes[item->shape - 1];
      const auto [block, contains] = transaction_->find(shape.array);
      if (block == nullptr || contains) {
        assign(block != nullptr ? *block : transaction_->add_shaped(shape.array, shape.order),
               *item);
        continue;
      }
      item->form = Piece::Form::hull;
      done = false;
    }
    return done;
  }

  /// Adds a block in which the gaps between the items take device memory, but are not present.
  Block& add_with_gaps(Interval range, std::span<Piece* const> items) {
    Coverage named;
    for (const Piece* const item : items) named.add(flat_->host_array(*item));
    if (named.contains(bytes_at(pointer_to(range.begin), range.size()))) {
      return transaction_->add_dense(range);
    }
    return transaction_->add_dense(range, std::move(named));
  }

  static void align(Block& block, const Piece& item) {
    block.log_alignment = std::max<std::uint8_t>(block.log_alignment, item.log_alignment);
  }

  void assign(Block& block, Piece& item) {
    item.block = &block;
    align(block, item);
    block.shared = block.shared || item.flow.shared;
    block.scratch = item.flow.scratch && (block.scratch || block.naming == nullptr);
    if (block.naming == nullptr) transaction_->name(block, flat_->labels.text(item.label));
    if (item.shape != 0 && flat_->shapes[item.shape - 1].owner) {
      block.more().owner = flat_->shapes[item.shape - 1].owner;
      if (flat_->dual_of(item) != nullptr) block.extra->dual = flat_->shapes[item.shape - 1].dual;
    }
  }

  Expansion* flat_;
  IfAbsent if_absent_;
  Draft* transaction_;
  Backend* backend_;
  Index last_page_ = -1;
  bool on_device_ = false;
};

/// Returns the first suitably aligned device address for `block` at or after `at`.
Index start_of(const Block& block, Index at) {
  const Index modulus = std::max(Index{1} << block.log_alignment, least_alignment);
  if (block.device_bytes() >= min_line_aligned_bytes) at += -at & (allocation_alignment - 1);
  if (block.kind == Block::Kind::shaped) return round_up(at, modulus);
  return at + ((block.host.begin - at) & (modulus - 1));
}

}  // namespace

void resolve(Expansion& flat, IfAbsent if_absent, Draft& transaction, Backend& backend) {
  sort_items(flat);
  Resolver(flat, if_absent, transaction, backend).run();
}

void add_snapshots(Expansion& flat) {
  const auto host_of = [&](const StructArea& one) { return flat.pieces[one.area].host; };
  sort_runs(flat.structs, [&](const StructArea& one) { return host_of(one).begin; });
  for (const StructArea& one : flat.structs) {
    Block* const block = flat.pieces[one.area].block;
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
    for (; count < blocks.size() && bytes < max_batch_bytes; ++count) {
      const Block& block = *blocks[count];
      const bool separate = block.device_bytes() >= min_separate_bytes;
      if (separate && bytes > 0) break;
      if (block.kind != Block::Kind::twinned) bytes = start_of(block, bytes) + block.device_bytes();
      if (separate) {
        ++count;
        break;
      }
    }
    const auto batch = blocks.first(count);
    const Interval memory = bytes > 0 ? heap.take(bytes) : Interval{};
    if (memory.size() < bytes) {
      throw AllocationError(
          fmt::format("could not allocate {} of device memory for \"{}\"; free some, or stream it "
                      "through a window",
                      format_bytes(bytes), *batch.back()->label()));
    }
    lay_out(batch, memory.begin);
    blocks = blocks.subspan(count);
  }
}

}  // namespace millrace::detail
