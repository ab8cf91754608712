// The three-point loop that the tests of chains are built from, and its serial reference.
#pragma once

#include "support/loops.hpp"

namespace millrace::test {

using Words = std::vector<unsigned>;
using Line = Kokkos::RangePolicy<Kokkos::IndexType<Index>>;

/// A hash of three neighbours, at all indices but the multiples of `hole`.
struct Blur {
  Window<const unsigned, 1> in;
  Window<WriteOnly<unsigned>, 1> out;
  Index hole = 0;

  KOKKOS_FUNCTION void operator()(Index i) const {
    if (hole == 0 || i % hole != 0) out(i) = (in(i - 1) * 961) + (in(i) * 31) + in(i + 1);
  }
};

inline Blur blur(const Words& in, Words& out, Index hole = 0) {
  return {window(to(in), {.halo = 1, .label = "in"}), window(from(out), {.label = "out"}), hole};
}

inline Blur blur_to_scratch(const Words& in, Words& out) {
  return {window(to(in), {.halo = 1, .label = "in"}), window(alloc(out), {.label = "scratch"})};
}

/// All of `words` but `border` elements at each end.
inline Line inside(const Words& words, Index border = 1) {
  return {border, std::ssize(words) - border};
}

/// The values of `out` after a `Blur` loop, computed in plain C++.
inline Words blurred(const Words& in, Words out, Index border = 1, Index hole = 0) {
  for (Index i = border; i < std::ssize(in) - border; ++i) {
    if (hole == 0 || i % hole != 0) out[i] = (in[i - 1] * 961) + (in[i] * 31) + in[i + 1];
  }
  return out;
}

struct SumOfWords {
  Window<const unsigned, 1> in;
  KOKKOS_FUNCTION void operator()(Index i, unsigned& sum) const { sum += in(i); }
};

}  // namespace millrace::test
