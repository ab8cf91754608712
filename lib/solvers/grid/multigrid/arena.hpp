// Divides one allocation into the arrays of a hierarchy.
#pragma once

#include "core/arithmetic.hpp"

namespace millrace::detail::grid {

/// Hands out the parts of one allocation. Without memory, it only adds up their sizes.
class Arena {
 public:
  explicit Arena(std::byte* memory = nullptr) : memory_(memory) {}

  template <class T>
  [[nodiscard]] T* take(Index count) {
    T* const part = memory_ != nullptr ? reinterpret_cast<T*>(memory_ + used_) : nullptr;
    // An odd number of blocks keeps equal arrays from meeting in the same sets of a cache.
    used_ += alignment * (ceil_div(count * Index{sizeof(T)}, alignment) | 1);  // NOLINT(*-bitwise)
    return part;
  }
  [[nodiscard]] Index used() const { return used_; }

 private:
  static constexpr Index alignment = 128;

  std::byte* memory_;
  Index used_ = 0;
};

}  // namespace millrace::detail::grid
