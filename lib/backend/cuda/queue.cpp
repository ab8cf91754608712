// Implements Queue on a CUDA stream, with copy engines where they are fast and kernels otherwise.
#include "backend/cuda/queue.hpp"

#include <deque>
#include <limits>
#include <utility>
#include <vector>

#include "backend/cuda/api.hpp"
#include "backend/cuda/kernels.hpp"

namespace millrace::detail::cuda {
namespace {

/// Copy engines keep their full speed down to rows of this length.
constexpr Index shortest_row = 256;
constexpr Index longest_pitch = std::numeric_limits<int>::max();

/// Whether one side of a copy with rows can be written as a pitched pointer.
bool is_pitched(const Copy& copy, const Indices& strides) {
  return strides[1] >= copy.extents[0] * copy.element_bytes && strides[1] <= longest_pitch &&
         (copy.rank == 2 ||
          (strides[2] % strides[1] == 0 && strides[2] / strides[1] >= copy.extents[1] &&
           strides[2] / strides[1] <= longest_pitch));
}

cudaPitchedPtr pitched(const Copy& copy, const std::byte* data, const Indices& strides) {
  // NOLINTNEXTLINE(cppcoreguidelines-pro-type-const-cast): CUDA has one type for both sides.
  return {.ptr = const_cast<std::byte*>(data),
          .pitch = static_cast<std::size_t>(strides[1]),
          .xsize = static_cast<std::size_t>(copy.extents[0] * copy.element_bytes),
          .ysize =
              static_cast<std::size_t>(copy.rank == 2 ? copy.extents[1] : strides[2] / strides[1])};
}

/// A copy engine that starts inside a host cache line goes on to write partial lines, which costs
/// 8% on a busy host. So a large download first copies the bytes up to the next line on their own.
void copy_bytes(cudaStream_t stream, std::byte* to, const std::byte* from, std::size_t bytes,
                QueueRole role) {
  const bool peel = role == QueueRole::download && bytes >= (4U << 20U);
  const std::size_t head = peel ? -reinterpret_cast<std::uintptr_t>(to) % 64 : 0;
  if (head > 0) check(cudaMemcpyAsync(to, from, head, cudaMemcpyDefault, stream), "copying");
  check(cudaMemcpyAsync(to + head, from + head, bytes - head, cudaMemcpyDefault, stream),
        "copying");
}

/// Gives a copy to a copy engine, or returns false if none can do it well.
bool copy_by_engine(cudaStream_t stream, const Copy& copy, QueueRole role) {
  if (copy.write_mask != nullptr || !copy.has_contiguous_rows()) return false;
  const Index row_bytes = copy.extents[0] * copy.element_bytes;
  if (copy.rank == 1) {
    copy_bytes(stream, copy.to, copy.from, row_bytes, role);
    return true;
  }
  if (copy.rank > 3 || row_bytes < shortest_row || !is_pitched(copy, copy.to_strides) ||
      !is_pitched(copy, copy.from_strides)) {
    return false;
  }
  cudaMemcpy3DParms parameters{};
  parameters.srcPtr = pitched(copy, copy.from, copy.from_strides);
  parameters.dstPtr = pitched(copy, copy.to, copy.to_strides);
  parameters.extent = {static_cast<std::size_t>(row_bytes),
                       static_cast<std::size_t>(copy.extents[1]),
                       static_cast<std::size_t>(copy.extents[2])};
  parameters.kind = cudaMemcpyDefault;
  check(cudaMemcpy3DAsync(&parameters, stream), "copying rows");
  return true;
}

class StreamQueue final : public Queue {
 public:
  StreamQueue(int device, QueueRole role) : device_(device), role_(role) {
    if (role == QueueRole::compute) return;
    const DeviceScope scope(device_);
    int lowest = 0;
    int highest = 0;
    check(cudaDeviceGetStreamPriorityRange(&lowest, &highest), "asking for stream priorities");
    // High priority keeps a copy kernel from waiting behind all blocks of a user's kernel.
    check(cudaStreamCreateWithPriority(&stream_, cudaStreamNonBlocking, highest),
          "creating a stream");
    own_stream_ = UniqueStream(stream_, Deleter{device_});
  }

  void attach(void* stream) override {
    stream_ = static_cast<cudaStream_t>(stream);
    attached_ = true;
  }

  void copy(const Copy& copy) override {
    const DeviceScope scope(device_);
    // On a copy engine, the small copies between kernels would queue behind the large transfers.
    if (role_ != QueueRole::compute && copy_by_engine(stream_, copy, role_)) return;
    launch_copy(stream_, copy, role_);
  }

  void copy_together(std::span<const Copy> copies) override {
    const DeviceScope scope(device_);
    launch_copies(stream_, copies);
  }

  void copy_ranges(std::span<const PackedRange> ranges, std::byte* packed) override {
    const DeviceScope scope(device_);
    launch_copy_ranges(stream_, ranges, packed, role_);
  }

  void fill(std::byte* data, Index bytes, std::byte value) override {
    const DeviceScope scope(device_);
    check(cudaMemsetAsync(data, std::to_integer<int>(value), bytes, stream_), "filling a buffer");
  }

  void find_unwritten(const Copy& copy, std::byte* flag) override {
    const DeviceScope scope(device_);
    launch_find_unwritten(stream_, copy, flag);
  }

  void pack_write_mask(const Copy& copy, std::uint32_t* bits) override {
    const DeviceScope scope(device_);
    launch_pack_write_mask(stream_, copy, bits);
  }

  void find_changes(std::span<const Copy> pairs, std::byte* flags, bool copies) override {
    const DeviceScope scope(device_);
    launch_find_changes(stream_, pairs, flags, copies);
  }

  void checksum(const Copy& copy, std::uint64_t* sum) override {
    const DeviceScope scope(device_);
    launch_checksum(stream_, copy, sum);
  }

  void launch(std::function<void()> kernels) override {
    const DeviceScope scope(device_);
    cudaGetLastError();  // An older failure is not ours to report.
    kernels();
    check(cudaGetLastError(), "launching a kernel");
  }

  void record_time(Clock::time_point* time) override {
    const DeviceScope scope(device_);
    timed_events_.emplace_back(make_event(cudaEventDefault), time);
    check(cudaEventRecord(timed_events_.back().first.get(), stream_), "recording a time");
  }

  Event record_event() override {
    const DeviceScope scope(device_);
    if (spare_.empty()) spare_.push_back(make_event(cudaEventDisableTiming));
    check(cudaEventRecord(spare_.back().get(), stream_), "recording an event");
    pending_.push_back(std::move(spare_.back()));
    spare_.pop_back();
    return completed_ + pending_.size();
  }

  bool is_complete(Event event) override {
    if (completed_ >= event) return true;
    const DeviceScope scope(device_);
    for (; completed_ < event; ++completed_) {
      const cudaError_t status = cudaEventQuery(pending_.front().get());
      if (status == cudaErrorNotReady) return false;
      check(status, "running a kernel or a copy");
      spare_.push_back(std::move(pending_.front()));
      pending_.pop_front();
    }
    return true;
  }

  void drain() noexcept override {
    // The stream of an earlier user may be gone by now.
    if (!std::exchange(attached_, false) && !own_stream_) return;
    const DeviceScope scope(device_);
    if (cudaStreamSynchronize(stream_) == cudaSuccess && !timed_events_.empty()) read_times();
    timed_events_.clear();
    completed_ += pending_.size();
    pending_.clear();
  }

 private:
  /// Events give only time differences, so one more at a known time ties them to the host's clock.
  void read_times() noexcept {
    cudaEvent_t anchor = nullptr;
    if (cudaEventCreate(&anchor) != cudaSuccess) return;
    const UniqueEvent owner(anchor, Deleter{device_});
    cudaEventRecord(anchor, stream_);
    cudaEventSynchronize(anchor);
    const Clock::time_point now = Clock::now();
    for (const auto& [event, time] : timed_events_) {
      float milliseconds = 0;
      if (cudaEventElapsedTime(&milliseconds, event.get(), anchor) != cudaSuccess) continue;
      *time = now - std::chrono::duration_cast<Clock::duration>(
                        std::chrono::duration<double, std::milli>(milliseconds));
    }
  }

  int device_;
  QueueRole role_;
  cudaStream_t stream_ = nullptr;
  UniqueStream own_stream_;
  bool attached_ = false;
  Event completed_ = 0;
  std::deque<UniqueEvent> pending_;
  std::vector<UniqueEvent> spare_;
  std::vector<std::pair<UniqueEvent, Clock::time_point*>> timed_events_;
};

}  // namespace

std::unique_ptr<Queue> make_queue(int device, QueueRole role) {
  return std::make_unique<StreamQueue>(device, role);
}

}  // namespace millrace::detail::cuda
