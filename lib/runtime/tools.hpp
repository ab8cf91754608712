// Reports events to Kokkos Tools, for code that does not include Kokkos.
#pragma once

#include <string_view>

#include "runtime/backend.hpp"

namespace millrace::detail {

/// Whether a tool is loaded. Tools keep stacks and maps without locks, so while one is, nothing
/// that reports to it may run on a thread of the library. That includes Kokkos kernels.
[[nodiscard]] bool tool_listens();

/// Opens the profiling region `millrace::what [label]` for the lifetime of the object.
class ToolRegion {
 public:
  explicit ToolRegion(std::string_view what, std::string_view label = {});
  ToolRegion(const ToolRegion&) = delete;
  ToolRegion& operator=(const ToolRegion&) = delete;
  ~ToolRegion();

 private:
  bool pushed_;
};

/// These call `Backend::allocate` and `Backend::deallocate`, and report that under `label`.
std::byte* allocate_as(const char* label, Backend& backend, Memory kind, std::size_t bytes);
void release_as(const char* label, Backend& backend, Memory kind, std::byte* data,
                std::size_t bytes) noexcept;

/// Bytes of one array that are about to move between host and device.
struct Crossing {
  std::string_view label;
  bool up = true;
  const std::byte* host = nullptr;
  const std::byte* device = nullptr;
  Index bytes = 0;
};

/// Reports a deep copy. It ends at once, since transfers overlap and a tool's events must nest.
void tell_tool(const Backend& backend, const Crossing& event);

}  // namespace millrace::detail
