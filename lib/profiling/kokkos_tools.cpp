// Forwards regions, allocations and deep copies to Kokkos Tools.
#include "profiling/kokkos_tools.hpp"

#include <Kokkos_Core.hpp>
#include <string>

#include "core/arithmetic.hpp"

namespace millrace::detail {
namespace {

Kokkos::Tools::SpaceHandle space_handle(const Backend& backend, MemoryKind kind) {
  return Kokkos::Tools::make_space_handle(backend.space_name(kind));
}

}  // namespace

bool profiling_enabled() { return Kokkos::Tools::profileLibraryLoaded(); }

ProfilingRegion::ProfilingRegion(std::string_view what, std::string_view label)
    : pushed_(profiling_enabled()) {
  if (!pushed_) return;
  std::string name = "millrace::";
  name.append(what);
  if (!label.empty()) name.append(" [").append(label).append("]");
  Kokkos::Tools::pushRegion(name);
}

ProfilingRegion::~ProfilingRegion() {
  if (pushed_) Kokkos::Tools::popRegion();
}

void report_allocation(const Backend& backend, const AllocationEvent& event, bool is_allocated) {
  if (!profiling_enabled()) return;
  const auto report = is_allocated ? Kokkos::Tools::allocateData : Kokkos::Tools::deallocateData;
  report(space_handle(backend, event.kind), std::string(event.label), event.data, event.bytes);
}

std::byte* allocate_labelled(const char* label, Backend& backend, MemoryKind kind,
                             std::size_t bytes) {
  std::byte* const data = backend.allocate(kind, bytes);
  if (data != nullptr) report_allocation(backend, {label, kind, data, as_index(bytes)}, true);
  return data;
}

void deallocate_labelled(const char* label, Backend& backend, MemoryKind kind, std::byte* data,
                         std::size_t bytes) noexcept {
  report_allocation(backend, {label, kind, data, as_index(bytes)}, false);
  backend.deallocate(kind, data, bytes);
}

void report_deep_copy(const Backend& backend, const TransferEvent& event) {
  if (!profiling_enabled()) return;
  const std::string label(event.label.empty() ? "(no label)" : event.label);
  const auto host = space_handle(backend, MemoryKind::pageable);
  const auto device = space_handle(backend, MemoryKind::device);
  if (event.to_device) {
    Kokkos::Tools::beginDeepCopy(device, label, event.device, host, label, event.host, event.bytes);
  } else {
    Kokkos::Tools::beginDeepCopy(host, label, event.host, device, label, event.device, event.bytes);
  }
  Kokkos::Tools::endDeepCopy();
}

}  // namespace millrace::detail
