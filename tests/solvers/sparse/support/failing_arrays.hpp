// Lets a test make the sparse solver's allocations fail.
#pragma once

#include <functional>

namespace millrace::sparse::test {

/// While it lives, Kokkos refuses a host array of a sparse solver whenever `fails` says so.
class FailingArrays {
 public:
  explicit FailingArrays(std::function<bool()> fails);
  FailingArrays(const FailingArrays&) = delete;
  FailingArrays& operator=(const FailingArrays&) = delete;
  ~FailingArrays();
};

}  // namespace millrace::sparse::test
