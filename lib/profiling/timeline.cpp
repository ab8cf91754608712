// Merges timelines, and writes them as JSON in the Trace Event format.
#include "profiling/timeline.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <ostream>
#include <vector>

namespace millrace::detail {
namespace {

constexpr std::array track_names{"pack (host threads)", "upload", "kernels", "download",
                                 "unpack (host threads)"};

std::string json_escaped(std::string_view text) {
  std::string result;
  for (const char c : text) {
    const auto code = static_cast<unsigned char>(c);
    const bool is_special = c == '"' || c == '\\' || code < 0x20;
    result += is_special ? fmt::format("\\u{:04x}", code) : std::string(1, c);
  }
  return result;
}

using Microseconds = std::chrono::duration<double, std::micro>;

}  // namespace

void Timeline::add(Track track, const Activity& activity, Index bytes, Clock::time_point begin,
                   Clock::time_point end) {
  if (!enabled_) return;
  spans_.push_back({track, std::string(activity.name), activity.chunk, bytes, begin, end});
}

void Timeline::append(const Timeline& other) {
  // A failed job leaves spans that its queues never reached.
  std::ranges::copy_if(other.spans_, std::back_inserter(spans_), [](const Span& span) {
    return span.begin != Clock::time_point{} && span.end >= span.begin;
  });
}

void Timeline::write(std::ostream& out) const {
  std::vector<Span> spans(spans_.begin(), spans_.end());
  std::ranges::sort(spans, {}, &Span::begin);

  out << R"({"displayTimeUnit":"ms","traceEvents":[)" << '\n'
      << R"({"ph":"M","pid":1,"name":"process_name","args":{"name":"millrace"}})";
  for (std::size_t track = 0; track < track_names.size(); ++track) {
    out << fmt::format(
        ",\n"
        R"({{"ph":"M","pid":1,"tid":{},"name":"thread_name","args":{{"name":"{}"}}}})",
        track + 1, track_names[track]);
  }
  // Threads start on a piece while the last tasks of the one before still run. Viewers drop spans
  // that overlap in part, so each starts where the one before it ended.
  std::array<Clock::time_point, track_names.size()> busy_until{};
  for (const Span& span : spans) {
    const auto track = static_cast<std::size_t>(span.track);
    const auto begin = std::max(span.begin, busy_until[track]);
    busy_until[track] = std::max(span.end, begin);
    out << fmt::format(
        ",\n"
        R"({{"ph":"X","pid":1,"tid":{},"name":"{}","ts":{:.3f},"dur":{:.3f},)"
        R"("args":{{"chunk":{},"bytes":{}}}}})",
        track + 1, span.name.empty() ? "unlabelled" : json_escaped(span.name),
        Microseconds(begin - spans.front().begin).count(),
        Microseconds(busy_until[track] - begin).count(), span.chunk, span.bytes);
  }
  out << "\n]}\n";
}

}  // namespace millrace::detail
