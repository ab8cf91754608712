#pragma once

/// \file
/// The table through which a kernel finds the elements of a View whose spilled pages are streamed.

#include <cstdint>

namespace millrace::detail {

/// What a kernel has accessed in one part of an array. All fields start at zero.
struct AccessTally {
  /// The complement of the lowest address, so that both ends are found by a maximum.
  std::uint64_t not_lowest;
  std::uint64_t highest;
  std::uint64_t count;
};

/// An entry of the table. The first entry that covers an address applies, and the last covers all.
struct Redirect {
  /// The address that stands for a plain pointer to the array, whose uses no table can see.
  static constexpr std::uint64_t escaped = std::uint64_t{1} << 62U;
  /// An array has at most 2^6 parts.
  static constexpr unsigned part_count_bits = 6;
  /// Neighbouring elements have separate tallies, so that fewer threads contend for each.
  static constexpr std::uint64_t lanes = 8;

  std::uint64_t begin = 0;
  /// The highest distance from `begin` that the entry covers.
  std::uint64_t last = ~std::uint64_t{0};
  /// The address keeps these bits, and then `shift` is added to it, modulo 2^64.
  std::uint64_t kept_bits = ~std::uint64_t{0};
  std::uint64_t shift = 0;
  /// If this is not null, the access is recorded in one of the `tally_mask + 1` tallies here. A
  /// single tally is only a flag, whose count becomes 1.
  AccessTally* tallies = nullptr;
  std::uint32_t tally_mask = 0;
  /// The addresses of one part agree in all but this many low bits.
  std::uint32_t part_bits = 0;
};

}  // namespace millrace::detail
