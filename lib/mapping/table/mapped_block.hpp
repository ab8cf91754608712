// One entry of the present table: a range of host memory and its copy on the device.
#pragma once

#include <cstdint>
#include <memory>
#include <millrace/runtime/detail/descriptors.hpp>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "backend/host/strided_copy.hpp"
#include "core/arithmetic.hpp"
#include "mapping/copy/struct_snapshot.hpp"
#include "mapping/table/coverage.hpp"
#include "mapping/table/pending_writeback.hpp"
#include "runtime/caching_allocator.hpp"

namespace millrace::detail {

using Label = std::shared_ptr<const std::string>;
/// A label and how many blocks use it. A `Label` in each block would cost two atomic operations.
using LabelCount = std::pair<const Label, std::size_t>;

/// A pointer or container in a block. Its host and device bytes differ, so data copies skip it.
struct Attachment {
  Index host = 0;
  std::uint32_t bytes : 31 = 0;
  /// It is a raw pointer that no mapper lists. It is copied back if the device has changed it.
  bool unlisted : 1 = false;
  /// 1 + the index of its new value in `DevicePointerValues::words`, or 0 if none awaits upload.
  std::uint32_t pending = 0;
  /// The `fingerprint_of` its device value.
  std::uint64_t fingerprint = 0;
  /// For a raw pointer, `pointee` is its host value when the lengths of its struct were last
  /// uploaded, and `object` and `type` are that struct. For a container, `pointee` is the
  /// fingerprint of its host bytes, `object` is null, and `type` is the container's.
  std::uint64_t pointee = 0;
  std::byte* object = nullptr;
  const TypeDescriptor* type = nullptr;
  /// The host start of the block that it points into, or 0. If it is unlisted, its host value.
  Index target = 0;
};

/// This struct must stay small, as one operation may loop over millions of blocks several times.
struct MappedBlock {
  enum class Kind : std::uint8_t {
    /// A contiguous range of bytes, laid out alike on the host and the device.
    dense,
    /// A strided host array, whose device copy has no gaps or another order of dimensions.
    strided,
    /// Objects that have twins. `device` is the first twin, in host memory that is itself mapped.
    twinned,
  };

  /// The members that most blocks do not need.
  struct Extra {
    /// Sorted by address.
    PooledVector<Attachment> attachments;
    /// Keeps alive the allocation of a View, or the twins of a twinned block.
    std::shared_ptr<const void> owner;
    std::shared_ptr<DualFlags> dual;
    /// The host and device layouts of a strided block. The device layout has a null address.
    std::unique_ptr<std::pair<StridedArray, StridedArray>> shapes;
    const TypeDescriptor* twinned = nullptr;
    /// Orders twinned blocks: the twins of a twin's members have a larger number than that twin.
    std::uint64_t serial = 0;
    /// The objects' bytes at the last conversion, to detect swaps. Null if they own no memory.
    std::unique_ptr<std::vector<std::byte>> originals;
    /// The clause that created the twins copies them back.
    bool twins_return = false;
    /// The `packed_items` of the clause that created the twins.
    Index packed_items = 0;
    /// The bytes of a dense block that clauses have named. It is empty if they named all.
    Coverage named;
    /// Null unless the block has structs.
    std::shared_ptr<StructSnapshot> snapshot;
    PendingWriteback writeback;
    /// The members that were skipped and not uploaded since, and the members listed with `alloc`.
    IntervalSet missing;
    IntervalSet scratch;
  };

  Interval host;
  std::byte* device = nullptr;
  LabelCount* label_count = nullptr;
  std::unique_ptr<Extra> extra;
  /// The ticket of the latest asynchronous transfer of this block.
  std::uint64_t last_transfer = 0;
  /// Marks the block as visited, so that a loop over many references handles it only once.
  std::uint64_t stamp = 0;
  std::int32_t ref_count = 0;
  /// The alignment padding before `device`, which is freed with the block.
  std::uint16_t padding = 0;
  /// `device` and `host.begin` are congruent modulo this power of two.
  std::uint8_t log_alignment : 4 = 0;
  Kind kind : 2 = Kind::dense;
  /// Loops read `kind` without the table's lock, so the flags below must be in another byte.
  std::uint8_t : 0;
  /// The block was created by the operation in progress.
  bool fresh : 1 = true;
  /// The block was created where memory is shared, so the arrays it points to may be used in place.
  bool shared : 1 = false;
  /// The block was created by `alloc`, so its pending write-back is recorded, but never made.
  bool scratch : 1 = false;
  /// The whole block awaits a write-back, whatever `extra->writeback` contains.
  bool writeback_all : 1 = false;
  /// After a swap, the block was copied back through another container than the one that mapped it.
  bool returned_by_swap : 1 = false;
  /// Some attachment points, or once pointed, into this block.
  bool pointed_at : 1 = false;
  /// The attachments have changed since `PointerIndex` last read them.
  bool unindexed : 1 = false;

  [[nodiscard]] const Label& label() const { return label_count->first; }
  Extra& get_extra() { return extra ? *extra : *(extra = std::make_unique<Extra>()); }

  [[nodiscard]] Index device_bytes() const {
    if (kind == Kind::dense) return host.size();
    return kind == Kind::strided ? extra->shapes->second.bytes() : 0;
  }
  /// The block's range in the device heap, with its padding. It is empty until `device` is set.
  [[nodiscard]] Interval memory() const {
    if (device == nullptr || kind == Kind::twinned) return {};
    return {address_of(device) - padding, address_of(device) + device_bytes()};
  }
  [[nodiscard]] std::span<Attachment> attachments() const {
    return extra ? std::span(extra->attachments) : std::span<Attachment>();
  }
  /// Returns the attachment at a host address, or null.
  [[nodiscard]] Attachment* attachment_at(Index address) const;
  [[nodiscard]] bool has_gaps() const { return extra && !extra->named.empty(); }
  [[nodiscard]] StructSnapshot* snapshot() const { return extra ? extra->snapshot.get() : nullptr; }
  /// The device address minus the host address, for any byte of a dense block.
  [[nodiscard]] Index shift() const { return address_of(device) - host.begin; }
  /// Whether a loop or a region that has ended may have written a part that was not copied since.
  [[nodiscard]] bool has_pending_parts() const {
    return writeback_all || (extra && !extra->writeback.empty());
  }
  /// Calls `visit` with each of those parts, as an `Interval` or a `StridedArray`.
  template <class Visit>
  void for_each_pending_part(const Visit& visit) const {
    if (writeback_all) return visit(host);
    if (!extra) return;
    for (const Interval& range : extra->writeback.ranges().within(host)) visit(range);
    for (const StridedArray& section : extra->writeback.sections()) visit(section);
  }
  [[nodiscard]] bool has_writeback() const { return !scratch && has_pending_parts(); }
  [[nodiscard]] bool has_scratch_member(Interval part) const {
    return extra && extra->scratch.overlaps(part);
  }
  void discard_writeback() {
    writeback_all = false;
    if (extra) extra->writeback = {};
  }
  /// Returns the host bytes that the block maps.
  [[nodiscard]] StridedArray host_array() const;
  /// Returns the device copy of the host array `part`, if that lies in the block at regular
  /// strides.
  [[nodiscard]] std::optional<StridedArray> translate(const StridedArray& part) const;
  /// Returns the device address of a host byte, and how many bytes from it are contiguous on both.
  [[nodiscard]] std::pair<std::byte*, Index> run_at(Index address) const {
    if (kind != Kind::dense) return strided_run_at(address);
    return {device + (address - host.begin), host.end - address};
  }

 private:
  [[nodiscard]] std::pair<std::byte*, Index> strided_run_at(Index address) const;
};

/// Returns the elements of `on_device` that correspond to the section `part` of `on_host`, if
/// `part` lies in `on_host` at regular strides. No two elements of `on_host` may overlap.
std::optional<StridedArray> same_part_of(const StridedArray& part, const StridedArray& on_host,
                                         const StridedArray& on_device);

/// Returns the elements of an array in host memory, without gaps and in the array's own order.
std::vector<std::byte> packed_values(const StridedArray& array);
/// Returns those of `array`, in the order in which `model` has its elements.
std::vector<std::byte> packed_values(const StridedArray& array, const StridedArray& model);
/// Writes a result of `packed_values` back.
void unpack_values(const StridedArray& array, std::vector<std::byte>& values);

/// Returns the twin of the object at `address` in a twinned block.
std::byte* twin_at(const MappedBlock& block, Index address);

/// Calls `visit` with each contiguous range of addresses in `array`.
template <class Visit>
void for_each_host_range(const StridedArray& array, const Visit& visit) {
  for_each_contiguous(Copy::between(array, array), [&](Index offset, Index, Index bytes) {
    const Index begin = address_of(array.data) + offset;
    visit(Interval{begin, begin + bytes});
  });
}

}  // namespace millrace::detail
