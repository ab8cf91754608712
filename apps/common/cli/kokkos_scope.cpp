// Initialises Kokkos, and describes its default execution space.
#include "common/cli/kokkos_scope.hpp"

#include <Kokkos_Core.hpp>

namespace millrace::apps {

void with_kokkos(std::vector<std::string> arguments, const std::function<void()>& work) {
  std::vector<char*> argv(arguments.size() + 1);
  for (std::size_t i = 0; i < arguments.size(); ++i) argv[i] = arguments[i].data();
  int argc = static_cast<int>(arguments.size());
  const Kokkos::ScopeGuard guard(argc, argv.data());
  work();
}

std::string space_name() { return Kokkos::DefaultExecutionSpace::name(); }

bool has_device() {
  return !std::is_same_v<Kokkos::DefaultExecutionSpace, Kokkos::DefaultHostExecutionSpace>;
}

}  // namespace millrace::apps
