#pragma once

/// \file
/// Brings the device's pointers up to date after the host has changed them, as in a swap.

#include <vector>

#include "runtime/table/call.hpp"

namespace millrace::detail {

/// Listed pointers and handles that the host has changed since they were attached.
struct ChangedPointers {
  /// The handles, and the structs of the pointers. These clauses copy no data.
  std::vector<Clause> owners;
  /// Whether one of them led to mapped data, so that kernels are likely to use it.
  bool were_attached = false;
  /// Whether they lie in blocks that were made where memory is shared.
  bool shared = false;
};

/// Looks at all pointers in the range `host`, and at the nearest few hundred in the data that those
/// lead to. The limit keeps a question about one node of a large graph cheap.
ChangedPointers find_changed_pointers(Interval host, Draft& draft);

/// Attaches them with their lengths, after the kernels that may use their old values.
/// \throws AbsentError if they led to mapped data, and no longer do.
void attach_changed_pointers(const Context& context, const ChangedPointers& changed);

}  // namespace millrace::detail
