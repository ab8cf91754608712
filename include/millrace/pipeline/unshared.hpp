#pragma once

#include <Kokkos_Macros.hpp>
#include <concepts>
#include <millrace/pipeline/detail/binding.hpp>
#include <utility>

namespace millrace {

/// A View, a pointer or a library's handle through which no data passes between the stages of a
/// chain. A stage that holds one can share a pass. Make one with `unshared`, and read it with `*`.
template <std::copy_constructible T>
class Unshared {
 public:
  explicit Unshared(T value) : value_(std::move(value)) {}
  KOKKOS_FUNCTION Unshared(const Unshared& other) : value_(other.value_) {
    KOKKOS_IF_ON_HOST((copied();))
  }
  Unshared& operator=(const Unshared&) = default;
  ~Unshared() = default;

  KOKKOS_FORCEINLINE_FUNCTION const T& operator*() const { return value_; }

 private:
  void copied() const {
    if (detail::Binder* binder = detail::Binder::active()) {
      binder->accounts_for(this, sizeof(*this));
      binder->visit_unshared();
    }
  }

  T value_;
};

/// Promises that what one stage writes through `value` no other stage touches, and that no stage
/// writes what another reads through it. That cannot be checked.
template <std::copy_constructible T>
[[nodiscard]] Unshared<T> unshared(T value) {
  return Unshared<T>(std::move(value));
}

}  // namespace millrace
