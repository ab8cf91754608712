// A 7-point stencil whose body works on both Views and windows.
#pragma once

#include <Kokkos_Core.hpp>

namespace millrace::perf {

template <class In, class Out>
struct SevenPoint {
  In in;
  Out out;

  KOKKOS_FUNCTION void operator()(int i, int j, int k) const {
    out(i, j, k) = (in(i - 1, j, k) + in(i + 1, j, k) + in(i, j - 1, k) + in(i, j + 1, k) +
                    in(i, j, k - 1) + in(i, j, k + 1) + in(i, j, k)) *
                   (1.0 / 7);
  }
};

template <class In, class Out>
SevenPoint<In, Out> seven_point(const In& in, const Out& out) {
  return {in, out};
}

}  // namespace millrace::perf
