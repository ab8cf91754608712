#pragma once

#include <vector>

#include "runtime/table/expansion.hpp"
#include "runtime/table/seen.hpp"

namespace millrace::detail {

inline constexpr Labels::Id no_label = std::numeric_limits<Labels::Id>::max();

/// Ranges of objects whose twins must lie together, as an earlier attempt has found.
using TwinRanges = std::vector<std::pair<const Type*, Interval>>;

/// Builds an expansion. Arrays are in expansion.cpp, the insides of structs in expand_structs.cpp,
/// and twins in expand_twins.cpp.
class Expander {
 public:
  Expander(const Expanding& how, Draft& draft, TwinRanges& twin_ranges)
      : how_(&how), draft_(&draft), twin_ranges_(&twin_ranges) {}

  void add(const Clause& clause);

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
    enum class Kind : std::uint8_t { data, attachment };
    Interval host;
    Flow flow;
    Kind kind;
  };

  [[nodiscard]] PieceId next_piece() const { return static_cast<PieceId>(result.pieces.size()); }

  PieceId push(const Piece& piece);
  /// The link to the array of a clause, with its pieces added.
  Link point(const Part& part, Origin origin);
  static bool needs_snapshot(const Part& part, Index count);
  Piece piece_for(const Part& part, const Origin& origin);
  /// Data that is on the device stays in the mode that brought it there, whoever asks.
  void choose_mode(Piece& top, const Type& type);
  PieceId add_area(Piece piece, const Type& type, bool look_inside);
  /// Adds objects that have twins, and returns the area of those.
  PieceId add_twinned(Piece piece, const Part& part, bool is_root);
  Block* twins_for(const Piece& piece, const Part& part);
  Link open_handle(const Type& type, std::byte* handle, Origin origin);
  void look_into(Waiting waiting);
  /// Adds one object that lies in an area, of which the first `bytes` are its own.
  void add_object(const Type& type, std::byte* object, const Origin& origin, Index bytes = huge);
  void add_part(const Part& part, const Type& owner, Interval host, const Origin& outer);
  /// Whether it is a pointer to a plain array of a sound length, as most clauses are.
  static bool is_simple(const Part& part, const Origin& outer);
  /// What `point` and `add_link` do, with none of their other cases.
  void add_simple(const Part& part, const Type& owner, Interval host, const Origin& outer);
  void add_stretch(Index begin, Index end, Flow flow, Stretch::Kind kind);
  void add_link(Link link, std::byte* slot, const Origin& origin);
  /// Turns the stretches of one object into spans. A span goes on over attachments and into the
  /// next object, so that an array of structs has few.
  void add_spans(PieceId id, const Piece& area);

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
  std::vector<Stretch*> in_order_;
  PieceId last_span_ = no_piece;
};

}  // namespace millrace::detail
