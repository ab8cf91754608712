// Copies and hashes strided arrays on the host, with non-temporal stores where they are wanted.
#include "backend/host/strided_copy.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <cstring>
#include <numeric>

#include "core/arithmetic.hpp"

#ifdef __SSE2__
#include <emmintrin.h>
#endif

namespace millrace::detail {
namespace {

/// Copies with non-temporal stores. memcpy uses those only for blocks far larger than one thread's
/// task. Otherwise it reads each cache line before overwriting it, which adds 50% memory traffic.
void stream_bytes(std::byte* to, const std::byte* from, std::size_t bytes) {
#ifdef __SSE2__
  constexpr std::size_t line = 64;
  if (bytes >= 8 * line) {
    const std::size_t head = -reinterpret_cast<std::uintptr_t>(to) % line;
    std::memcpy(to, from, head);
    std::size_t done = head;
    for (; done + line <= bytes; done += line) {
      auto* out = reinterpret_cast<__m128i*>(to + done);
      const auto* in = reinterpret_cast<const __m128i*>(from + done);
      for (int i = 0; i < 4; ++i) _mm_stream_si128(out + i, _mm_loadu_si128(in + i));
    }
    to += done;
    from += done;
    bytes -= done;
  }
#endif
  std::memcpy(to, from, bytes);
}

void copy_row(const Copy& copy, std::byte* to, const std::byte* from, Index length, Stores stores) {
  const Index to_stride = copy.to_strides[0];
  const Index from_stride = copy.from_strides[0];
  const auto one_by_one = [&](auto bytes) {
    for (Index i = 0; i < length; ++i) {
      std::memcpy(to + (i * to_stride), from + (i * from_stride), bytes);
    }
  };
  const auto element = static_cast<std::size_t>(copy.element_bytes);
  if (copy.has_contiguous_rows() && stores == Stores::streaming) {
    stream_bytes(to, from, length * element);
  } else if (copy.has_contiguous_rows()) {
    std::memcpy(to, from, length * element);
  } else if (element == 8) {
    one_by_one(std::integral_constant<std::size_t, 8>{});
  } else if (element == 4) {
    one_by_one(std::integral_constant<std::size_t, 4>{});
  } else {
    one_by_one(element);
  }
}

/// The first position in `range` whose bit is `value`, or else its end.
Index find_bit(const std::uint32_t* bits, Interval range, bool value) {
  auto [position, end] = range;
  while (position < end) {
    const std::uint32_t word = value ? bits[position / 32] : ~bits[position / 32];
    const std::uint32_t ahead = word >> static_cast<unsigned>(position % 32);
    if (ahead != 0) return std::min(end, position + std::countr_zero(ahead));
    position += 32 - (position % 32);
  }
  return end;
}

/// Each step is a bijection of its word, so a change to a single word always shows.
std::uint64_t hash_of(const std::byte* run, std::size_t bytes) {
  const auto mix = [](std::uint64_t hash, std::uint64_t word) {
    return std::rotl((hash ^ word) * 0x9E3779B97F4A7C15U, 29);
  };
  // Independent lanes hide the latency of the products.
  using Lanes = std::array<std::uint64_t, 8>;
  Lanes lanes{reinterpret_cast<std::uintptr_t>(run)};
  const auto add = [&](const std::byte* some, std::size_t count) {
    Lanes words{};
    std::memcpy(words.data(), some, count);
    std::ranges::transform(lanes, words, lanes.begin(), mix);
  };
  for (; bytes >= sizeof(Lanes); bytes -= sizeof(Lanes), run += sizeof(Lanes))
    add(run, sizeof(Lanes));
  add(run, bytes);
  return std::accumulate(lanes.begin(), lanes.end(), std::uint64_t{0}, mix);
}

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

std::uint64_t checksum_on_host(const Copy& copy, Interval part) {
  std::uint64_t sum = 0;
  for_each_contiguous(copy, part, [&](Index /*to*/, Index from, Index bytes) {
    sum ^= hash_of(copy.from + from, bytes);
  });
  return sum;
}

void copy_on_host(const Copy& copy, Interval part, const std::uint32_t* bits, Stores stores) {
  for_each_row(copy, part, [&](Index to_offset, Index from_offset, Index position, Index length) {
    const Index row_end = position + length;
    for (Index end = position; end < row_end;) {
      const Index begin = bits != nullptr ? find_bit(bits, {end, row_end}, true) : end;
      if (begin == row_end) break;
      end = bits != nullptr ? find_bit(bits, {begin, row_end}, false) : row_end;
      const Index skipped = begin - position;
      copy_row(copy, copy.to + to_offset + (skipped * copy.to_strides[0]),
               copy.from + from_offset + (skipped * copy.from_strides[0]), end - begin, stores);
    }
  });
#ifdef __SSE2__
  if (stores == Stores::streaming) _mm_sfence();
#endif
}

void parallel_copy(const StridedArray& to, const StridedArray& from, Index threads) {
  const Copy copy = Copy::between(to, from);
  for_each_strip(to, threads,
                 [&](const Interval& part) { copy_on_host(copy, part, nullptr, Stores::cached); });
}

std::uint64_t parallel_checksum(const StridedArray& array, Index threads) {
  const Copy all = Copy::between(array, array);
  std::atomic<std::uint64_t> sum = 0;
  for_each_strip(array, threads, [&](const Interval& part) { sum ^= checksum_on_host(all, part); });
  return sum;
}

}  // namespace millrace::detail
