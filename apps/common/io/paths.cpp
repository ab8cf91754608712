// Resolves symbolic links in paths that need not exist yet.
#include "common/io/paths.hpp"

#include <stdexcept>
#include <system_error>

#include "common/io/text_parsing.hpp"

namespace millrace::apps {

namespace fs = std::filesystem;

std::string extension_of(const fs::path& path) { return lower_case(path.extension()); }

fs::path target_of(const fs::path& path) {
  fs::path target = fs::weakly_canonical(fs::absolute(path));
  for (int hops = 0; fs::is_symlink(target); ++hops) {
    if (hops == 40)
      throw std::runtime_error("cannot write " + path.string() + ": its links form a loop");
    target = fs::weakly_canonical(target.parent_path() / fs::read_symlink(target));
  }
  return target;
}

bool is_same_file(const fs::path& a, const fs::path& b) {
  try {
    return !a.empty() && !b.empty() && target_of(a) == target_of(b);
  } catch (const fs::filesystem_error&) {
    // The code that opens the file gives a better error message, if there is an error at all.
    return false;
  }
}

void make_folder(const std::filesystem::path& folder) {
  std::error_code error;
  std::filesystem::create_directories(folder, error);
  if (error) throw std::system_error(error, "cannot make the folder " + folder.string());
}

}  // namespace millrace::apps
