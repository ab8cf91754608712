#pragma once

/// \file
/// The timeline of all executors together, which MILLRACE_TRACE asks for.

#include <string>

#include "runtime/timeline.hpp"

namespace millrace::detail {

/// Creates the file now, and has `Kokkos::finalize` fill it.
/// \throws ArgumentError if it cannot be written.
void start_process_trace(const std::string& file);

[[nodiscard]] bool process_is_traced();

/// Does nothing unless the process is traced.
void add_to_process_trace(const Timeline& timeline);

}  // namespace millrace::detail
