#define BOOST_TEST_NO_MAIN
#define BOOST_TEST_MODULE millrace
#include <Kokkos_Core.hpp>
#include <boost/test/unit_test.hpp>

int main(int argc, char** argv) {
  const Kokkos::ScopeGuard guard(argc, argv);
  return boost::unit_test::unit_test_main(&init_unit_test, argc, argv);
}
