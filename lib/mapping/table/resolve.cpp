// Matches flattened items with mapped blocks, merges the absent ones into new blocks, and lays
// those out in device memory.
#include "mapping/table/resolve.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <millrace/core/detail/text.hpp>
#include <millrace/core/error.hpp>

#include "mapping/sort_by_address.hpp"

namespace millrace::detail {
namespace {

/// Host and device addresses agree modulo this, so members that are mapped later are aligned too.
constexpr Index least_alignment = 16;
/// A block of at least this size starts on a cache line, because kernels stream through it.
constexpr Index min_line_aligned_bytes = 4096;
/// A block of at least this size gets its own range of the heap, so that it can be freed alone.
constexpr Index min_separate_bytes = Index{4} << 20U;
constexpr Index max_batch_bytes = Index{64} << 20U;

void sort_items(FlattenedClauses& flat) {
  const auto& items = flat.items;
  PooledVector<std::pair<Index, ItemId>> keys;
  keys.reserve(items.size());
  for (ItemId id = 0; id < items.size(); ++id) keys.emplace_back(items[id].host.begin, id);
  sort_by_address(keys, [](const auto& key) { return key.first; });
  flat.order.resize(keys.size());
  std::ranges::transform(keys, flat.order.begin(), [](const auto& key) { return key.second; });
}

/// Implements `resolve`. It visits the items by address, so that overlapping ones are neighbours.
class Resolver {
 public:
  Resolver(FlattenedClauses& flat, IfAbsent if_absent, Transaction& transaction, Backend& backend)
      : flat_(&flat), if_absent_(if_absent), transaction_(&transaction), backend_(&backend) {}

  void run() {
    PooledVector<MapItem*> absent;
    if (if_absent_ == IfAbsent::create) absent.reserve(flat_->items.size());
    std::vector<MapItem*> optional;
    PooledVector<MapItem*> struct_bytes;
    flat_->in_order([&](ItemId id) {
      MapItem& item = flat_->items[id];
      if (item.role == MapItem::Role::struct_bytes) {
        struct_bytes.push_back(&item);
      } else if (item.role == MapItem::Role::twinned) {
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
      transaction_->roll_back_to(twins);
    for (MapItem* const item : optional) {
      item->host.empty() ? look_up_empty(*item) : static_cast<void>(look_up(*item));
    }
    for (MapItem* const member : struct_bytes) member->block = flat_->items[member->parent].block;
  }

 private:
  std::string name(const MapItem& item) { return flat_->labels.quoted(item.label); }

  /// Sets the item's block if one contains it. Returns false if no block overlaps it.
  bool look_up(MapItem& item) {
    const auto [block, contains] = item.shape != 0 ? transaction_->find(flat_->host_array(item))
                                                   : transaction_->find(item.host);
    if (block == nullptr) return false;
    const bool aligned = block->fresh || block->kind != MappedBlock::Kind::dense ||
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
  void look_up_empty(MapItem& item) {
    MappedBlock* const block = transaction_->find_pointee(item.host.begin);
    if (block != nullptr && block->kind == MappedBlock::Kind::dense) item.block = block;
  }

  /// Whether a raw pointer already points to device memory. Devices allocate addresses in large
  /// pages, so one query of the back end serves many small arrays.
  bool is_device_memory(MapItem& item) {
    if (!item.has_data) return false;
    if (const Index page = item.host.begin >> 21U; page != last_page_) {
      last_page_ = page;
      const MemoryKind kind = backend_->memory_kind_of(bytes_at(pointer_to(item.host.begin), 1));
      on_device_ = kind == MemoryKind::device;
      flat_->has_pinned_data = flat_->has_pinned_data || kind == MemoryKind::pinned;
    }
    item.optional = on_device_;
    return on_device_;
  }

  void check_may_be_absent(const MapItem& item) {
    if (if_absent_ == IfAbsent::fail || (if_absent_ == IfAbsent::create && item.flags.present)) {
      throw AbsentError(fmt::format(
          "{} ({}) is not on the device; map it first, also if it was replaced or has moved",
          name(item), format_bytes(item.host.size())));
    }
  }

  /// Creates blocks for the items. Returns false if a strided item overlaps another, and was
  /// changed to `with_gaps` so that the two merge; the caller then rolls back and tries again.
  bool create(std::span<MapItem* const> absent) {
    if (absent.empty()) return true;
    const auto lock = transaction_->lock_index();
    PooledVector<MapItem*> merging;
    Interval range;
    bool has_gaps = false;
    const auto make_block = [&] {
      if (merging.empty()) return;
      MappedBlock& block = std::exchange(has_gaps, false) ? add_with_gaps(range, merging)
                                                          : transaction_->add_dense(range);
      // A block takes its label from an item that covers all of it, if there is one.
      const auto whole = std::ranges::find(merging, range, &MapItem::host);
      if (whole != merging.end()) std::swap(*whole, merging.front());
      for (MapItem* const item : merging) assign(block, *item);
      merging.clear();
    };
    std::vector<MapItem*> strided;
    for (std::ptrdiff_t at = 0; at < std::ssize(absent); ++at) {
      if (at + prefetch_distance < std::ssize(absent))
        __builtin_prefetch(absent[at + prefetch_distance]);
      MapItem* const item = absent[at];
      if (item->form == MapItem::Form::strided) {
        strided.push_back(item);
        continue;
      }
      if (item->host.begin >= range.end) make_block();
      if (merging.empty()) range = item->host;
      range.end = std::max(range.end, item->host.end);
      has_gaps = has_gaps || item->form == MapItem::Form::with_gaps;
      merging.push_back(item);
    }
    make_block();

    // The largest arrays come first, because they may contain others.
    std::ranges::sort(strided, std::greater{}, [&](const MapItem* item) {
      const ItemShape& shape = flat_->shapes[item->shape - 1];
      return std::pair(shape.array.bytes(), shape.order);
    });
    bool done = true;
    for (MapItem* const item : strided) {
      const ItemShape& shape = flat_->shapes[item->shape - 1];
      const auto [block, contains] = transaction_->find(shape.array);
      if (block == nullptr || contains) {
        assign(block != nullptr ? *block : transaction_->add_strided(shape.array, shape.order),
               *item);
        continue;
      }
      item->form = MapItem::Form::with_gaps;
      done = false;
    }
    return done;
  }

  /// Adds a block in which the gaps between the items take device memory, but are not present.
  MappedBlock& add_with_gaps(Interval range, std::span<MapItem* const> items) {
    Coverage named;
    for (const MapItem* const item : items) named.add(flat_->host_array(*item));
    if (named.contains(bytes_at(pointer_to(range.begin), range.size()))) {
      return transaction_->add_dense(range);
    }
    return transaction_->add_dense(range, std::move(named));
  }

  static void align(MappedBlock& block, const MapItem& item) {
    block.log_alignment = std::max<std::uint8_t>(block.log_alignment, item.log_alignment);
  }

  void assign(MappedBlock& block, MapItem& item) {
    item.block = &block;
    align(block, item);
    block.shared = block.shared || item.flags.shared;
    block.scratch = item.flags.scratch && (block.scratch || block.label_count == nullptr);
    if (block.label_count == nullptr)
      transaction_->set_label(block, flat_->labels.text(item.label));
    if (item.shape != 0 && flat_->shapes[item.shape - 1].owner) {
      block.get_extra().owner = flat_->shapes[item.shape - 1].owner;
      if (flat_->dual_of(item) != nullptr) block.extra->dual = flat_->shapes[item.shape - 1].dual;
    }
  }

  FlattenedClauses* flat_;
  IfAbsent if_absent_;
  Transaction* transaction_;
  Backend* backend_;
  Index last_page_ = -1;
  bool on_device_ = false;
};

/// Returns the first suitably aligned device address for `block` at or after `at`.
Index start_of(const MappedBlock& block, Index at) {
  const Index modulus = std::max(Index{1} << block.log_alignment, least_alignment);
  if (block.device_bytes() >= min_line_aligned_bytes) at += -at & (allocation_alignment - 1);
  if (block.kind == MappedBlock::Kind::strided) return round_up(at, modulus);
  return at + ((block.host.begin - at) & (modulus - 1));
}

}  // namespace

void resolve(FlattenedClauses& flat, IfAbsent if_absent, Transaction& transaction,
             Backend& backend) {
  sort_items(flat);
  Resolver(flat, if_absent, transaction, backend).run();
}

void add_snapshots(FlattenedClauses& flat) {
  const auto host_of = [&](const StructAllocation& one) { return flat.items[one.allocation].host; };
  sort_by_address(flat.structs, [&](const StructAllocation& one) { return host_of(one).begin; });
  for (const StructAllocation& one : flat.structs) {
    MappedBlock* const block = flat.items[one.allocation].block;
    if (block == nullptr || !block->fresh) continue;
    // A clause for one element of a plain array does not make the whole array need a snapshot.
    const bool is_plain = one.type->kind == TypeDescriptor::Kind::plain && !one.type->has_pointers;
    if (is_plain && host_of(one) != block->host) continue;
    auto& snapshot = block->get_extra().snapshot;
    if (!snapshot) snapshot = std::make_shared<StructSnapshot>(block->host);
    snapshot->add_structs({host_of(one), one.type});
  }
}

Index lay_out(std::span<MappedBlock* const> blocks, Index start) {
  for (MappedBlock* const block : blocks) {
    if (block->kind == MappedBlock::Kind::twinned) continue;
    const Index first = start_of(*block, start);
    block->device = pointer_to(first);
    block->padding = static_cast<std::uint16_t>(first - start);
    start = first + block->device_bytes();
  }
  return start;
}

void allocate_blocks(std::span<MappedBlock* const> blocks, DeviceHeap& heap) {
  while (!blocks.empty()) {
    std::size_t count = 0;
    Index bytes = 0;
    for (; count < blocks.size() && bytes < max_batch_bytes; ++count) {
      const MappedBlock& block = *blocks[count];
      const bool separate = block.device_bytes() >= min_separate_bytes;
      if (separate && bytes > 0) break;
      if (block.kind != MappedBlock::Kind::twinned)
        bytes = start_of(block, bytes) + block.device_bytes();
      if (separate) {
        ++count;
        break;
      }
    }
    const auto batch = blocks.first(count);
    const Interval memory = bytes > 0 ? heap.allocate(bytes) : Interval{};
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
