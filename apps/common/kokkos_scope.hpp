#pragma once

#include <functional>
#include <string>
#include <vector>

namespace millrace::apps {

/// Calls `work` between the start and the end of Kokkos, which gets `arguments` as its argv.
void with_kokkos(std::vector<std::string> arguments, const std::function<void()>& work);

}  // namespace millrace::apps
