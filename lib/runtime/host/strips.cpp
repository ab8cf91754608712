#include "runtime/host/strips.hpp"

#include <algorithm>
#include <atomic>

#include "core/arithmetic.hpp"
#include "runtime/host/strided_copy.hpp"

namespace millrace::detail {
namespace {

template <class Work>
void for_each_strip(const StridedArray& array, Index threads, const Work& work) {
  const Index elements = array.bounds().volume();
  const Index strip =
      std::max<Index>(512, ceil_div(array.extents[array.fastest_first()[0]], threads));
#ifdef _OPENMP
#pragma omp parallel for num_threads(threads) schedule(static, 1) if (elements > strip)
#endif
  for (Index first = 0; first < elements; first += strip) {
    work(Interval{first, std::min(first + strip, elements)});
  }
}

}  // namespace

void copy_in_strips(const StridedArray& to, const StridedArray& from, Index threads) {
  const Copy copy = Copy::between(to, from);
  for_each_strip(to, threads,
                 [&](const Interval& part) { copy_on_host(copy, part, nullptr, Stores::cached); });
}

std::uint64_t hash_in_strips(const StridedArray& array, Index threads) {
  const Copy all = Copy::between(array, array);
  std::atomic<std::uint64_t> sum = 0;
  for_each_strip(array, threads, [&](const Interval& part) { sum ^= hash_on_host(all, part); });
  return sum;
}

}  // namespace millrace::detail
