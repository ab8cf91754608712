#pragma once

/// \file
/// The chains of all executors that were started and have not ended. Work that shares host memory
/// with one of them waits for it.

#include <functional>
#include <future>
#include <millrace/core/detail/strided_array.hpp>
#include <vector>

#include "runtime/host/worker.hpp"

namespace millrace::detail {

/// The memory that some work may read and write.
struct Claims {
  std::vector<StridedArray> reads;
  std::vector<StridedArray> writes;
  /// It follows pointers, which may lead anywhere.
  bool everything = false;

  bool operator==(const Claims&) const = default;
};

/// Cheap enough for every launch.
bool anything_started();

/// Has `driver` run `work`, after all started work that `claims` clash with.
std::future<void> start_in_order(Worker& driver, Claims claims, std::function<void()> work);

/// Waits for the started work that `claims` clash with. That work's own callbacks never wait.
void wait_for_started(const Claims& claims);

}  // namespace millrace::detail
