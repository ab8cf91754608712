#pragma once

#include <functional>
#include <millrace/runtime/detail/calls.hpp>

#include "runtime/table/resolve.hpp"
#include "runtime/table/shipment.hpp"
#include "runtime/table/table.hpp"
#include "runtime/tools.hpp"

namespace millrace::detail {

/// One call on a table: it has the lock, gathers what must move, and then moves it and commits.
class Call {
 public:
  Call(const Context& context, std::shared_ptr<Device> device, Wait wait);
  Call(const Context& context, Wait wait);

  Table::State& state() { return *state_; }
  Draft& draft() { return draft_; }
  Shipment& shipment() { return transfer_->shipment; }
  [[nodiscard]] const std::shared_ptr<Device>& device() const { return device_; }

  /// The resolved expansion. With `IfAbsent::create`, its new blocks have their memory.
  Expansion expand(std::span<const Clause> clauses, Expanding how, IfAbsent if_absent);

  /// Plans the uploads: of what is new or `always`, or with `updates` of all that is `to`, and of
  /// the pointers. Returns the bytes that must not come back.
  std::vector<Interval> send(Expansion& expansion, bool updates);

  /// Asks the device for the structs, and returns their stale lengths.
  std::vector<std::pair<Block*, Interval>> stale_lengths_of(std::span<const Reshaped> structs);

  /// The call comes after the transfers of `block`, and later calls on it come after this one.
  void touch(Block& block);
  void touch(std::span<Block* const> blocks);
  /// The blocks are erased at the commit, and their memory is freed when kernels are done with it.
  /// The device's pointers to them are detached. The call must have no other upload.
  void erase(Recycled<Block*> blocks);

  /// Moves the data, and calls `commit`. A call that does not wait commits first.
  /// The shipment must be sealed.
  Token finish(const std::function<void()>& commit);

 private:
  /// All that a transfer needs after the lock is gone.
  struct Transfer {
    explicit Transfer(Device& device) : shipment(device), remains(&device.table().heap()) {}
    void run(const Context& context, ExecutorState& executor, Device& device);

    Shipment shipment;
    std::vector<Checkpoint> earlier_work;
    std::vector<Interval> to_poison;
    Remains remains;
  };

  void send(const Expansion& expansion, const Piece& piece, bool updates);
  void seal_upload(Images images);
  std::vector<Checkpoint> earlier_work();
  /// Waits for the kernels and transfers before this call.
  void settle();

  const Context* context_;
  std::shared_ptr<Device> device_;
  Table* table_;
  Wait wait_;
  Table::Lock state_;
  Draft draft_;
  std::shared_ptr<Transfer> transfer_;
  Recycled<Block*> touched_;
  Recycled<Block*> dying_;
  /// Skipped members that this call brings.
  std::vector<std::pair<Block*, Interval>> arrived_;
  Courier::Ticket busy_ = 0;
  bool settled_ = false;
};

/// Whether a call has nothing to do, as its data is used where it is. It checks the clauses then.
bool is_free(const Context& context, std::span<const Clause> clauses);

/// What names a call to a tool. It is empty if no clause has a label.
std::string_view first_label(std::span<const Clause> clauses);

/// \throws ArgumentError for `release` and `erase`.
void refuse_exit_clauses(std::span<const Clause> clauses);

}  // namespace millrace::detail
