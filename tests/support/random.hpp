// Seeded random choices for property tests, and the number of seeds that they try.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstdlib>
#include <initializer_list>
#include <millrace/core/index.hpp>
#include <random>

namespace millrace::test {

#if defined(__OPTIMIZE__) && !defined(__SANITIZE_ADDRESS__)
inline constexpr bool is_fast_build = true;
#else
inline constexpr bool is_fast_build = false;
#endif

/// Seeded choices for property tests.
class Random {
 public:
  explicit Random(std::uint64_t seed) : engine_(seed) {}

  /// Both ends included.
  Index between(Index least, Index most) {
    return least + static_cast<Index>(engine_() % static_cast<std::uint64_t>(most - least + 1));
  }
  bool one_in(Index n) { return between(1, n) == 1; }

  template <class T>
  T pick(std::initializer_list<T> choices) {
    return *(choices.begin() + between(0, std::ssize(choices) - 1));
  }

  template <class Iterator>
  void shuffle(Iterator first, Iterator last) {
    std::shuffle(first, last, engine_);
  }

 private:
  std::mt19937_64 engine_;
};

/// How many seeds a property test tries: `usual`, times MILLRACE_TEST_EFFORT if that is set.
inline int seeds(int usual) {
  const char* effort = std::getenv("MILLRACE_TEST_EFFORT");  // NOLINT(concurrency-mt-unsafe)
  if (effort == nullptr) return usual;
  return static_cast<int>(std::ceil(usual * std::strtod(effort, nullptr)));
}

}  // namespace millrace::test
