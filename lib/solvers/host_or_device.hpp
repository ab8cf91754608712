// Launches the solvers' compiled kernels on the host or on the device, as chosen at run time.
#pragma once

#include <Kokkos_Core.hpp>
#include <memory>
#include <millrace/runtime/detail/executor_context.hpp>
#include <millrace/solvers/detail/ordered_sum.hpp>
#include <millrace/solvers/detail/relaxed_access.hpp>
#include <vector>

namespace millrace::detail {

using HostExec = Kokkos::DefaultHostExecutionSpace;
using DeviceExec = Kokkos::DefaultExecutionSpace;
inline constexpr bool has_device = !std::same_as<HostExec, DeviceExec>;

/// An array in host or device memory, with shared ownership. Kernels capture its raw pointer.
template <class T>
using SharedBuffer = std::shared_ptr<T>;

/// A typed view of an `AnyExecutionSpace` that holds one of the two default spaces. Kernels are
/// compiled for both, so the code that launches them need not be a template on the space.
class HostOrDevice {
 public:
  /// The solver that Kokkos Tools and messages name. All are literals.
  struct Owner {
    const char* label;
    const char* name;
    /// The end of the message of an AllocationError.
    const char* purpose;
  };

  /// \throws ArgumentError if `context` is on neither space.
  HostOrDevice(ExecutorContext context, const Owner& owner);

  [[nodiscard]] bool on_host() const { return context_->instance.on_host; }
  [[nodiscard]] Index concurrency() const { return context_->instance.concurrency; }
  /// It may be called only if `on_host()`.
  [[nodiscard]] const HostExec& host() const { return *host_; }
  /// It may be called only if not `on_host()`.
  [[nodiscard]] const DeviceExec& device() const { return *device_; }
  void fence() const;

  template <class Function>
  // NOLINTNEXTLINE(modernize-use-nodiscard): most functions return nothing.
  decltype(auto) visit(const Function& function) const {
    if constexpr (has_device) {
      if (device_ != nullptr) return function(*device_);
    }
    return function(*host_);
  }

  /// Calls `loop` with a range policy of `count` iterations on this space.
  template <class Loop>
  void with_range(Index count, const Loop& loop) const {
    visit([&]<class Space>(const Space& space) { loop(IndexRange<Space>(space, 0, count)); });
  }

  /// Runs a parallel loop. A host runs up to `few` iterations serially, without waking its threads.
  template <class Body>
  void each(const char* label, Index count, const Body& body, Index few = 2048) const {
    if (on_host() && count <= few) {
      for (Index i = 0; i < count; ++i) body(i);
      return;
    }
    with_range(count, [&](const auto& range) { Kokkos::parallel_for(label, range, body); });
  }

  /// Runs a reduction. `Result` needs a `+=`, which is applied in any order.
  template <class Result, class Body>
  [[nodiscard]] Result reduce(const char* label, Index count, const Body& body) const {
    Result result{};
    with_range(count,
               [&](const auto& range) { Kokkos::parallel_reduce(label, range, body, result); });
    return result;
  }

  template <class Sum = double, class Term>
  [[nodiscard]] Sum sum(Index count, const Term& term) const {
    return visit([&](const auto& space) { return ordered_sum<Sum>(space, count, term); });
  }

  /// Replaces `count` sizes by their exclusive prefix sums. Appends the total, and returns it.
  Index exclusive_scan(Index* sizes, Index count) const;

  /// \throws AllocationError
  template <class T>
  [[nodiscard]] SharedBuffer<T> array(Index count) const {
    return std::static_pointer_cast<T>(allocate(count * sizeof(T)));
  }
  template <class T>
  [[nodiscard]] SharedBuffer<T> upload(const std::vector<T>& values) const {
    SharedBuffer<T> result = array<T>(std::ssize(values));
    copy_bytes(result.get(), values.data(), values.size() * sizeof(T), Copy::from_host);
    return result;
  }
  template <class T>
  [[nodiscard]] std::vector<T> download(const T* data, Index count) const {
    std::vector<T> result(count);
    copy_bytes(result.data(), data, count * sizeof(T), Copy::to_host);
    return result;
  }

  enum class Copy : bool { from_host, to_host };
  /// It returns when the copy is done.
  void copy_bytes(void* to, const void* from, std::size_t bytes, Copy direction) const;
  void fill_with_zeros(void* data, std::size_t bytes) const;

 private:
  [[nodiscard]] std::shared_ptr<void> allocate(std::size_t bytes) const;

  Owner owner_;
  std::shared_ptr<const ExecutorContext> context_;
  /// These point into `context_`, or are null, so that a launch needs no `std::any_cast`.
  const HostExec* host_;
  const DeviceExec* device_;
};

/// A result for `HostOrDevice::reduce`: the maximum of numbers that are not negative.
template <class T>
struct MaxValue {
  T value = 0;

  KOKKOS_FUNCTION void add(T other) { value = other > value ? other : value; }
  KOKKOS_FUNCTION void operator+=(const MaxValue& other) { add(other.value); }
};

}  // namespace millrace::detail
