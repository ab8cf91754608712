#define BOOST_TEST_NO_MAIN
#define BOOST_TEST_MODULE millrace
#include <Kokkos_Core.hpp>
#include <boost/test/unit_test.hpp>

int main(int argc, char** argv) {
  // Kokkos asks only now whether to fence around each kernel for the tools that tests will set.
  namespace tools = Kokkos::Tools::Experimental;
  tools::set_request_tool_settings_callback(
      [](std::uint32_t, tools::ToolSettings* wishes) { wishes->requires_global_fencing = false; });
  Kokkos::initialize(argc, argv);
  tools::set_request_tool_settings_callback(nullptr);

  const int status = boost::unit_test::unit_test_main(&init_unit_test, argc, argv);
  // A test with a process of its own may have done it.
  if (!Kokkos::is_finalized()) Kokkos::finalize();
  return status;
}
