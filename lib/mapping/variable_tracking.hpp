// Follows the View, window, span and pointer variables that clauses have named, through swaps and
// resizes. Such a variable may be destroyed while its array is mapped. So it is read through a
// system call, which cannot crash, and its value is trusted only if other facts confirm it.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "mapping/table/present_table.hpp"

namespace millrace::detail {

/// Finds the data pointer inside the variable of each clause. `ref` must come from those clauses.
std::vector<ClauseVariable> find_variables(std::span<const Clause> clauses, const MappingRef& ref);

/// If a clause has named the array `top` of the container `owner` by its address alone, as in
/// `tofrom(v.data(), n)`, makes the container that clause's variable.
void adopt_variable(const ClauseDescriptor& owner, const MapItem& top, PresentTable::State& state);

/// Whether the View allocations at `before` and `now` have the same label, as they do after
/// `Kokkos::resize`. It is false if either was not allocated by Kokkos.
bool was_reallocated(Index before, Index now);

/// Returns the error message for a View that was resized while it was mapped.
std::string resize_error(FlattenedClauses& record, const MapItem& item);

/// The swaps and resizes that have happened to the variables of a reference that is being dropped.
struct VariableMoves {
  /// An array of some reference. If `root` is set, it includes the arrays that its elements own.
  struct Array {
    const MappingRef* ref;
    ItemId item;
    const Root* root;
  };

  /// These arrays must be copied back, because a variable listed with `from` now refers to them.
  std::vector<Array> wanted;
  /// The arrays of View variables that now refer to an allocation that is not mapped.
  struct Replaced {
    ItemId item;
    /// The labels show that Kokkos has resized the View.
    bool reallocated;
  };
  std::vector<Replaced> replaced;
};

VariableMoves find_variable_moves(const MappingRef& leaving, PresentTable::State& state);

}  // namespace millrace::detail
