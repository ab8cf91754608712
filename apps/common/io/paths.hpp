// Helpers for the paths of input and output files.
#pragma once

#include <filesystem>
#include <string>

namespace millrace::apps {

/// Returns the extension with its dot, in lower case.
std::string extension_of(const std::filesystem::path& path);

/// Returns the file that writing to `path` would replace, after following symbolic links.
std::filesystem::path target_of(const std::filesystem::path& path);

/// Returns whether both paths lead to one file, which need not exist. An empty path or a pipe never
/// does.
bool is_same_file(const std::filesystem::path& a, const std::filesystem::path& b);

/// Makes a folder and its parents, unless they exist.
void make_folder(const std::filesystem::path& folder);

}  // namespace millrace::apps
