// Remembers what each loop on spilled Views did when it was last observed.
#pragma once

#include <map>
#include <millrace/core/index.hpp>
#include <mutex>
#include <optional>
#include <typeindex>

namespace millrace::detail {

/// A loop is known by its type. The entries only save time, and no result depends on them. Any
/// thread may use it.
class LoopHistory {
 public:
  struct Entry {
    /// The loop index along which its footprints move.
    int split_index = 0;
    /// The size of the loop and of its Views. What follows holds only while these are the same.
    Index iterations = 0;
    Index spanned_bytes = 0;
    /// The most that it would move over the link for one array.
    Index link_bytes = 0;
    Index unobserved_runs = 0;
  };

  [[nodiscard]] std::optional<Entry> find(std::type_index loop) {
    const std::scoped_lock lock(mutex_);
    const auto found = entries_.find(loop);
    return found != entries_.end() ? std::optional(found->second) : std::nullopt;
  }
  void store(std::type_index loop, const Entry& entry) {
    const std::scoped_lock lock(mutex_);
    entries_.insert_or_assign(loop, entry);
  }

 private:
  std::mutex mutex_;
  std::map<std::type_index, Entry> entries_;
};

}  // namespace millrace::detail
