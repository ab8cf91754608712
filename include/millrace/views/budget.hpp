#pragma once

/// \file
/// The budget of device memory, and `fence`.

#include <cstddef>
#include <string>

namespace millrace {

class Executor;

/// Sets the most device memory that Views, streaming buffers, mapped data and solvers take
/// together, on the device of the default execution space or of `exec`. Pages move at once, but for
/// those on loan. 0 selects the default: what the device has free, less a reserve.
/// \throws MemoryLimitError if what cannot spill takes more, AllocationError if the host has no
/// room for what must spill. The budget is then unchanged.
void set_device_budget(std::size_t bytes);
void set_device_budget(const Executor& exec, std::size_t bytes);

[[nodiscard]] std::size_t device_budget();
[[nodiscard]] std::size_t device_budget(const Executor& exec);

/// `Kokkos::fence`, which also runs the recorded loops, and waits for started chains.
void fence(const std::string& label = "millrace::fence");

namespace detail {

/// Waits for all started chains, unless this thread is running one.
void wait_for_started_chains();

}  // namespace detail
}  // namespace millrace
