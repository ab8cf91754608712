#include "runtime/table/hold.hpp"

#include <utility>

namespace millrace::detail {

Hold::Hold(std::shared_ptr<Expansion> expansion, std::vector<Root> own_roots, std::uint64_t stamp)
    : record(std::move(expansion)), roots(std::move(own_roots)) {
  if (roots.size() == record->roots.size()) blocks.reserve(record->pieces.size());
  for_each_piece([&](const Piece& piece) {
    if (std::exchange(piece.block->stamp, stamp) != stamp) blocks.push_back(piece.block);
  });
}

bool Hold::is_unchanged() const {
  // A field precedes the fields in its array, so the test stops before it reads a freed array.
  bool unchanged = complete;
  for_each_link([&](const Link& link) { unchanged = unchanged && link.is_unchanged(); });
  return unchanged;
}

}  // namespace millrace::detail
