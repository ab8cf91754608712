#include "runtime/table/expansion.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <millrace/core/error.hpp>

#include "core/text.hpp"
#include "runtime/host/strided_copy.hpp"
#include "runtime/table/seen.hpp"

namespace millrace::detail {
namespace {

/// No array is as long as the address space of today's machines.
constexpr Index longest_array = Index{1} << 48U;
constexpr Labels::Id no_label = std::numeric_limits<Labels::Id>::max();

/// Ranges of objects whose twins must lie together, as an earlier attempt has found.
using TwinRanges = std::vector<std::pair<const Type*, Interval>>;

/// What is wrong with the array of a clause; empty if nothing.
std::string fault_of(const Part& part) {
  if (part.storage != nullptr) {
    const StridedArray& array = part.storage->array;
    if (array.bounds().empty()) return {};
    if (array.data == nullptr) return "has elements at a null pointer";
    return std::ranges::min(array.strides) < 0 ? "has a negative stride" : "";
  }
  const auto [first, count, stride] = part.section;
  if (count < 0) return fmt::format("has the length {}", count);
  if (stride < 1) return fmt::format("has the stride {}; it must be 1 or more", stride);
  if (count == 0) return {};
  if (part.data == nullptr) {
    return fmt::format("is a null pointer with the length {}; give it the length 0", count);
  }
  const Index reach = std::abs(saturate(first)) + saturating_product(count, stride);
  if (saturating_product(reach, part.type->bytes) < longest_array) return {};
  return fmt::format("has {} elements of {} bytes from index {}, which overflows", count,
                     part.type->bytes, first);
}

// NOLINTBEGIN(misc-no-recursion): as deep as types nest by value.
class Expander {
 public:
  Expander(const Expanding& how, Draft& draft, TwinRanges& twin_ranges)
      : how_(&how), draft_(&draft), twin_ranges_(&twin_ranges) {}

  void add(const Clause& clause) {
    const Part& part = clause.part;
    clause_ = &clause;
    root_ = {.first = next_piece(), .type = part.type};
    Origin origin{.flow = Flow{}.through(part)};
    origin.flow.may_return = true;
    const bool is_handle = part.kind == Part::Kind::member && part.type->kind == Type::Kind::handle;
    root_.link = is_handle ? open_handle(*part.type, part.data, origin) : point(part, origin);
    root_.link.slot = part.kind == Part::Kind::member && !is_handle ? nullptr : part.slot;
    if (root_.link.slot != nullptr) result.links.push_back(root_.link);
    root_.first_link = result.links.size();

    // NOLINTNEXTLINE(modernize-loop-convert): the list grows meanwhile.
    for (std::size_t next = 0; next < waiting_.size(); ++next) look_into(waiting_[next]);
    waiting_.clear();
    seen_.clear();
    root_.end = next_piece();
    root_.end_link = result.links.size();
    result.roots.push_back(root_);
  }

  Expansion result;
  /// Two ranges of twins that this call made overlap, so it must start again.
  bool must_restart = false;

 private:
  /// Where a clause is met.
  struct Origin {
    PieceId area = no_piece;
    Flow flow;
    Labels::Id label = no_label;
    bool owned = false;
  };
  struct Waiting {
    PieceId area;
    const Type* type;
  };
  /// A stretch of one object.
  struct Stretch {
    enum class Kind : std::uint8_t { data, guarded, attachment };
    Interval host;
    Flow flow;
    Kind kind;
  };

  [[nodiscard]] PieceId next_piece() const { return static_cast<PieceId>(result.pieces.size()); }

  PieceId push(const Piece& piece) {
    if (next_piece() == no_piece) throw ArgumentError("one call can map 2^32 arrays at most");
    result.pieces.push_back(piece);
    return next_piece() - 1;
  }

  /// The link to the array of a clause, with its pieces added.
  Link point(const Part& part, Origin origin) {
    const Type& type = *part.type;
    const bool is_root = origin.label == no_label;
    const Index count =
        part.storage != nullptr ? part.storage->array.bounds().volume() : part.section.count;
    if (is_root) {
      origin.label =
          result.labels.root(clause_->label.empty() ? part.label : clause_->label, type, count);
    }
    Link link{.bytes = sizeof(void*)};
    if (const std::string fault = fault_of(part); !fault.empty()) {
      if (how_->lenient) return link;
      throw ArgumentError(result.labels.quoted(origin.label) + " " + fault);
    }
    if (count == 0 && (part.data == nullptr || type.kind == Type::Kind::twinned)) return link;

    Piece piece = piece_for(part, origin);
    if (is_root) choose_mode(piece, type);
    if (type.kind == Type::Kind::twinned) {
      link.target = add_twinned(piece, type, is_root);
      link.offset = part.section.first * type.reaches.front()().bytes;
      return link;
    }
    const Placement placement = part.storage != nullptr ? part.storage->placement : Placement::host;
    const bool reachable = placement == Placement::device ||
                           (placement == Placement::shared && type.kind == Type::Kind::plain);
    const bool relaid = piece.form == Piece::Form::strided && part.order != Order::as_on_host;
    const bool in_place =
        count == 0 || reachable || (piece.flow.shared && !relaid && !type.converts());
    piece.optional = piece.optional || in_place;
    link.target = add_area(piece, type, !in_place);
    link.offset = part.section.first * type.bytes;
    if (is_root) root_.top = link.target;
    return link;
  }

  Piece piece_for(const Part& part, const Origin& origin) {
    const Type& type = *part.type;
    Piece piece{.parent = origin.area,
                .label = origin.label,
                .flow = origin.flow,
                .owned = origin.owned || part.owned,
                .read_only = part.read_only,
                .optional = origin.flow.optional};
    piece.log_alignment = std::countr_zero(static_cast<std::uint64_t>(type.alignment));
    const auto [first, count, stride] = part.section;
    const Index begin = address_of(part.data) + (count > 0 ? first * type.bytes : 0);
    if (part.storage == nullptr && (stride == 1 || count <= 1)) {
      piece.host = {begin, begin + (count * type.bytes)};
      return piece;
    }
    Shape& shape = result.shapes.emplace_back();
    piece.shape = static_cast<std::uint32_t>(result.shapes.size());
    StridedArray& array = shape.array;
    if (part.storage == nullptr) {
      // The device indexes the pointer as the host does, so the gaps need room too.
      array = {pointer_to(begin), type.bytes, 1, array.extents, {stride * type.bytes}};
      array.extents[0] = count;
      piece.form = Piece::Form::hull;
    } else {
      shape = {part.storage->array, part.order, part.storage->owner};
      const Copy packing = Copy::between(dense_in(part.order, array, nullptr), array);
      if (packing.rank > 1 || !packing.has_rows()) {
        piece.form = may_overlap_itself(array) ? Piece::Form::hull : Piece::Form::strided;
      }
    }
    piece.host = array.addresses();
    return piece;
  }

  /// Data that is on the device stays in the mode that brought it there, whoever asks.
  void choose_mode(Piece& top, const Type& type) {
    const Block* block = nullptr;
    if (top.host.size() > 0) {
      block = type.kind == Type::Kind::twinned ? draft_->find_twins(type, top.host).block
                                               : draft_->find(result.host_array(top)).block;
    }
    top.flow.shared = block != nullptr ? block->shared : how_->shared;
    // A window's structs bring what they own, unless they are streamed.
    top.optional = clause_->optional && !(top.flow.shared && type.converts());
    top.flow.optional = top.optional && block == nullptr;
  }

  PieceId add_area(Piece piece, const Type& type, bool look_inside) {
    piece.moves = type.kind == Type::Kind::plain && piece.host.size() > 0;
    if (piece.read_only && piece.moves) piece.flow.from = piece.flow.may_return = false;
    const PieceId id = push(piece);
    if (type.kind == Type::Kind::plain || !look_inside || !how_->deep) return id;
    const Index bytes = piece.shape != 0 ? result.host_array(piece).bytes() : piece.host.size();
    if (bytes > how_->most_bytes && !piece.optional) {
      throw AllocationError(fmt::format("{} has {}, which is more than the device has",
                                        result.labels.quoted(piece.label), format_bytes(bytes)));
    }
    const auto mode = piece.flow.bits();
    if (seen_.add({piece.host, &type, (((bytes * 2) + (piece.read_only ? 1 : 0)) << 9U) + mode})) {
      waiting_.push_back({id, &type});
    }
    return id;
  }

  /// Adds objects that have twins, and returns the area of those.
  PieceId add_twinned(Piece piece, const Type& type, bool is_root) {
    if (piece.form != Piece::Form::run) {
      throw ArgumentError(result.labels.quoted(piece.label) +
                          " is strided, but objects that have twins must be contiguous");
    }
    piece.role = Piece::Role::twinned;
    piece.moves = true;
    piece.shape = 0;
    if (piece.read_only) piece.flow.from = piece.flow.may_return = false;
    piece.block = twins_for(piece, type);
    const PieceId id = push(piece);
    if (is_root) root_.top = id;
    if (piece.block == nullptr) return no_piece;

    const Type& twin = type.reaches.front()();
    const Index count = piece.host.size() / type.bytes;
    std::byte* const twins = twin_at(*piece.block, piece.host.begin);
    const bool again = piece.flow.to && (how_->updates || (how_->creates && piece.flow.always));
    if (again || (piece.block->fresh && piece.flow.fill)) {
      if (how_->settle) how_->settle();
      type.stages->pack_to(pointer_to(piece.host.begin), twins, count);
    }
    const Part part{
        .kind = Part::Kind::pointer, .type = &twin, .data = twins, .section = {.count = count}};
    return point(part, {id, piece.flow, piece.label}).target;
  }

  Block* twins_for(const Piece& piece, const Type& type) {
    Interval range = piece.host;
    const Blocks::Match match = draft_->find_twins(type, range);
    if (match.contains && (range.begin - match.block->host.begin) % type.bytes == 0) {
      return match.block;
    }
    if (match.block != nullptr && match.block->fresh && !match.contains) {
      twin_ranges_->emplace_back(&type, range);
      twin_ranges_->emplace_back(&type, match.block->host);
      must_restart = true;
      return nullptr;
    }
    if (match.block != nullptr && !how_->lenient) {
      throw OverlapError(fmt::format("{} extends \"{}\", which is on the device already",
                                     result.labels.quoted(piece.label), *match.block->label));
    }
    if (!how_->creates || piece.optional) return nullptr;
    for (bool grew = true; std::exchange(grew, false);) {
      for (const auto& [its_type, other] : *twin_ranges_) {
        if (its_type != &type || !range.overlaps(other) || range.contains(other)) continue;
        range = {std::min(range.begin, other.begin), std::max(range.end, other.end)};
        grew = true;
      }
    }
    if (range != piece.host && draft_->find_twins(type, range).block != nullptr) range = piece.host;
    if (how_->settle) how_->settle();
    const auto twins = type.stages->allocate(pointer_to(range.begin), range.size() / type.bytes);
    Block& block = draft_->add_twinned(type, range);
    block.device = static_cast<std::byte*>(twins.get());
    block.extra->owner = twins;
    block.label = result.labels.text(piece.label);
    block.shared = piece.flow.shared;
    block.scratch = piece.flow.scratch;
    return &block;
  }

  Link open_handle(const Type& type, std::byte* handle, Origin origin) {
    Link link;
    for_each_part(type, handle, [&](Part part) {
      origin.flow = origin.flow.through(part);
      if (origin.label != no_label && !part.label.empty() &&
          !result.labels.is_named_member(origin.label)) {
        origin.label = result.labels.member(origin.label, part.label, nullptr, 0);
      }
      if (part.section.count == 0) part.data = nullptr;
      link = point(part, origin);
    });
    if (origin.area != no_piece && link.target != no_piece &&
        result.pieces[link.target].host.overlaps(
            {address_of(handle), address_of(handle) + type.bytes})) {
      throw ArgumentError(fmt::format(
          "a {} keeps its array inside itself, where its device form must go; give it a twin",
          name_of(type)));
    }
    link.object = handle;
    link.type = &type;
    link.bytes = static_cast<std::uint32_t>(type.bytes);
    link.fingerprint = fingerprint_of(handle, link.bytes);
    return link;
  }

  void look_into(Waiting waiting) {
    const Piece area = result.pieces[waiting.area];
    const Type& type = *waiting.type;
    last_span_ = no_piece;
    const auto look_at = [&](Index address) {
      add_object(type, pointer_to(address), {waiting.area, area.flow, area.label});
      add_spans(waiting.area, area);
    };
    if (area.form == Piece::Form::run) {
      for (Index at = area.host.begin; at < area.host.end; at += type.bytes) look_at(at);
      return;
    }
    const StridedArray array = result.host_array(area);
    const Copy walk = Copy::between(array, array);
    for_each_row(walk, {0, walk.elements()}, [&](Index row, Index, Index, Index length) {
      for (Index i = 0; i < length; ++i) look_at(area.host.begin + row + (i * walk.to_strides[0]));
    });
  }

  /// Adds one object that lies in an area, of which the first `bytes` are its own.
  void add_object(const Type& type, std::byte* object, const Origin& origin, Index bytes = huge) {
    const Interval host{address_of(object), address_of(object) + std::min(bytes, type.bytes)};
    if (type.kind == Type::Kind::handle) {
      return add_link(open_handle(type, object, origin), object, origin);
    }
    if (type.kind == Type::Kind::twinned) {
      // The struct holds a pointer to the twin in its place.
      Link link = point({.type = &type, .data = object, .section = {.count = 1}}, origin);
      link.bytes = static_cast<std::uint32_t>(host.size());
      return add_link(link, object, origin);
    }
    const std::size_t base = listed_.size();
    for_each_part(type, object, [&](const Part& part) { add_part(part, type, host, origin); });
    std::sort(listed_.begin() + base, listed_.end(),
              [](const Interval& a, const Interval& b) { return a.begin < b.begin; });
    listed_.push_back({host.end, host.end});
    Flow own = origin.flow;
    own.fill = true;
    Index at = host.begin;
    for (const Interval& listed : std::span(listed_).subspan(base)) {
      if (at < listed.begin) {
        add_stretch(at, listed.begin, own,
                    type.guarded ? Stretch::Kind::guarded : Stretch::Kind::data);
      }
      at = std::max(at, listed.end);
    }
    listed_.resize(base);
  }

  void add_part(const Part& part, const Type& owner, Interval host, const Origin& outer) {
    const Interval slot{address_of(part.slot), address_of(part.slot) + part.slot_bytes};
    const bool inside = Interval{host.begin, host.begin + owner.bytes}.contains(slot);
    if (inside) listed_.push_back(slot);
    if (part.kind == Part::Kind::skipped) {
      if (inside) result.gaps.push_back({slot, outer.area, false});
      return;
    }
    if (inside && is_simple(part, outer)) return add_simple(part, owner, host, outer);

    const Type& type = *part.type;
    Origin origin{outer.area, outer.flow.through(part), outer.label};
    const bool leads_on = part.kind == Part::Kind::pointer || type.kind == Type::Kind::handle ||
                          type.kind == Type::Kind::twinned;
    if (leads_on || !part.label.empty()) {
      origin.label = result.labels.member(outer.label, part.label, &owner,
                                          inside ? slot.begin - host.begin : -1);
    }
    if (part.kind == Part::Kind::pointer) {
      Link link = point(part, origin);
      link.object = inside ? pointer_to(host.begin) : nullptr;
      link.type = inside ? &owner : nullptr;
      return add_link(link, part.slot, outer);
    }
    if (!inside && type.kind != Type::Kind::handle) {
      throw ArgumentError(fmt::format(
          "the mapper of {} lists a {} that is no member of it; list the pointer that leads there",
          name_of(owner), name_of(type)));
    }
    if (type.kind == Type::Kind::plain) {
      origin.flow.fill = Flow{}.through(part).fill;
      if (part.direction == Direction::alloc) result.gaps.push_back({slot, outer.area, true});
      if (part.read_only) origin.flow.from = origin.flow.may_return = false;
      add_stretch(slot.begin, slot.end, origin.flow, Stretch::Kind::data);
      return;
    }
    for (Index i = 0; i < part.section.count; ++i) {
      add_object(type, part.data + (i * type.bytes), origin, part.slot_bytes);
    }
  }

  /// Whether it is a pointer to a plain array of a sound length, as most clauses are.
  static bool is_simple(const Part& part, const Origin& outer) {
    constexpr Index sound = Index{1} << 24U;
    const auto& [first, count, stride] = part.section;
    return part.kind == Part::Kind::pointer && part.type->kind == Type::Kind::plain &&
           part.data != nullptr && first == 0 && stride == 1 && count > 0 && count < sound &&
           part.type->bytes < sound && !part.read_only && !outer.flow.shared &&
           !outer.flow.optional;
  }

  /// What `point` and `add_link` do, with none of their other cases.
  void add_simple(const Part& part, const Type& owner, Interval host, const Origin& outer) {
    const Index slot = address_of(part.slot);
    const PieceId id = next_piece();
    Piece& piece = result.pieces.emplace_back();
    piece.host.begin = address_of(part.data);
    piece.host.end = address_of(part.data) + (part.section.count * part.type->bytes);
    piece.parent = outer.area;
    piece.label = result.labels.member(outer.label, part.label, &owner, slot - host.begin);
    piece.flow = outer.flow.through(part);
    piece.moves = true;
    piece.owned = part.owned;
    piece.log_alignment = std::countr_zero(static_cast<std::uint64_t>(part.type->alignment));
    Link& link = result.links.emplace_back();
    link.slot = part.slot;
    link.object = pointer_to(host.begin);
    link.type = &owner;
    link.fingerprint = address_of(part.data);
    link.bytes = sizeof(void*);
    link.area = outer.area;
    link.target = id;
    link.flow = outer.flow;
    add_stretch(slot, slot + part.slot_bytes, outer.flow, Stretch::Kind::attachment);
  }

  void add_stretch(Index begin, Index end, Flow flow, Stretch::Kind kind) {
    Stretch& stretch = stretches_.emplace_back();
    stretch.host.begin = begin;
    stretch.host.end = end;
    stretch.flow = flow;
    stretch.kind = kind;
  }

  void add_link(Link link, std::byte* slot, const Origin& origin) {
    const Interval host{address_of(slot), address_of(slot) + link.bytes};
    const Piece& area = result.pieces[origin.area];
    const bool inside = area.host.contains(host);
    if (inside) add_stretch(host.begin, host.end, origin.flow, Stretch::Kind::attachment);
    if (origin.flow.optional) return;
    link.slot = slot;
    if (!link.is_handle()) link.fingerprint = fingerprint_of(slot, link.bytes);
    link.area = inside ? origin.area : no_piece;
    link.flow = origin.flow;
    result.links.push_back(link);
  }

  /// Turns the stretches of one object into spans. A span goes on over attachments and into the
  /// next object, so that an array of structs has few.
  void add_spans(PieceId id, const Piece& area) {
    std::ranges::sort(stretches_, {}, [](const Stretch& stretch) { return stretch.host.begin; });
    for (Stretch& stretch : stretches_) {
      if (area.read_only) stretch.flow.from = stretch.flow.may_return = false;
      const bool guarded = stretch.kind == Stretch::Kind::guarded;
      const bool attachment = stretch.kind == Stretch::Kind::attachment;
      Piece* const last = last_span_ != no_piece ? &result.pieces[last_span_] : nullptr;
      if (last != nullptr && last->host.end == stretch.host.begin &&
          (attachment || (last->guarded == guarded && last->flow.bits() == stretch.flow.bits()))) {
        last->host.end = stretch.host.end;
      } else if (!attachment) {
        last_span_ = push(Piece{.host = stretch.host,
                                .parent = id,
                                .label = area.label,
                                .flow = stretch.flow,
                                .role = Piece::Role::span,
                                .moves = true,
                                .guarded = guarded});
      }
    }
    stretches_.clear();
  }

  const Expanding* how_;
  Draft* draft_;
  TwinRanges* twin_ranges_;
  const Clause* clause_ = nullptr;
  Root root_;
  Recycled<Waiting> waiting_;
  Seen seen_;
  /// What the mappers of the objects under way have listed, innermost last.
  std::vector<Interval> listed_;
  std::vector<Stretch> stretches_;
  PieceId last_span_ = no_piece;
};
// NOLINTEND(misc-no-recursion)

}  // namespace

Flow Flow::through(const Part& part) const {
  const Modifiers& modifiers = part.modifiers;
  if (part.direction == Direction::tofrom && !modifiers.no_init && !modifiers.always &&
      !modifiers.present)
    return *this;
  const bool reads = part.direction == Direction::to || part.direction == Direction::tofrom;
  const bool writes = part.direction == Direction::from || part.direction == Direction::tofrom;
  return {.to = to && reads,
          .from = from && writes,
          .fill = fill && (reads || writes) && !part.modifiers.no_init,
          .may_return = may_return && writes,
          .always = always || part.modifiers.always,
          .present = present || part.modifiers.present,
          .shared = shared,
          .optional = optional,
          .scratch = scratch || !(reads || writes)};
}

StridedArray Expansion::host_array(const Piece& piece) const {
  return piece.shape != 0 ? shapes[piece.shape - 1].array
                          : bytes_at(pointer_to(piece.host.begin), piece.host.size());
}

StridedArray Expansion::device_array(const Piece& piece) const {
  const StridedArray array = host_array(piece);
  return piece.block != nullptr ? piece.block->translate(array).value_or(array) : array;
}

void check_section(const Clause& clause) {
  const std::string fault = fault_of(clause.part);
  if (fault.empty()) return;
  Labels labels;
  throw ArgumentError(
      labels.quoted(labels.root(clause.label, *clause.part.type, clause.part.section.count)) + " " +
      fault);
}

Expansion expand(std::span<const Clause> clauses, const Expanding& how, Draft& draft) {
  constexpr int most_attempts = 16;
  TwinRanges twin_ranges;
  for (int attempt = 0; attempt < most_attempts; ++attempt) {
    Expander expander(how, draft, twin_ranges);
    for (const Clause& clause : clauses) expander.add(clause);
    if (!expander.must_restart) return std::move(expander.result);
    draft.retract(0);
  }
  throw OverlapError("arrays of objects that have twins overlap, inside twins; map one array");
}

}  // namespace millrace::detail
