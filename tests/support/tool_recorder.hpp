// Records the events that a Kokkos tool would see.
#pragma once

#include <cstdint>
#include <map>
#include <millrace/runtime/detail/any_execution_space.hpp>
#include <set>
#include <string>
#include <thread>
#include <vector>

namespace millrace::test {

/// Records the events during its lifetime. Like most tools it has no lock. Only one may exist at a
/// time.
struct ToolRecorder {
  ToolRecorder();
  ToolRecorder(const ToolRecorder&) = delete;
  ToolRecorder& operator=(const ToolRecorder&) = delete;
  ~ToolRecorder();

  /// The number by which tools know an instance of the default space.
  static std::uint32_t number_of(const detail::AnyExecutionSpace& instance);
  /// What Kokkos calls the memory of the default space.
  static std::string device_space();

  /// Each region's name after those of the regions around it, with " > " between them.
  std::set<std::string> regions;
  std::set<std::string> kernels;
  std::set<std::uint32_t> instances;
  std::vector<std::string> global_fences;
  /// The bytes for each "space:label <- space:label".
  std::map<std::string, std::size_t> copied;
  /// For allocations whose label starts with "millrace": each label's space, and those not yet
  /// freed.
  std::map<std::string, std::string> allocated;
  std::map<const void*, std::pair<std::string, std::size_t>> alive;

  /// The regions, kernels and copies that have begun and not ended.
  std::vector<std::string> open;
  /// Events that would mislead or crash a tool.
  std::vector<std::string> violations;
  std::thread::id thread = std::this_thread::get_id();
};

void fence_globally();

/// For the last lines of a test that has a process of its own.
void finalize_kokkos();

}  // namespace millrace::test
