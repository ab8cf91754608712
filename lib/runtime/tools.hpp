#pragma once

/// \file
/// What Kokkos Tools are told, for an engine that does not include Kokkos.
///
/// Tools keep stacks and maps without locks. So while one listens, nothing that reports to it, a
/// Kokkos kernel included, runs on a thread of the library.

#include <cstddef>
#include <string_view>

#include "runtime/backend.hpp"

namespace millrace::detail {

[[nodiscard]] bool tool_listens();

/// The profiling region `millrace::what [label]`, for as long as this lives.
class ToolRegion {
 public:
  explicit ToolRegion(std::string_view what, std::string_view label = {});
  ToolRegion(const ToolRegion&) = delete;
  ToolRegion& operator=(const ToolRegion&) = delete;
  ~ToolRegion();

 private:
  bool pushed_;
};

/// `Backend::allocate` and `Backend::release`, as allocations that a tool sees under `label`.
std::byte* allocate_as(const char* label, Backend& backend, Memory kind, std::size_t bytes);
void release_as(const char* label, Backend& backend, Memory kind, std::byte* data,
                std::size_t bytes) noexcept;

/// Bytes of one array that are about to cross the link.
struct Crossing {
  std::string_view label;
  bool up = true;
  const std::byte* host = nullptr;
  const std::byte* device = nullptr;
  Index bytes = 0;
};

/// Reports a deep copy. It ends at once, since transfers overlap and a tool's events must nest.
void tell_tool(const Backend& backend, const Crossing& crossing);

}  // namespace millrace::detail
