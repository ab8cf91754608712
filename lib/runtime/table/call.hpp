// One operation on mapped data, such as entering a region, leaving it, or an update.
#pragma once

#include <functional>
#include <millrace/runtime/detail/calls.hpp>

#include "runtime/table/resolve.hpp"
#include "runtime/table/shipment.hpp"
#include "runtime/table/table.hpp"
#include "runtime/tools.hpp"

namespace millrace::detail {

/// An operation locks the present table, plans and runs the copies, and commits its changes.
class Call {
 public:
  Call(const Context& context, std::shared_ptr<Device> device, Wait wait);
  Call(const Context& context, Wait wait);

  Table::State& state() { return *state_; }
  Draft& draft() { return transaction_; }
  Shipment& shipment() { return transfer_->plan; }
  [[nodiscard]] const std::shared_ptr<Device>& device() const { return device_; }

  /// Flattens and resolves `clauses`. With `IfAbsent::create`, it also allocates the new blocks.
  Expansion expand(std::span<const Clause> clauses, Expanding options, IfAbsent if_absent);

  /// Plans the upload of the pointers and of the data that is new or `always`; with `updates`, of
  /// all data that is `to`. Returns the sorted host ranges that a download must not overwrite.
  std::vector<Interval> send(Expansion& flat, bool updates);

  /// Downloads the structs, and returns their length members that differ from the host's.
  std::vector<std::pair<Block*, Interval>> stale_lengths_of(std::span<const Reshaped> structs);

  /// Orders this operation after the transfers of `block`, and later ones on `block` after this
  /// one.
  void touch(Block& block);
  void touch(std::span<Block* const> blocks);
  /// Erases the blocks at the commit, and frees their memory once kernels are done with it. It
  /// detaches the device pointers into them, which must be this operation's only upload.
  void erase(Recycled<Block*> blocks);

  /// Runs the copies, whose lists must be finalised, and then calls `commit`. An operation that
  /// does not wait commits first, and queues the copies.
  Token finish(const std::function<void()>& commit);

 private:
  /// Everything that an asynchronous transfer needs after the table is unlocked.
  struct Transfer {
    explicit Transfer(Device& device) : plan(device), deferred(&device.table().heap()) {}
    void run(const Context& context, ExecutorState& executor, Device& device);

    Shipment plan;
    std::vector<Checkpoint> earlier_work;
    std::vector<Interval> to_poison;
    Remains deferred;
  };

  void plan_item_upload(const Expansion& flat, const Piece& item, bool updates);
  void finalize_upload(Images values);
  std::vector<Checkpoint> earlier_work();
  /// Waits for the kernels and transfers that were started before this operation.
  void wait_for_earlier_work();

  const Context* context_;
  std::shared_ptr<Device> device_;
  Table* table_;
  Wait wait_;
  Table::Lock state_;
  Draft transaction_;
  std::shared_ptr<Transfer> transfer_;
  Recycled<Block*> used_;
  Recycled<Block*> erased_;
  /// Members that were skipped earlier, and that this operation makes present.
  std::vector<std::pair<Block*, Interval>> arrived_;
  Courier::Ticket wait_ticket_ = 0;
  bool has_waited_ = false;
};

/// Whether kernels use all the data in place, so that nothing is mapped. If so, checks the clauses.
bool is_free(const Context& context, std::span<const Clause> clauses);

/// Returns the label that names an operation for Kokkos Tools. It is empty if no clause has one.
std::string_view first_label(std::span<const Clause> clauses);

/// \throws ArgumentError for `release` and `erase`.
void refuse_exit_clauses(std::span<const Clause> clauses);

}  // namespace millrace::detail
