// Lets the apps' host files start and query Kokkos without including it, which would need nvcc.
#pragma once

#include <functional>
#include <string>
#include <vector>

namespace millrace::apps {

/// Initialises Kokkos with `arguments` as its argv, calls `work`, and finalises Kokkos.
void with_kokkos(std::vector<std::string> arguments, const std::function<void()>& work);

/// Return the name of the default execution space, and whether that space is a device.
std::string space_name();
bool has_device();

}  // namespace millrace::apps
