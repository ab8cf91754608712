// The reference to mapped data that a `DataRegion` or a running loop owns.
#pragma once

#include <vector>

#include "mapping/map_operation.hpp"

namespace millrace::detail {

struct ScopedRef {
  ScopedRef() = default;
  ScopedRef(const ScopedRef&) = delete;
  ScopedRef& operator=(const ScopedRef&) = delete;
  /// Drops the reference if the scope is still open, and copies nothing back.
  ~ScopedRef();

  /// Records that the kernels now queued on the instance of `context` use the data.
  void note_launch() const;

  ExecutorContext context;
  std::shared_ptr<Device> device;
  /// They are flattened again on leaving, to find what the host has changed. Empty if nothing can.
  std::vector<Clause> clauses;
  MappingRef ref;
};

}  // namespace millrace::detail
