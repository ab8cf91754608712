#pragma once

/// \file
/// Follows the Views, windows, spans and pointers that clauses have named, through swaps and
/// resizes. Unlike a container, such a variable may end before its array leaves the device. So only
/// the operating system reads it, and its bytes count only if other facts bear them out.

#include <span>
#include <string>
#include <vector>

#include "runtime/table/table.hpp"

namespace millrace::detail {

/// Where the variables of `clauses` keep their pointers. `hold` is from those clauses.
std::vector<ClauseVariable> find_variables(std::span<const Clause> clauses, const Hold& hold);

/// Whether the View that starts at `now` has the label of that at `before`, as after
/// `Kokkos::resize`. False if either is no allocation of Kokkos's.
bool was_reallocated(Index before, Index now);

/// What to tell the user about the View of `piece`.
std::string resize_complaint(Expansion& record, const Piece& piece);

/// What has become of the variables of a hold that leaves.
struct VariableMoves {
  /// An array of some hold, with what it owns if it is a root.
  struct Array {
    const Hold* hold;
    PieceId piece;
    const Root* root;
  };

  /// They must come back, as a variable that was listed with `from` holds them now.
  std::vector<Array> wanted;
  /// Empty unless such a variable was resized.
  std::string complaint;
};

VariableMoves moves_of(const Hold& leaving, Table::State& state);

}  // namespace millrace::detail
