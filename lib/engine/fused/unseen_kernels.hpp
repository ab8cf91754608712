// Finds out whether a GPU kernel has used a View that no Kokkos launch has copied for it.
#pragma once

#include <map>

#include "runtime/device.hpp"

namespace millrace::detail {

/// A CUDA kernel of the user's, a Kokkos Graph, or a kernel on a View of Views cannot make recorded
/// loops run first. Their Views still have the table of redirects that owners get, so they are
/// found by the tally in that table.
class UnseenKernels {
 public:
  /// Waits for the device, and returns whether it has run such a kernel since the first call.
  bool have_run(Device& device);

 private:
  /// The result for each table that has been given its tally.
  std::map<const OwnersTable*, bool> results_;
};

}  // namespace millrace::detail
