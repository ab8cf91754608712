#pragma once

#include <Kokkos_Core.hpp>
#include <concepts>

namespace millrace::perf {

using Space = Kokkos::DefaultExecutionSpace;
inline constexpr bool on_host = std::same_as<Space::memory_space, Kokkos::HostSpace>;

}  // namespace millrace::perf
