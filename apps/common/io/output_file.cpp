// Creates, locks and renames the temporary files through which outputs are written.
#include "common/io/output_file.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "common/io/paths.hpp"

namespace millrace::apps {

namespace fs = std::filesystem;

namespace {

fs::path checked_target(const fs::path& path) {
  if (!fs::exists(path)) return target_of(path);
  if (!fs::is_regular_file(path)) {
    throw std::runtime_error("cannot write " + path.string() + ": it is not a regular file");
  }
  if (access(path.c_str(), W_OK) != 0) throw_errno("cannot write " + path.string());
  return target_of(path);
}

/// Returns the permissions of the file that is replaced, or else those that a new file would get.
mode_t permissions_for(const fs::path& path) {
  if (fs::exists(path)) return static_cast<mode_t>(fs::status(path).permissions());
  const mode_t mask = umask(0);
  umask(mask);
  return 0666U & ~mask;
}

bool has_name(const File& file, const std::string& name) {
  struct stat opened{};
  struct stat named{};
  return fstat(file.descriptor(), &opened) == 0 && lstat(name.c_str(), &named) == 0 &&
         opened.st_ino == named.st_ino;
}

void remove_if_abandoned(const std::string& name) {
  const File file(open(name.c_str(), O_RDWR | O_NOFOLLOW | O_NONBLOCK));
  if (flock(file.descriptor(), LOCK_EX | LOCK_NB) == 0 && has_name(file, name)) {
    unlink(name.c_str());
  }
}

/// Creates and locks `file` under the first of the target's temporary names that is not in use.
std::string claim_temporary(const fs::path& target, const fs::path& path, File& file) {
  const std::size_t hash = std::hash<std::string>{}(target.filename());
  for (int number = 0;; ++number) {
    std::string name = target.parent_path() / fmt::format(".millrace-{:x}-{}", hash, number);
    remove_if_abandoned(name);
    const int descriptor = open(name.c_str(), O_RDWR | O_CREAT | O_EXCL, 0600);
    if (descriptor < 0 && errno == EEXIST) continue;
    if (descriptor < 0) throw_errno("cannot write " + path.string());
    file = File(descriptor);
    // Where the file system has no locks, no file counts as abandoned either.
    const bool is_taken = flock(descriptor, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
    if (!is_taken && has_name(file, name)) return name;
  }
}

}  // namespace

OutputFile::OutputFile(const fs::path& path)
    : path_(checked_target(path)), temporary_(claim_temporary(path_, path, file_)) {}

MappedFile OutputFile::map(std::size_t bytes) const {
  return MappedFile::write(file_, bytes, path_.string());
}

void OutputFile::commit() {
  if (fchmod(file_.descriptor(), permissions_for(path_)) != 0 || fsync(file_.descriptor()) != 0) {
    throw_errno("cannot write " + path_.string());
  }
  fs::rename(temporary_.name(), path_);
  temporary_.release();
  // The new name survives a power loss only if the folder is synced. Not every folder allows that.
  const File folder(open(path_.parent_path().c_str(), O_RDONLY | O_DIRECTORY));
  if (folder.descriptor() >= 0 && fsync(folder.descriptor()) != 0 && errno != EINVAL) {
    throw_errno("cannot write " + path_.string());
  }
}

void OutputFile::save(std::string_view text) {
  std::ranges::copy(std::as_bytes(std::span(text)), map(text.size()).bytes().begin());
  commit();
}

}  // namespace millrace::apps
