// The Kokkos Tools callbacks that fill a `ToolRecorder`.
#include "support/tool_recorder.hpp"

#include <Kokkos_Core.hpp>

namespace millrace::test {
namespace {

namespace callbacks = Kokkos::Tools::Experimental;
using Kokkos::Tools::SpaceHandle;

ToolRecorder* active_recorder = nullptr;

ToolRecorder& record(const std::string& event) {
  ToolRecorder& tool = *active_recorder;
  if (std::this_thread::get_id() != tool.thread) tool.violations.push_back(event + " on a thread");
  return tool;
}

/// `kind` is a letter for the kind of event, which the matching end must repeat.
ToolRecorder& record_begin(char kind, const std::string& name) {
  ToolRecorder& tool = record(name);
  tool.open.push_back(kind + name);
  return tool;
}

void record_end(char kind) {
  ToolRecorder& tool = record("an end");
  if (tool.open.empty() || tool.open.back().front() != kind) {
    tool.violations.emplace_back("an end without its beginning");
    return;
  }
  tool.open.pop_back();
}

void record_region(const char* name) {
  ToolRecorder& tool = record_begin('r', name);
  std::string path;
  for (const std::string& outer : tool.open) path += (path.empty() ? "" : " > ") + outer.substr(1);
  tool.regions.insert(path);
}

void record_kernel(const char* name, std::uint32_t instance, std::uint64_t* /*id*/) {
  ToolRecorder& tool = record_begin('k', name);
  tool.kernels.insert(name);
  tool.instances.insert(instance);
}

void record_kernel_end(std::uint64_t /*id*/) { record_end('k'); }

void record_fence(const char* name, std::uint32_t instance, std::uint64_t* /*id*/) {
  ToolRecorder& tool = record(name);
  if (callbacks::identifier_from_devid(instance).instance_id == 0)
    tool.global_fences.emplace_back(name);
}

std::string place_of(const SpaceHandle& space, const char* label) {
  return std::string(std::data(space.name)) + ":" + label;
}

void record_copy(SpaceHandle to, const char* to_label, const void* /*to_data*/, SpaceHandle from,
                 const char* from_label, const void* /*from_data*/, std::uint64_t bytes) {
  const std::string name = place_of(to, to_label) + " <- " + place_of(from, from_label);
  record_begin('c', name).copied[name] += bytes;
}

void record_allocation(SpaceHandle space, const char* label, const void* data,
                       std::uint64_t bytes) {
  ToolRecorder& tool = record(label);
  if (!std::string_view(label).starts_with("millrace")) return;
  tool.allocated[label] = std::data(space.name);
  tool.alive[data] = {place_of(space, label), bytes};
}

void record_release(SpaceHandle space, const char* label, const void* data, std::uint64_t bytes) {
  ToolRecorder& tool = record(label);
  // An unknown address was allocated before the recording began.
  const auto known = tool.alive.extract(data);
  if (known &&
      known.mapped() != std::pair<std::string, std::size_t>(place_of(space, label), bytes)) {
    tool.violations.push_back(known.mapped().first + " was freed as something else");
  }
}

}  // namespace

ToolRecorder::ToolRecorder() {
  active_recorder = this;
  callbacks::set_push_region_callback(record_region);
  callbacks::set_pop_region_callback([] { record_end('r'); });
  callbacks::set_begin_parallel_for_callback(record_kernel);
  callbacks::set_begin_parallel_reduce_callback(record_kernel);
  callbacks::set_begin_parallel_scan_callback(record_kernel);
  callbacks::set_end_parallel_for_callback(record_kernel_end);
  callbacks::set_end_parallel_reduce_callback(record_kernel_end);
  callbacks::set_end_parallel_scan_callback(record_kernel_end);
  callbacks::set_begin_fence_callback(record_fence);
  callbacks::set_begin_deep_copy_callback(record_copy);
  callbacks::set_end_deep_copy_callback([] { record_end('c'); });
  callbacks::set_allocate_data_callback(record_allocation);
  callbacks::set_deallocate_data_callback(record_release);
}

ToolRecorder::~ToolRecorder() {
  callbacks::set_callbacks({});
  active_recorder = nullptr;
}

std::uint32_t ToolRecorder::number_of(const detail::AnyExecutionSpace& instance) {
  return callbacks::device_id(std::any_cast<const Kokkos::DefaultExecutionSpace&>(instance.space));
}

std::string ToolRecorder::device_space() {
  return Kokkos::DefaultExecutionSpace::memory_space::name();
}

void fence_globally() { Kokkos::fence("a global fence"); }

void finalize_kokkos() { Kokkos::finalize(); }

}  // namespace millrace::test
