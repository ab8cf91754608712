// Remembers what each loop on spilled Views did when it was last observed.
#pragma once

#include <cstdint>
#include <map>
#include <millrace/core/index.hpp>
#include <mutex>
#include <optional>
#include <typeindex>
#include <utility>

namespace millrace::detail {

/// Any thread may use it.
class LoopHistory {
 public:
  /// A loop is known by its type, and by the bytes that its Views span.
  using Key = std::pair<std::type_index, Index>;
  /// The outcome of a `PointerArithmeticProbe`.
  enum class Verdict : std::uint8_t {
    untried,
    inconclusive,
    uses_indices,
    /// Its results changed on copies, as they also do if they depend on the order of threads.
    may_use_pointers,
    writes_through_pointers
  };

  struct Entry {
    /// The loop index along which its footprints move.
    int split_index = 0;
    /// The verdict for a body that holds these integers, and earlier ones for other integers.
    Verdict verdict = Verdict::untried;
    std::size_t integers = 0;
    std::map<std::size_t, Verdict> other_verdicts = {};  // NOLINT(*-redundant-member-init)
    /// The most that it would move over the link for one array, with so many iterations.
    Index link_bytes = 0;
    Index iterations = 0;
    /// How often it has run since it was last observed.
    int unobserved_runs = 0;

    void select_integers(std::size_t hash) {
      if (hash == integers) return;
      if (other_verdicts.size() == 32) other_verdicts.clear();
      other_verdicts[std::exchange(integers, hash)] = verdict;
      verdict = other_verdicts[hash];
    }
  };

  [[nodiscard]] std::optional<Entry> find(const Key& loop) {
    const std::scoped_lock lock(mutex_);
    const auto found = entries_.find(loop);
    return found != entries_.end() ? std::optional(found->second) : std::nullopt;
  }
  void store(const Key& loop, const Entry& entry) {
    const std::scoped_lock lock(mutex_);
    if (entries_.size() == most_entries) entries_.clear();
    entries_.insert_or_assign(loop, entry);
  }

 private:
  static constexpr std::size_t most_entries = 1 << 14;
  std::mutex mutex_;
  std::map<Key, Entry> entries_;
};

}  // namespace millrace::detail
