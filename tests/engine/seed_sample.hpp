// The number of seeds for a property test that also checks that its cases were split into chunks.
#pragma once

#include <algorithm>
#include <cstddef>

#include "support/random.hpp"

namespace millrace::test {

/// Most chunks come from a few cases, so a small sample says little about the mean number of
/// chunks.
struct SeedSample {
  static constexpr int usual = 400;
  int size = std::max(seeds(usual), usual / 10);

  /// The number of chunks that all cases together must exceed, if the usual sample has more than
  /// `mean` for each case.
  [[nodiscard]] std::size_t least_chunks(std::size_t mean) const {
    return mean * size / (size < usual ? 2 : 1);
  }
};

}  // namespace millrace::test
