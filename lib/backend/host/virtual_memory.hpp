// Creates the VirtualMemory of the host back end.
#pragma once

#include <memory>

#include "backend/virtual_memory.hpp"

namespace millrace::detail {

/// Both sides are the same memory, so a page stays where it is, and only its accounting changes.
std::unique_ptr<VirtualMemory> make_host_virtual_memory();

}  // namespace millrace::detail
