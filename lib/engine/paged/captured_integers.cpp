// Tells the integers in a body's bytes from its real numbers and addresses.
#include "engine/paged/captured_integers.hpp"

#include <algorithm>

#include "core/arithmetic.hpp"

namespace millrace::detail {

std::vector<std::uint32_t> captured_integers(const Stage& stage, std::vector<bool>& is_ignored) {
  // These are the exponents of the floats and doubles that a program is likely to hold.
  const auto is_real = [](std::uint32_t bits) {
    return (bits & 0x7FFFFFFFU) - 0x20000000U < 0x40000000U;
  };
  const Addresses words = stage.loop->addresses(OwnMemory::every_word);
  is_ignored.resize(2 * words.size());
  Index most_elements = 0;
  for (const ViewUse& view : stage.views)
    most_elements = std::max(most_elements, view.addresses.size() / view.element_bytes);
  std::vector<std::uint32_t> halves;
  halves.reserve(is_ignored.size());
  for (const std::byte* word : words) {
    const Index value = address_of(word);
    const bool is_address =
        may_be_address(value) && std::ranges::any_of(stage.views, [&](const ViewUse& view) {
          return value == view.addresses.begin;
        });
    const auto high = static_cast<std::uint32_t>(static_cast<std::uint64_t>(value) >> 32U);
    const auto low = static_cast<std::uint32_t>(value);
    // Beside a float, a small integer must not pass for the rest of a double.
    const bool is_small = low + (1U << 26U) < 1U << 27U;
    if (is_real(high) && !is_small)
      is_ignored[halves.size()] = is_ignored[halves.size() + 1] = true;
    for (const std::uint32_t half : {low, high}) {
      // An offset into a very large View looks like a float.
      const bool is_float =
          is_real(half) && std::abs(Index{static_cast<std::int32_t>(half)}) > most_elements;
      halves.push_back(is_address || is_float || is_ignored[halves.size()] ? 0 : half);
    }
  }
  return halves;
}

}  // namespace millrace::detail
