// Reports events to Kokkos Tools, for code that does not include Kokkos.
#pragma once

#include <string_view>

#include "backend/backend.hpp"

namespace millrace::detail {

/// Whether a tool is loaded. Tools keep stacks and maps without locks, so while one is, nothing
/// that reports to it may run on a thread of the library. That includes Kokkos kernels.
[[nodiscard]] bool profiling_enabled();

/// Opens the profiling region `millrace::what [label]` for the lifetime of the object.
class ProfilingRegion {
 public:
  explicit ProfilingRegion(std::string_view what, std::string_view label = {});
  ProfilingRegion(const ProfilingRegion&) = delete;
  ProfilingRegion& operator=(const ProfilingRegion&) = delete;
  ~ProfilingRegion();

 private:
  bool pushed_;
};

struct AllocationEvent {
  std::string_view label;
  MemoryKind kind = MemoryKind::device;
  const std::byte* data = nullptr;
  Index bytes = 0;
};

/// Reports that memory has been allocated, or is about to be freed.
void report_allocation(const Backend& backend, const AllocationEvent& event, bool is_allocated);

/// These call `Backend::allocate` and `Backend::deallocate`, and report that under `label`.
std::byte* allocate_labelled(const char* label, Backend& backend, MemoryKind kind,
                             std::size_t bytes);
void deallocate_labelled(const char* label, Backend& backend, MemoryKind kind, std::byte* data,
                         std::size_t bytes) noexcept;

/// Bytes of one array that are about to move between host and device.
struct TransferEvent {
  std::string_view label;
  bool to_device = true;
  const std::byte* host = nullptr;
  const std::byte* device = nullptr;
  Index bytes = 0;
};

/// Reports a deep copy. It ends at once, since transfers overlap and a tool's events must nest.
void report_deep_copy(const Backend& backend, const TransferEvent& event);

}  // namespace millrace::detail
