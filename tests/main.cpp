// The `main` of the Boost.Test programs, which initialises and finalises Kokkos around the tests.
#define BOOST_TEST_NO_MAIN
#define BOOST_TEST_MODULE millrace
#include <Kokkos_Core.hpp>
#include <boost/test/unit_test.hpp>

int main(int argc, char** argv) {
  // Kokkos asks only during `initialize` whether tools want a fence around each kernel. Tests set
  // their tools later, and want none.
  namespace tools = Kokkos::Tools::Experimental;
  tools::set_request_tool_settings_callback(
      [](std::uint32_t, tools::ToolSettings* wishes) { wishes->requires_global_fencing = false; });
  Kokkos::initialize(argc, argv);
  tools::set_request_tool_settings_callback(nullptr);

  const int status = boost::unit_test::unit_test_main(&init_unit_test, argc, argv);
  // A test that has a process of its own may have finalised Kokkos already.
  if (!Kokkos::is_finalized()) Kokkos::finalize();
  return status;
}
