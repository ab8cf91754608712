#pragma once

/// \file
/// A Kokkos execution space instance with its type erased.

#include <any>
#include <cstdint>
#include <millrace/core/index.hpp>

namespace millrace::detail {

/// The back end that can stream for an execution space.
enum class BackendKind : std::uint8_t { none, host, cuda };

struct AnyExecutionSpace {
  std::any space;
  void (*fence_space)(const std::any&) = nullptr;
  const char* name = "";
  BackendKind backend = BackendKind::none;
  bool on_host = false;
  Index concurrency = 1;
  /// CUDA's device number and stream.
  int device = 0;
  void* stream = nullptr;

  void fence() const { fence_space(space); }
};

/// Makes later work on `second` wait for the work that is now on `first`. Between CUDA streams the
/// host does not block. Otherwise this fences `first`.
void order_instances(const AnyExecutionSpace& first, const AnyExecutionSpace& second);

}  // namespace millrace::detail
