#pragma once

#include <cstddef>
#include <stdexcept>
#include <string>

namespace millrace {

/// The base of everything that millrace throws.
class Error : public std::runtime_error {
 public:
  explicit Error(const std::string& message) : std::runtime_error("millrace: " + message) {}
};

/// An option, a window or a combination of them makes no sense. Host data is untouched.
class ArgumentError : public Error {
 public:
  using Error::Error;
};

/// Data extends what is on the device, or spans two blocks of it. Nothing has changed.
class OverlapError : public ArgumentError {
 public:
  using ArgumentError::ArgumentError;
};

/// Data that must be on the device is not. Nothing has changed.
class AbsentError : public ArgumentError {
 public:
  using ArgumentError::ArgumentError;
};

/// Not even one chunk fits in the memory limit. Host data is untouched.
class MemoryLimitError : public Error {
 public:
  MemoryLimitError(const std::string& message, std::size_t minimum)
      : Error(message), minimum_(minimum) {}

  /// The smallest limit, in bytes, under which the same loop runs.
  [[nodiscard]] std::size_t minimum() const noexcept { return minimum_; }

 private:
  std::size_t minimum_;
};

/// Device or pinned memory ran out. Host data is untouched, but by earlier passes of a chain.
class AllocationError : public Error {
 public:
  using Error::Error;
};

/// A body used an element outside its window. Only earlier chunks were written back.
class AccessError : public Error {
 public:
  using Error::Error;
};

/// A chain was asked to stop, and did so before its end. Only earlier chunks were written back.
class CancelledError : public Error {
 public:
  using Error::Error;
};

/// Another rank failed in the same call. The message names it, and repeats its own.
class RankError : public Error {
 public:
  using Error::Error;
};

/// The device reported a failure.
class DeviceError : public Error {
 public:
  using Error::Error;
};

}  // namespace millrace
