// Tests the events that the library reports to Kokkos Tools.
#include "runtime/executor_state.hpp"
#include "support/fault_injecting_device.hpp"
#include "support/messages.hpp"
#include "support/operations.hpp"
#include "support/tool_recorder.hpp"

namespace millrace::test {
namespace {

using Names = std::set<std::string>;

std::string upload_of(const std::string& label) {
  return ToolRecorder::device_space() + ":" + label + " <- Host:" + label;
}

std::string download_of(const std::string& label) {
  return "Host:" + label + " <- " + ToolRecorder::device_space() + ":" + label;
}

}  // namespace

struct ForTools {
  detail::ExecutorContext exec = new_executor({.chunk = 50, .staging = Staging::always});

  void run(Operation operation) const { BOOST_TEST(attempt(operation, exec, 200).succeeded()); }

  [[nodiscard]] Names regions_of(Operation operation) const {
    const ToolRecorder tool;
    run(operation);
    return tool.regions;
  }
};

BOOST_FIXTURE_TEST_SUITE(kokkos_tools, ForTools)

BOOST_AUTO_TEST_CASE(kernels_have_labels_and_run_on_the_caller_s_instance) {
  for (const Operation operation : valid_operations) {
    BOOST_TEST_INFO_SCOPE(operation);
    ToolRecorder tool;
    run(operation);
    BOOST_TEST(tool.kernels.erase(name_of(operation)) == 1U);
    for (const std::string& own : tool.kernels) BOOST_TEST(mentions(own, "millrace::"));
    BOOST_TEST((tool.instances == std::set{ToolRecorder::number_of(exec.instance)}));
  }
}

BOOST_AUTO_TEST_CASE(nothing_fences_globally) {
  for (const Operation operation : valid_operations) {
    run(operation);  // Kokkos fences when its own scratch grows.
    const ToolRecorder tool;
    run(operation);
    for (const std::string& fence : tool.global_fences) BOOST_ERROR(operation << ": " << fence);
  }
  const ToolRecorder tool;
  fence_globally();
  BOOST_TEST(!tool.global_fences.empty());
}

BOOST_AUTO_TEST_CASE(loops_chains_and_calls_on_mapped_data_are_regions) {
  BOOST_TEST(regions_of(Operation::loop) == Names{"millrace::loop [loop]"});
  BOOST_TEST(regions_of(Operation::structs).contains("millrace::loop [structs]"));
  BOOST_TEST(regions_of(Operation::chain).contains("millrace::chain [chain]"));
  BOOST_TEST(regions_of(Operation::started).contains("millrace::chain [started]"));
  const Names regions = regions_of(Operation::update);
  for (const char* call : {"enter [structs]", "update [up]", "update [down]", "exit [structs]"}) {
    BOOST_TEST(regions.contains(std::string("millrace::") + call), call);
  }
}

BOOST_AUTO_TEST_CASE(a_window_s_transfers_are_deep_copies_with_its_label_and_size) {
  ToolRecorder tool;
  run(Operation::loop);
  BOOST_TEST(tool.copied.size() == 2U);
  BOOST_TEST(tool.copied[upload_of("in")] == 200 * sizeof(unsigned));
  BOOST_TEST(tool.copied[download_of("out")] == 198 * sizeof(unsigned));
}

BOOST_AUTO_TEST_CASE(packed_transfers_of_structs_are_deep_copies_with_their_label_and_size) {
  for (const Operation operation : {Operation::nowait, Operation::update, Operation::structs}) {
    BOOST_TEST_INFO_SCOPE(operation);
    exec.state->reset_statistics();
    const ToolRecorder tool;
    run(operation);
    std::size_t bytes = 0;
    for (const auto& [copy, size] : tool.copied) {
      BOOST_TEST(mentions(copy, ":structs"));
      bytes += size;
    }
    const Statistics moved = exec.state->statistics();
    BOOST_TEST(bytes == moved.bytes_to_device + moved.bytes_from_device);
    BOOST_TEST(tool.copied.contains(download_of("structs/millrace::test::Vec+8")));
  }
}

BOOST_AUTO_TEST_CASE(device_and_pinned_memory_is_allocated_and_freed_under_labels) {
  fence_and_query(exec);
  ToolRecorder tool;
  run(Operation::loop);
  run(Operation::region);
  const std::string pinned = exec.instance.on_host ? "Host" : "CudaHostPinned";
  BOOST_TEST(tool.allocated["millrace::buffers"] == ToolRecorder::device_space());
  BOOST_TEST(tool.allocated["millrace::mapped"] == ToolRecorder::device_space());
  BOOST_TEST(tool.allocated["millrace::ring"] == pinned);
  BOOST_TEST(tool.allocated["millrace::reports"] == pinned);
  BOOST_TEST(!tool.alive.empty());
  fence_and_query(exec);
  BOOST_TEST(tool.alive.empty());
  BOOST_TEST(tool.violations.empty());
}

BOOST_AUTO_TEST_CASE(events_nest_and_come_from_the_caller_s_thread_even_when_the_device_fails) {
  FaultInjectingDevice injector(exec.instance);
  injector.attach_to(exec);
  const CapturedStderr caught;
  for (const Operation operation : valid_operations) {
    const ToolRecorder tool;
    for (Index point = 0; injector->calls > injector->failing_call; point += 1 + (point / 4)) {
      injector->failing_call = injector->calls + point;
      attempt(operation, exec, 200);
      injector.device().trim();
    }
    injector->failing_call = -1;
    BOOST_TEST(mentions(attempt(Operation::out_of_bounds, exec, 200).error, "outside the array"));
    injector.device().trim();
    for (const std::string& offence : tool.violations) BOOST_ERROR(operation << ": " << offence);
    BOOST_TEST((tool.open.empty() && tool.alive.empty()), operation);
  }
}

BOOST_AUTO_TEST_SUITE_END()

// This test finalises Kokkos, so it needs a process of its own and runs only by name.
BOOST_AUTO_TEST_CASE(nothing_is_alive_after_finalize, *boost::unit_test::disabled()) {
  const ToolRecorder tool;
  std::weak_ptr<detail::Device> device;
  {
    const ForTools user;
    for (const Operation operation : valid_operations) user.run(operation);
    device = detail::runtime().device(user.exec.instance);
  }
  BOOST_TEST(!tool.alive.empty());
  finalize_kokkos();
  BOOST_TEST(tool.alive.empty());
  BOOST_TEST(tool.violations.empty());
  BOOST_TEST(device.expired());  // It owns the threads and the streams.
}

}  // namespace millrace::test
