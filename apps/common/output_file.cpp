#include "common/output_file.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cctype>
#include <csignal>
#include <cstdlib>

namespace millrace::apps {
namespace {

namespace fs = std::filesystem;

/// The temporary files that a signal must remove.
std::array<std::atomic<const char*>, 8> unfinished;

extern "C" void remove_unfinished(int number) {
  for (const auto& path : unfinished) {
    if (const char* name = path) unlink(name);
  }
  std::ignore = std::signal(number, SIG_DFL);
  std::ignore = std::raise(number);
}

void replace_unfinished(const char* old_path, const char* new_path) {
  for (auto& path : unfinished) {
    const char* expected = old_path;
    if (path.compare_exchange_strong(expected, new_path)) return;
  }
}

/// Writing goes through a symbolic link, as it does for any other program.
fs::path checked_target(const fs::path& path) {
  fs::path target = fs::weakly_canonical(fs::absolute(path));
  for (int hops = 0; fs::is_symlink(target); ++hops) {
    if (hops == 40)
      throw std::runtime_error("cannot write " + path.string() + ": its links form a loop");
    target = fs::weakly_canonical(target.parent_path() / fs::read_symlink(target));
  }
  if (!fs::exists(target)) return target;
  if (!fs::is_regular_file(target)) {
    throw std::runtime_error("cannot write " + path.string() + ": it is not a regular file");
  }
  if (access(target.c_str(), W_OK) != 0) throw_errno("cannot write " + path.string());
  return target;
}

/// Those of the file that is replaced, or else what a new file gets.
mode_t permissions_for(const fs::path& path) {
  if (fs::exists(path)) return static_cast<mode_t>(fs::status(path).permissions());
  const mode_t mask = umask(0);
  umask(mask);
  return 0666U & ~mask;
}

}  // namespace

std::string extension_of(const fs::path& path) {
  std::string extension = path.extension();
  for (char& c : extension) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return extension;
}

OutputFile::OutputFile(const fs::path& path)
    : path_(checked_target(path)),
      temporary_(path_.parent_path() / ".millrace-XXXXXX"),
      file_(mkstemp(temporary_.data())) {
  if (file_.descriptor() < 0) throw_errno("cannot write " + path.string());
  replace_unfinished(nullptr, temporary_.c_str());
  for (const int number : {SIGINT, SIGTERM, SIGHUP, SIGPIPE, SIGABRT, SIGBUS, SIGXFSZ}) {
    // A signal that the caller ignores, as under nohup, stays ignored.
    if (std::signal(number, remove_unfinished) == SIG_IGN)
      std::ignore = std::signal(number, SIG_IGN);
  }
}

OutputFile::~OutputFile() {
  if (!committed_) unlink(temporary_.c_str());
  replace_unfinished(temporary_.c_str(), nullptr);
}

Mapping OutputFile::map(std::size_t bytes) const {
  return Mapping::write(file_, bytes, path_.string());
}

void OutputFile::write(std::string_view text) const {
  std::ranges::copy(std::as_bytes(std::span(text)), map(text.size()).bytes().begin());
}

void OutputFile::commit() {
  if (fchmod(file_.descriptor(), permissions_for(path_)) != 0 || fsync(file_.descriptor()) != 0) {
    throw_errno("cannot write " + path_.string());
  }
  fs::rename(temporary_, path_);
  committed_ = true;
}

}  // namespace millrace::apps
