#pragma once

#include <algorithm>
#include <cstdint>
#include <millrace/runtime/detail/description.hpp>
#include <utility>

#include "runtime/host/recycled.hpp"

namespace millrace::detail {

/// The arrays of structs that have been flattened, which stops cycles. It is an open-addressing
/// hash set, because the nodes of a standard set would double the time to map a linked list.
class Seen {
 public:
  struct Key {
    Interval host;
    const Type* type = nullptr;
    /// Encodes the size and the flags, as a visit with others does not count as a repeat.
    Index manner = 0;

    bool operator==(const Key&) const = default;
  };

  /// Returns false if the key was already in the set.
  bool add(const Key& key) {
    if (2 * count_ >= keys_.size()) {
      for (const Key& old :
           std::exchange(keys_, Recycled<Key>(std::max<std::size_t>(8, 4 * count_)))) {
        if (old.type != nullptr) place_of(old) = old;
      }
    }
    Key& place = place_of(key);
    if (place.type != nullptr) return false;
    place = key;
    ++count_;
    return true;
  }

  void clear() {
    keys_.clear();
    count_ = 0;
  }

 private:
  Key& place_of(const Key& key) {
    const auto mixed = static_cast<std::uint64_t>(key.host.begin + (3 * key.host.end));
    std::size_t at = (mixed * 0x9E3779B97F4A7C15U) >> 32U;
    for (;; ++at) {
      Key& place = keys_[at & (keys_.size() - 1)];
      if (place.type == nullptr || place == key) return place;
    }
  }

  /// The size is a power of two.
  Recycled<Key> keys_;
  std::size_t count_ = 0;
};

}  // namespace millrace::detail
