// Creates the VirtualMemory of a CUDA device.
#pragma once

#include <memory>

#include "backend/virtual_memory.hpp"

namespace millrace::detail::cuda {

std::unique_ptr<VirtualMemory> make_virtual_memory(int device);

}  // namespace millrace::detail::cuda
