// The reference to mapped data that a `DataRegion` or a running loop owns.
#pragma once

#include <vector>

#include "runtime/table/call.hpp"

namespace millrace::detail {

struct Scope {
  Scope() = default;
  Scope(const Scope&) = delete;
  Scope& operator=(const Scope&) = delete;
  /// Drops the reference if the scope is still open, and copies nothing back.
  ~Scope();

  /// Records that the kernels now queued on the instance of `context` use the data.
  void note_launch() const;

  Context context;
  std::shared_ptr<Device> device;
  /// They are flattened again on leaving, to find what the host has changed. Empty if nothing can.
  std::vector<Clause> clauses;
  Hold hold;
};

}  // namespace millrace::detail
