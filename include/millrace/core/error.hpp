#pragma once

/// \file
/// The exceptions that millrace throws. Each says what state the user's data is left in.

#include <cstddef>
#include <stdexcept>
#include <string>

namespace millrace {

/// The base of everything that millrace throws.
class Error : public std::runtime_error {
 public:
  explicit Error(const std::string& message) : std::runtime_error("millrace: " + message) {}
};

/// An option, a window or a combination of them is invalid. Host data is unchanged.
class ArgumentError : public Error {
 public:
  using Error::Error;
};

/// A clause overlaps mapped data but reaches beyond it, or spans two separately mapped blocks.
/// Nothing has changed.
class OverlapError : public ArgumentError {
 public:
  using ArgumentError::ArgumentError;
};

/// Data that must already be on the device is not there. Nothing has changed.
class AbsentError : public ArgumentError {
 public:
  using ArgumentError::ArgumentError;
};

/// Not even one chunk fits in the memory limit. Host data is unchanged.
class MemoryLimitError : public Error {
 public:
  MemoryLimitError(const std::string& message, std::size_t minimum)
      : Error(message), minimum_(minimum) {}

  /// The smallest limit, in bytes, under which the same loop runs.
  [[nodiscard]] std::size_t minimum() const noexcept { return minimum_; }

 private:
  std::size_t minimum_;
};

/// Device or pinned memory ran out. Host data is unchanged, except by earlier passes of a chain.
class AllocationError : public Error {
 public:
  using Error::Error;
};

/// A loop body accessed an element outside its window. Only earlier chunks were written back.
class AccessError : public Error {
 public:
  using Error::Error;
};

/// A stop request ended a chain early. Only earlier chunks were written back.
class CancelledError : public Error {
 public:
  using Error::Error;
};

/// Another MPI rank failed in the same call. The message names that rank and repeats its error.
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
