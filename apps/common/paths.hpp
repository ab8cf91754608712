#pragma once

#include <filesystem>
#include <string>

namespace millrace::apps {

/// The extension with its dot, in lower case.
std::string extension_of(const std::filesystem::path& path);

/// What writing to `path` would replace. That goes through symbolic links, as for any program.
std::filesystem::path target_of(const std::filesystem::path& path);

/// Whether both have one target, which need not exist yet. An empty path or a pipe has none.
bool is_same_file(const std::filesystem::path& a, const std::filesystem::path& b);

}  // namespace millrace::apps
