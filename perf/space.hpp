// The execution space that the benchmarks run on.
#pragma once

#include <Kokkos_Core.hpp>
#include <millrace/runtime/detail/erase_space.hpp>

namespace millrace::perf {

using Space = Kokkos::DefaultExecutionSpace;
inline constexpr bool on_host = detail::runs_on_host<Space>;

}  // namespace millrace::perf
