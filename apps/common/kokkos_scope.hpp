#pragma once

#include <functional>
#include <string>
#include <vector>

namespace millrace::apps {

/// Calls `work` between the start and the end of Kokkos, which gets `arguments` as its argv.
void with_kokkos(std::vector<std::string> arguments, const std::function<void()>& work);

/// The name of the default execution space, and whether its memory is not the host's.
std::string space_name();
bool has_device();

}  // namespace millrace::apps
