#pragma once

#include <map>
#include <millrace/runtime/detail/mapped_query.hpp>
#include <mutex>
#include <set>

#include "runtime/runtime.hpp"
#include "runtime/table/courier.hpp"
#include "runtime/table/hold.hpp"
#include "runtime/table/pointer_index.hpp"

namespace millrace::detail {

/// A hold that `enter_data` took. Its roots overlap, and together cover `top`.
struct Entry {
  Hold hold;
  Interval top;
  /// Later entries have larger ones.
  std::uint64_t serial = 0;
};

/// The mapped data of one device.
class Table {
 public:
  explicit Table(Backend& backend);
  Table(const Table&) = delete;
  Table& operator=(const Table&) = delete;
  ~Table();

  /// Reports what is still mapped, and frees it.
  void close() noexcept;

  Heap& heap() { return heap_; }
  Courier& courier() { return courier_; }

  /// What is behind the lock.
  struct State {
    Blocks blocks;
    PointerIndex pointers;
    /// By the start of `top`.
    std::multimap<Index, Entry> entries;
    std::set<const Hold*> scopes;
    /// For each stream, the latest loop on mapped data that may still run.
    std::map<void*, Checkpoint> loops;
    /// The latest transfer that writes host memory whose block is gone.
    Courier::Ticket last_exit = 0;
    bool closed = false;
  };

  class Lock {
   public:
    /// \throws ArgumentError if this thread holds it already, as in a mapper's stage.
    explicit Lock(Table& table);
    Lock(const Lock&) = delete;
    Lock& operator=(const Lock&) = delete;
    ~Lock();

    State* operator->() const { return &table_->state_; }
    State& operator*() const { return table_->state_; }

   private:
    Table* table_;
  };

  /// Adds what is present to the rows of its labels.
  void count_present(Rows& rows);

  /// For the queries of `mapped_query.hpp`.
  static bool any_holds(const StridedArray& array, bool only_if_reachable);

 private:
  /// Whether nothing is mapped or on its way. It needs the lock.
  [[nodiscard]] bool is_idle() const;

  Backend* backend_;
  Heap heap_;
  std::mutex mutex_;
  std::atomic<std::thread::id> locker_;
  State state_;
  /// Whether it counts in `anything_mapped`.
  bool in_use_ = false;
  Courier courier_;
};

}  // namespace millrace::detail
