#pragma once

/// \file
/// `unshared`, which lets a chain fuse a stage whose body captures a View or a pointer.

#include <Kokkos_Macros.hpp>
#include <concepts>
#include <millrace/loops/detail/window/binding.hpp>
#include <utility>

namespace millrace {

/// Wraps a View, a pointer or a library's handle through which no data passes between the stages of
/// a chain, so that a stage that captures it can still be fused with others. Make one with
/// `unshared`.
template <std::copy_constructible T>
class Unshared {
 public:
  explicit Unshared(T value) : value_(std::move(value)) {}
  KOKKOS_FUNCTION Unshared(const Unshared& other) : value_(other.value_) {
    KOKKOS_IF_ON_HOST((notify_visitor();))
  }
  Unshared& operator=(const Unshared&) = default;
  ~Unshared() = default;

  /// The wrapped value.
  KOKKOS_FORCEINLINE_FUNCTION const T& operator*() const { return value_; }

 private:
  void notify_visitor() const {
    if (detail::WindowVisitor* visitor = detail::WindowVisitor::active()) {
      visitor->exclude_bytes(this, sizeof(*this));
      visitor->visit_unshared();
    }
  }

  T value_;
};

/// Promises that no stage writes data through `value` that another stage reads or writes, and that
/// no stage writes data that another reads through `value`. millrace cannot check this.
template <std::copy_constructible T>
[[nodiscard]] Unshared<T> unshared(T value) {
  return Unshared<T>(std::move(value));
}

}  // namespace millrace
