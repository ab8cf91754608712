// Records when copies and kernels ran, for traces that Perfetto can show.
#pragma once

#include <deque>
#include <iosfwd>
#include <string>
#include <string_view>

#include "backend/backend.hpp"

namespace millrace::detail {

/// The rows of a trace, in the order that data passes through them.
enum class Track : std::uint8_t { pack, upload, compute, download, unpack };

/// What a span of time was spent on.
struct Activity {
  std::string_view name;
  Index chunk = 0;
};

/// A timeline that is not enabled records nothing, and costs nothing.
class Timeline {
 public:
  explicit Timeline(bool enabled) : enabled_(enabled) {}

  void add(Track track, const Activity& activity, Index bytes, Clock::time_point begin,
           Clock::time_point end);

  /// Calls `enqueue`, and times what that adds to `queue`. The times arrive when it is drained.
  template <class Enqueue>
  void time(Queue& queue, Track track, const Activity& activity, Index bytes,
            const Enqueue& enqueue) {
    if (!enabled_) return enqueue();
    add(track, activity, bytes, {}, {});
    Span& span = spans_.back();
    queue.record_time(&span.begin);
    enqueue();
    queue.record_time(&span.end);
  }

  void append(const Timeline& other);
  [[nodiscard]] std::size_t size() const { return spans_.size(); }

  /// Writes JSON in the Trace Event format.
  void write(std::ostream& out) const;

 private:
  struct Span {
    Track track;
    std::string name;
    Index chunk;
    Index bytes;
    Clock::time_point begin;
    Clock::time_point end;
  };

  bool enabled_;
  std::deque<Span> spans_;  // Queues point into it.
};

}  // namespace millrace::detail
