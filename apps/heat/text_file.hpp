#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "common/plane.hpp"

namespace millrace::heat {

/// Reads a line `# nx ny`, and then nx rows of ny finite numbers. Throws with the line and the
/// cause if the file is not that, or if the run's `copies` of it would not fit into memory.
apps::Plane read_text(const std::filesystem::path& path, int copies);

/// The same for the `text` of a file called `name`.
apps::Plane parse_text(std::string_view text, const std::string& name, int copies);

}  // namespace millrace::heat
