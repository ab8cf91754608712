#pragma once

/// \file
/// Clauses with all their mappers applied: flat lists of storage, of bytes, and of pointers.

#include <bit>
#include <cstdint>
#include <cstring>
#include <functional>
#include <limits>
#include <span>
#include <vector>

#include "core/arithmetic.hpp"
#include "runtime/table/draft.hpp"
#include "runtime/table/labels.hpp"

namespace millrace::detail {

/// A place in `Expansion::pieces`.
using PieceId = std::uint32_t;
inline constexpr PieceId no_piece = std::numeric_limits<PieceId>::max();

/// How far ahead a pass asks for what it will need, where data was allocated in no order.
inline constexpr std::ptrdiff_t prefetch_distance = 16;

/// What the clauses from a root down to some data say about it.
struct Flow {
  // These hold if they hold at every level.
  bool to : 1 = true;
  bool from : 1 = true;
  /// Uploaded when its block is new. `from` does that too, as no region can see writes.
  bool fill : 1 = true;
  /// `from`, as far as the mappers go.
  bool may_return : 1 = true;
  // These hold if they hold at any level.
  bool always : 1 = false;
  bool present : 1 = false;
  /// Memory is shared, so only what needs another form gets a block.
  bool shared : 1 = false;
  /// Nothing gets a block.
  bool optional : 1 = false;
  bool scratch : 1 = false;
  /// So that its bits can be compared.
  std::uint8_t unused : 7 = 0;

  [[nodiscard]] std::uint16_t bits() const { return std::bit_cast<std::uint16_t>(*this); }
  [[nodiscard]] Flow through(const Part& part) const;
};

/// Host bytes that a call is about.
struct Piece {
  enum class Role : std::uint8_t {
    /// Storage that must be on the device.
    area,
    /// Some of the bytes of an area of structs. Attachments in it are left out later.
    span,
    /// Objects that have twins.
    twinned,
  };
  enum class Form : std::uint8_t {
    run,
    /// A strided array that needs a shaped block, unless a dense one holds it.
    strided,
    /// A strided array in a dense block, which has room for its gaps too.
    hull,
  };

  Interval host = {};
  /// Null for what is used in place, or is absent.
  Block* block = nullptr;
  /// The area that holds a span, or that points to an area.
  PieceId parent = no_piece;
  /// 1 + its place in `Expansion::shapes`, or 0.
  std::uint32_t shape = 0;
  Labels::Id label = 0;
  Flow flow = {};
  Role role = Role::area;
  Form form : 2 = Form::run;
  /// Whether its bytes are data to copy. Those of an area of structs are its spans'.
  bool moves : 1 = false;
  bool owned : 1 = false;
  bool read_only : 1 = false;
  /// It is used in place unless a block holds it.
  bool optional : 1 = false;
  /// An update names this one number, so it overwrites the host's, even with an old value.
  bool is_number : 1 = false;
  std::uint8_t log_alignment = 0;
};

/// What a piece that is a View, or a strided section, knows besides.
struct PieceShape {
  StridedArray array;
  Order order = Order::as_on_host;
  std::shared_ptr<const void> owner = nullptr;
  std::shared_ptr<DualFlags> dual = nullptr;
};

/// Tells one value of a pointer or a handle from another. That of a pointer is its value.
inline std::uint64_t fingerprint_of(const std::byte* data, std::size_t bytes) {
  std::uint64_t value = 0;
  if (bytes != sizeof(value))
    return std::hash<std::string_view>{}({reinterpret_cast<const char*>(data), bytes});
  std::memcpy(&value, data, sizeof(value));
  return value;
}

/// A pointer or a handle, which needs a device form.
struct Link {
  /// Where it lies on the host; null for a temporary.
  std::byte* slot = nullptr;
  /// A handle itself, or else the struct whose mapper lists the pointer, if there is one.
  std::byte* object = nullptr;
  const Type* type = nullptr;
  /// How far the target lies behind where the pointer points.
  Index offset = 0;
  /// Of its host bytes, when it was met.
  std::uint64_t fingerprint = 0;
  std::uint32_t bytes = 0;
  /// The area that holds the slot, if that is known.
  PieceId area = no_piece;
  PieceId target = no_piece;
  /// The flow of the struct around it.
  Flow flow = {};

  [[nodiscard]] bool is_handle() const {
    return type != nullptr && type->kind == Type::Kind::handle;
  }
  /// The bytes of a handle that `differs` need not tell of its array, so it never counts as such.
  [[nodiscard]] bool is_unchanged() const {
    if (is_handle()) return !type->differs && fingerprint == fingerprint_of(object, bytes);
    return fingerprint == fingerprint_of(slot, bytes);
  }
};

/// One clause of the call.
struct Root {
  /// Its place among the clauses.
  std::size_t clause = 0;
  /// Its pieces.
  PieceId first = 0;
  PieceId end = 0;
  /// Its links, but for `link`.
  std::size_t first_link = 0;
  std::size_t end_link = 0;
  /// What it names itself; none if that is empty.
  PieceId top = no_piece;
  /// Leads to `top`, or to the twins of that.
  Link link = {};
  const Type* type = nullptr;
};

/// A member that does not travel with its struct.
struct Gap {
  Interval host;
  PieceId area;
  /// It is `alloc`. Otherwise it is skipped.
  bool scratch;
};

/// An area that needs a `StructSnapshot`: structs with a mapper, data with pointers, or a single
/// object.
struct StructArea {
  PieceId area;
  const Type* type;
};

struct Expansion {
  Recycled<Piece> pieces;
  Recycled<Link> links;
  Recycled<Gap> gaps;
  Recycled<StructArea> structs;
  std::vector<PieceShape> shapes;
  std::vector<Root> roots;
  Labels labels;
  /// The pieces by address, once they are resolved.
  Recycled<PieceId> order;

  /// Visits the place of each piece, by address.
  template <class Visit>
  void in_order(const Visit& visit) const {
    for (std::ptrdiff_t at = 0; at < std::ssize(order); ++at) {
      if (at + prefetch_distance < std::ssize(order))
        __builtin_prefetch(&pieces[order[at + prefetch_distance]]);
      visit(order[at]);
    }
  }

  /// The flags of the DualView that a piece stands for, or null.
  [[nodiscard]] DualFlags* dual_of(const Piece& piece) const {
    return piece.shape != 0 ? shapes[piece.shape - 1].dual.get() : nullptr;
  }
  [[nodiscard]] StridedArray host_array(const Piece& piece) const;
  /// Where kernels find a resolved piece.
  [[nodiscard]] StridedArray device_array(const Piece& piece) const;
};

/// How far an expansion goes, and what it may do.
struct Expanding {
  /// Whether to look into the objects that the clauses name.
  bool deep = true;
  /// Whether to make the twins that are missing.
  bool creates = false;
  /// Whether `to` packs twins that exist.
  bool updates = false;
  /// Takes a bad length for an empty array. Leaving must work whatever the host has done since.
  bool lenient = false;
  /// The executor shares the host's memory. For data with a block, it is the block that tells.
  bool shared = false;
  /// A larger array cannot fit, and its length is not to be trusted.
  Index most_bytes = huge;
  /// Called before data other than lengths and pointers is read.
  std::function<void()> settle = nullptr;
};

/// Applies the mappers, breadth first, so that no chain of pointers can overflow the stack.
/// \throws ArgumentError for a bad length or pointer.
Expansion expand(std::span<const Clause> clauses, const Expanding& how, Draft& draft);

/// \throws ArgumentError if the clause itself has a bad length or pointer.
void check_section(const Clause& clause);

/// Calls `visit(part)` for each clause in the mapper of `object`.
template <class Visit>
void for_each_part(const Type& type, std::byte* object, const Visit& visit) {
  struct Sink final : PartSink {
    explicit Sink(const Visit& to_call) : call(&to_call) {}
    void add(const Part& part) override { (*call)(part); }  // NOLINT(misc-no-recursion)
    const Visit* call;
  } sink(visit);
  type.describe(object, sink);
}

}  // namespace millrace::detail
