// Memory of the execution space that a solver keeps from call to call.
#pragma once

#include <millrace/solvers/detail/allocate.hpp>

namespace millrace::detail::grid {

class GrowableBuffer {
 public:
  /// Returns uninitialised memory. If the buffer has to grow, its contents are lost.
  void* at_least(Index bytes, const ExecutorContext& context, const char* label = "millrace::grid",
                 const char* purpose = "a solver's copy of its field") {
    if (bytes <= bytes_) return memory_.get();
    *this = {};
    memory_ = allocate_for_solver(context, label, bytes, purpose);
    bytes_ = bytes;
    return memory_.get();
  }

  [[nodiscard]] Index size() const { return bytes_; }

 private:
  std::shared_ptr<void> memory_;
  Index bytes_ = 0;
};

}  // namespace millrace::detail::grid
