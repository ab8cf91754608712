#pragma once

#include <vector>

#include "runtime/table/call.hpp"

namespace millrace::detail {

struct Scope {
  Scope() = default;
  Scope(const Scope&) = delete;
  Scope& operator=(const Scope&) = delete;
  /// Drops the hold, if it still has it, and copies nothing.
  ~Scope();

  /// Notes that the kernels now on the instance of `context` use the data.
  void note_launch() const;

  Context context;
  std::shared_ptr<Device> device;
  /// To see on leaving what has changed. Empty if nothing can.
  std::vector<Clause> clauses;
  Hold hold;
};

}  // namespace millrace::detail
