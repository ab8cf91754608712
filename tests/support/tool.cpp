#include "support/tool.hpp"

#include <Kokkos_Core.hpp>

namespace millrace::test {
namespace {

namespace callbacks = Kokkos::Tools::Experimental;
using Kokkos::Tools::SpaceHandle;

Tool* listening_tool = nullptr;

Tool& hear(const std::string& event) {
  Tool& tool = *listening_tool;
  if (std::this_thread::get_id() != tool.thread) tool.offences.push_back(event + " on a thread");
  return tool;
}

/// `kind` is a letter that the end must repeat.
Tool& hear_begin(char kind, const std::string& name) {
  Tool& tool = hear(name);
  tool.open.push_back(kind + name);
  return tool;
}

void hear_end(char kind) {
  Tool& tool = hear("an end");
  if (tool.open.empty() || tool.open.back().front() != kind) {
    tool.offences.emplace_back("an end without its beginning");
    return;
  }
  tool.open.pop_back();
}

void hear_region(const char* name) {
  Tool& tool = hear_begin('r', name);
  std::string path;
  for (const std::string& outer : tool.open) path += (path.empty() ? "" : " > ") + outer.substr(1);
  tool.regions.insert(path);
}

void hear_kernel(const char* name, std::uint32_t instance, std::uint64_t* /*id*/) {
  Tool& tool = hear_begin('k', name);
  tool.kernels.insert(name);
  tool.instances.insert(instance);
}

void hear_kernel_end(std::uint64_t /*id*/) { hear_end('k'); }

void hear_fence(const char* name, std::uint32_t instance, std::uint64_t* /*id*/) {
  Tool& tool = hear(name);
  if (callbacks::identifier_from_devid(instance).instance_id == 0)
    tool.global_fences.emplace_back(name);
}

std::string place_of(const SpaceHandle& space, const char* label) {
  return std::string(std::data(space.name)) + ":" + label;
}

void hear_copy(SpaceHandle to, const char* to_label, const void* /*to_data*/, SpaceHandle from,
               const char* from_label, const void* /*from_data*/, std::uint64_t bytes) {
  const std::string name = place_of(to, to_label) + " <- " + place_of(from, from_label);
  hear_begin('c', name).copied[name] += bytes;
}

void hear_allocation(SpaceHandle space, const char* label, const void* data, std::uint64_t bytes) {
  Tool& tool = hear(label);
  if (!std::string_view(label).starts_with("millrace")) return;
  tool.allocated[label] = std::data(space.name);
  tool.alive[data] = {place_of(space, label), bytes};
}

void hear_release(SpaceHandle space, const char* label, const void* data, std::uint64_t bytes) {
  Tool& tool = hear(label);
  // What is not known is older than the tool.
  const auto known = tool.alive.extract(data);
  if (known &&
      known.mapped() != std::pair<std::string, std::size_t>(place_of(space, label), bytes)) {
    tool.offences.push_back(known.mapped().first + " was freed as something else");
  }
}

}  // namespace

Tool::Tool() {
  listening_tool = this;
  callbacks::set_push_region_callback(hear_region);
  callbacks::set_pop_region_callback([] { hear_end('r'); });
  callbacks::set_begin_parallel_for_callback(hear_kernel);
  callbacks::set_begin_parallel_reduce_callback(hear_kernel);
  callbacks::set_begin_parallel_scan_callback(hear_kernel);
  callbacks::set_end_parallel_for_callback(hear_kernel_end);
  callbacks::set_end_parallel_reduce_callback(hear_kernel_end);
  callbacks::set_end_parallel_scan_callback(hear_kernel_end);
  callbacks::set_begin_fence_callback(hear_fence);
  callbacks::set_begin_deep_copy_callback(hear_copy);
  callbacks::set_end_deep_copy_callback([] { hear_end('c'); });
  callbacks::set_allocate_data_callback(hear_allocation);
  callbacks::set_deallocate_data_callback(hear_release);
}

Tool::~Tool() {
  callbacks::set_callbacks({});
  listening_tool = nullptr;
}

std::uint32_t Tool::number_of(const detail::Instance& instance) {
  return callbacks::device_id(std::any_cast<const Kokkos::DefaultExecutionSpace&>(instance.space));
}

std::string Tool::device_space() { return Kokkos::DefaultExecutionSpace::memory_space::name(); }

void fence_globally() { Kokkos::fence("a global fence"); }

void finalize_kokkos() { Kokkos::finalize(); }

}  // namespace millrace::test
