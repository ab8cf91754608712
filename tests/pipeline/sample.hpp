#pragma once

#include <algorithm>
#include <cstddef>

#include "support/random.hpp"

namespace millrace::test {

/// The seeds of a property test that also checks that its cases were cut into chunks. Most chunks
/// come from a few cases, so a small sample says little about their mean.
struct Sample {
  static constexpr int usual = 400;
  int size = std::max(seeds(usual), usual / 10);

  /// The total that it must exceed, if the usual sample exceeds `mean` for each case.
  [[nodiscard]] std::size_t least_chunks(std::size_t mean) const {
    return mean * size / (size < usual ? 2 : 1);
  }
};

}  // namespace millrace::test
