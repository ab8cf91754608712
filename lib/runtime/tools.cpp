// Forwards regions, allocations and deep copies to Kokkos Tools.
#include "runtime/tools.hpp"

#include <Kokkos_Core.hpp>
#include <string>

namespace millrace::detail {
namespace {

Kokkos::Tools::SpaceHandle space_handle(const Backend& backend, Memory kind) {
  return Kokkos::Tools::make_space_handle(backend.space_name(kind));
}

}  // namespace

bool tool_listens() { return Kokkos::Tools::profileLibraryLoaded(); }

ToolRegion::ToolRegion(std::string_view what, std::string_view label) : pushed_(tool_listens()) {
  if (!pushed_) return;
  std::string name = "millrace::";
  name.append(what);
  if (!label.empty()) name.append(" [").append(label).append("]");
  Kokkos::Tools::pushRegion(name);
}

ToolRegion::~ToolRegion() {
  if (pushed_) Kokkos::Tools::popRegion();
}

std::byte* allocate_as(const char* label, Backend& backend, Memory kind, std::size_t bytes) {
  std::byte* const data = backend.allocate(kind, bytes);
  if (data != nullptr && tool_listens()) {
    Kokkos::Tools::allocateData(space_handle(backend, kind), label, data, bytes);
  }
  return data;
}

void release_as(const char* label, Backend& backend, Memory kind, std::byte* data,
                std::size_t bytes) noexcept {
  if (tool_listens())
    Kokkos::Tools::deallocateData(space_handle(backend, kind), label, data, bytes);
  backend.release(kind, data, bytes);
}

void tell_tool(const Backend& backend, const Crossing& event) {
  if (!tool_listens()) return;
  const std::string label(event.label.empty() ? "(no label)" : event.label);
  const auto host = space_handle(backend, Memory::pageable);
  const auto device = space_handle(backend, Memory::device);
  if (event.up) {
    Kokkos::Tools::beginDeepCopy(device, label, event.device, host, label, event.host, event.bytes);
  } else {
    Kokkos::Tools::beginDeepCopy(host, label, event.host, device, label, event.device, event.bytes);
  }
  Kokkos::Tools::endDeepCopy();
}

}  // namespace millrace::detail
