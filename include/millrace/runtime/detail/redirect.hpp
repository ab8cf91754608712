#pragma once

/// \file
/// How a kernel finds the elements of a View whose spilled pages are streamed, and how it checks
/// their offsets.

#include <cstddef>
#include <cstdint>
#include <millrace/core/index.hpp>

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
  /// single tally serves as a flag.
  AccessTally* tallies = nullptr;
  std::uint32_t tally_mask = 0;
  /// The addresses of one part agree in all but this many low bits.
  std::uint32_t part_bits = 0;
  /// The `ExpectedOffsets::flag` of a View whose offsets nobody checks.
  std::uint32_t unused_flag = 0;
};

/// The offsets from a View's first element that one launch is expected to access. They are the
/// `count` values from `first` on, modulo 2^32, so they may wrap from the View's end to its start.
struct ExpectedOffsets {
  std::uint32_t first = 0;
  std::uint32_t count = ~std::uint32_t{0};
  /// The distance in bytes from the View's table of redirects to a word that any other access sets
  /// to zero. A GPU needs no register to store a zero.
  std::int32_t flag = offsetof(Redirect, unused_flag);
};

/// What the library gives one View for a launch.
struct ViewBinding {
  /// It is null only if the View is used as it is.
  const Redirect* redirects = nullptr;
  ExpectedOffsets expected = {};
  /// The View's elements lie so many bytes from their own addresses.
  Index shift = 0;
};

}  // namespace millrace::detail
