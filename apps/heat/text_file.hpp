#pragma once

#include <filesystem>

#include "common/plane.hpp"

namespace millrace::heat {

/// Reads a line `# nx ny`, and then nx rows of ny finite numbers. Throws with the line and the
/// cause if the file is not that, or if the run's `copies` of it would not fit into memory.
apps::Plane read_text(const std::filesystem::path& path, int copies);

}  // namespace millrace::heat
