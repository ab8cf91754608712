#include "runtime/process_trace.hpp"

#include <fmt/core.h>

#include <atomic>
#include <fstream>
#include <iostream>
#include <millrace/core/error.hpp>
#include <mutex>
#include <system_error>

#include "runtime/finalize.hpp"

namespace millrace::detail {
namespace {

/// About 100 MB in memory and in the file. A long run must not grow for ever.
constexpr std::size_t most_traced_spans = 1000000;

struct ProcessTrace {
  std::string name;
  std::ofstream file;
  Timeline timeline{true};
  bool is_cut_short = false;
};

std::mutex process_trace_mutex;
/// The hook of `Kokkos::finalize` owns it. It changes only under the lock.
constinit std::atomic<ProcessTrace*> process_trace = nullptr;

void finish_process_trace(ProcessTrace& trace) {
  const std::scoped_lock lock(process_trace_mutex);
  process_trace = nullptr;
  trace.timeline.write(trace.file);
  trace.file.close();
  if (!trace.file) {
    std::cerr << fmt::format("millrace: could not write the trace \"{}\"\n", trace.name);
  } else if (trace.is_cut_short) {
    std::cerr << fmt::format("millrace: the trace \"{}\" ends early, after {} spans\n", trace.name,
                             trace.timeline.size());
  }
}

}  // namespace

void start_process_trace(const std::string& file) {
  const auto trace = std::make_shared<ProcessTrace>();
  trace->name = file;
  trace->file.open(file);
  if (!trace->file) {
    const std::string reason = std::generic_category().message(errno);
    throw ArgumentError(
        fmt::format("cannot write \"{}\", which the environment variable MILLRACE_TRACE names: {}",
                    file, reason));
  }
  at_finalize([trace] { finish_process_trace(*trace); });
  const std::scoped_lock lock(process_trace_mutex);
  process_trace = trace.get();
}

bool process_is_traced() { return process_trace != nullptr; }

void add_to_process_trace(const Timeline& timeline) {
  if (!process_is_traced()) return;
  const std::scoped_lock lock(process_trace_mutex);
  ProcessTrace* const trace = process_trace;
  if (trace == nullptr) return;
  trace->is_cut_short = trace->timeline.size() >= most_traced_spans;
  if (!trace->is_cut_short) trace->timeline.append(timeline);
}

}  // namespace millrace::detail
