// Splits what zlib reads into lines, through one buffer of fixed size.
#include "solve/line_reader.hpp"

#include <zlib.h>

#include <cstring>
#include <stdexcept>
#include <utility>

#include "common/io/mapped_file.hpp"
#include "common/io/text_parsing.hpp"
#include "common/io/throw_error.hpp"

namespace millrace::linear {

LineReader::LineReader(const std::filesystem::path& path, std::size_t buffer_bytes)
    : file_(gzopen(path.c_str(), "rb"), gzclose) {
  if (!file_) apps::throw_errno("cannot open " + path.string());
  buffer_.resize(buffer_bytes);
}

std::optional<std::string_view> LineReader::next() {
  if (ended_) return std::nullopt;
  ++number_;
  if (unread_.empty()) refill();
  if (std::exchange(after_return_, false) && unread_.starts_with('\n')) unread_.remove_prefix(1);

  std::size_t length = 0;
  do {
    length =
        std::find_if(unread_.begin() + length, unread_.end(), apps::is_line_end) - unread_.begin();
    if (length < unread_.size()) {
      const std::string_view line = unread_.substr(0, length);
      after_return_ = unread_[length] == '\r';
      unread_.remove_prefix(length + 1);
      return line;
    }
  } while (refill());

  ended_ = true;
  if (!unread_.empty()) return unread_;
  if (number_ > 1) --number_;
  return std::nullopt;
}

bool LineReader::refill() {
  const std::size_t kept = unread_.size();
  if (kept == buffer_.size()) {
    apps::throw_error("the line has not ended after {} bytes", kept);
  }
  if (kept > 0) std::memmove(buffer_.data(), unread_.data(), kept);
  const int bytes = gzread(file_.get(), buffer_.data() + kept, buffer_.size() - kept);
  int error = Z_OK;
  gzerror(file_.get(), &error);
  if (error == Z_ERRNO) apps::throw_errno("cannot read it");
  if (bytes < 0) throw std::runtime_error("the gzip data is damaged, here or further on");
  cut_short_ = cut_short_ || (bytes == 0 && error == Z_BUF_ERROR);
  unread_ = {buffer_.data(), kept + bytes};
  return bytes > 0;
}

}  // namespace millrace::linear
