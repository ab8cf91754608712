#pragma once

#include <cstdint>
#include <memory>
#include <millrace/runtime/detail/description.hpp>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/arithmetic.hpp"
#include "runtime/host/recycled.hpp"
#include "runtime/table/coverage.hpp"
#include "runtime/table/debt.hpp"
#include "runtime/table/snapshot.hpp"

namespace millrace::detail {

using Label = std::shared_ptr<const std::string>;
/// A label, and how many blocks have it. A `Label` in each would cost it two atomic operations.
using Naming = std::pair<const Label, std::size_t>;

/// A pointer or a handle inside a block. Its two sides differ, so no copy may touch it.
struct Attachment {
  Index host = 0;
  std::uint32_t bytes : 31 = 0;
  /// A raw pointer that no mapper lists. It does come back, if the device has changed it.
  bool unlisted : 1 = false;
  /// During a call: 1 + the word of `Images` at which its new device form starts, or else 0.
  std::uint32_t pending = 0;
  /// Tells one device form from another.
  std::uint64_t fingerprint = 0;
  /// For a raw pointer: its host value when its struct's lengths last went with it, and that
  /// struct.
  /// For a handle: the fingerprint of its host bytes, and its type.
  std::uint64_t pointee = 0;
  std::byte* object = nullptr;
  const Type* type = nullptr;
  /// Where the block that it leads to starts on the host, or 0. If it is unlisted, its host value.
  Index target = 0;
};

/// Host storage and its copy on the device. It is small, as calls pass over millions many times.
struct Block {
  enum class Kind : std::uint8_t {
    /// A range of bytes, the same on both sides.
    dense,
    /// The elements of a strided array, without the gaps or in another order.
    shaped,
    /// Objects with twins. `device` is the first twin, in host memory that is mapped in turn.
    twinned,
  };

  /// What most blocks do without.
  struct Extra {
    /// Sorted by address.
    Recycled<Attachment> attachments;
    /// Keeps a View alive, or is the twins.
    std::shared_ptr<const void> owner;
    std::shared_ptr<DualFlags> dual;
    /// Both sides of a shaped block. The device's has no address.
    std::unique_ptr<std::pair<StridedArray, StridedArray>> shapes;
    const Type* twinned = nullptr;
    /// A twin of what is inside a twin has the larger number.
    std::uint64_t serial = 0;
    /// The bytes of the objects when they last agreed with their twins. Null for mere values.
    std::unique_ptr<std::vector<std::byte>> originals;
    /// The clause that made the twins wants them back.
    bool twins_return = false;
    /// As in the `Part` that brought the twins.
    Index packed_items = 0;
    /// What clauses have named of a dense block, unless that is all of it.
    Coverage named;
    /// Null unless the block has structs.
    std::shared_ptr<StructSnapshot> snapshot;
    Debt debt;
    /// Members that were skipped and have not arrived since, and those that are `alloc`.
    Ranges missing;
    Ranges scratch;
  };

  Interval host;
  std::byte* device = nullptr;
  Naming* naming = nullptr;
  std::unique_ptr<Extra> extra;
  /// The latest transfer of it that was not waited for.
  std::uint64_t busy = 0;
  /// Lets a pass over many references meet each block once.
  std::uint64_t stamp = 0;
  std::int32_t holders = 0;
  /// The bytes of the heap before `device` that are its own.
  std::uint16_t padding = 0;
  /// `device` and `host.begin` are congruent modulo this power of two.
  std::uint8_t log_alignment : 4 = 0;
  Kind kind : 2 = Kind::dense;
  /// A loop reads `kind` without the table's lock, so the flags below must be in another byte.
  std::uint8_t : 0;
  /// It was made by the call under way.
  bool fresh : 1 = true;
  /// It was made where memory is shared, so what it points at may be used in place.
  bool shared : 1 = false;
  /// It was made by `alloc`, so its contents are not the host's business.
  bool scratch : 1 = false;
  /// All of it is owed to the host, which `extra->debt` then need not say.
  bool owed : 1 = false;
  /// It has come back with another container than the one that brought it.
  bool handed_on : 1 = false;
  /// An attachment leads to it, or once did.
  bool pointed_at : 1 = false;
  /// Its attachments have changed, and `PointerIndex` has yet to read them.
  bool unindexed : 1 = false;

  [[nodiscard]] const Label& label() const { return naming->first; }
  Extra& more() { return extra ? *extra : *(extra = std::make_unique<Extra>()); }

  [[nodiscard]] Index device_bytes() const {
    if (kind == Kind::dense) return host.size();
    return kind == Kind::shaped ? extra->shapes->second.bytes() : 0;
  }
  /// Its part of the heap, padding included; empty until it is laid out.
  [[nodiscard]] Interval memory() const {
    if (device == nullptr || kind == Kind::twinned) return {};
    return {address_of(device) - padding, address_of(device) + device_bytes()};
  }
  [[nodiscard]] std::span<Attachment> attachments() const {
    return extra ? std::span(extra->attachments) : std::span<Attachment>();
  }
  /// The attachment at a host address, or null.
  [[nodiscard]] Attachment* attachment_at(Index address) const;
  [[nodiscard]] bool has_gaps() const { return extra && !extra->named.empty(); }
  [[nodiscard]] StructSnapshot* snapshot() const { return extra ? extra->snapshot.get() : nullptr; }
  /// From a host address in a dense block to its device address.
  [[nodiscard]] Index shift() const { return address_of(device) - host.begin; }
  [[nodiscard]] bool has_debt() const { return owed || (extra && !extra->debt.empty()); }
  [[nodiscard]] bool is_scratch(Interval part) const {
    return scratch || (extra && extra->scratch.meets(part));
  }
  void forgive() {
    owed = false;
    if (extra) extra->debt = {};
  }
  /// The host bytes that it stands for.
  [[nodiscard]] StridedArray host_array() const;
  /// The device's side of `part`, if that lies in the block at regular strides.
  [[nodiscard]] std::optional<StridedArray> translate(const StridedArray& part) const;
  /// The device's side of a byte in the block, and how many host bytes go on unbroken from there.
  [[nodiscard]] std::pair<std::byte*, Index> run_at(Index address) const {
    if (kind != Kind::dense) return shaped_run_at(address);
    return {device + (address - host.begin), host.end - address};
  }

 private:
  [[nodiscard]] std::pair<std::byte*, Index> shaped_run_at(Index address) const;
};

/// The elements of `on_device` that correspond to `part` of `on_host`, if `part` lies in that at
/// regular strides. No two elements of `on_host` may overlap.
std::optional<StridedArray> same_part_of(const StridedArray& part, const StridedArray& on_host,
                                         const StridedArray& on_device);

/// The twin of the object at `address` in a twinned block.
std::byte* twin_at(const Block& block, Index address);

}  // namespace millrace::detail
