// One operation on mapped data, such as entering a region, leaving it, or an update.
#pragma once

#include <functional>
#include <millrace/runtime/detail/map_operations.hpp>

#include "mapping/copy/transfer_plan.hpp"
#include "mapping/table/present_table.hpp"
#include "mapping/table/resolve.hpp"
#include "profiling/kokkos_tools.hpp"

namespace millrace::detail {

/// An operation locks the present table, plans and runs the copies, and commits its changes.
class MapOperation {
 public:
  MapOperation(const ExecutorContext& context, std::shared_ptr<Device> device, Wait wait);
  MapOperation(const ExecutorContext& context, Wait wait);

  PresentTable::State& state() { return *state_; }
  Transaction& transaction() { return transaction_; }
  TransferPlan& plan() { return transfer_->plan; }
  [[nodiscard]] const std::shared_ptr<Device>& device() const { return device_; }

  /// Flattens and resolves `clauses`. With `IfAbsent::create`, it also allocates the new blocks.
  FlattenedClauses flatten(std::span<const Clause> clauses, FlattenOptions options,
                           IfAbsent if_absent);

  /// Plans the upload of the pointers and of the data that is new or `always`; with `updates`, of
  /// all data that is `to`. Returns the sorted host ranges that a download must not overwrite.
  std::vector<Interval> plan_upload(FlattenedClauses& flat, bool updates);

  /// Downloads the structs, and returns their length members that differ from the host's.
  std::vector<std::pair<MappedBlock*, Interval>> stale_lengths_of(
      std::span<const RepointedStruct> structs);

  /// Downloads the part `host` of `block` to a buffer, in the form of `packed_values(host)`.
  std::vector<std::byte> device_values(const MappedBlock& block, const StridedArray& host);

  /// Waits for the kernels and transfers that were started before this operation.
  void wait_for_earlier_work();
  /// Orders this operation after the transfers of `block`, and later ones on `block` after this
  /// one.
  void order_after(MappedBlock& block);
  void order_after(std::span<MappedBlock* const> blocks);
  /// Erases the blocks at the commit, and frees their memory once kernels are done with it. It
  /// detaches the device pointers into them, which must be this operation's only upload.
  void erase(PooledVector<MappedBlock*> blocks);

  /// Runs the copies, whose lists must be finalised, and then calls `commit`. An operation that
  /// does not wait commits first, and queues the copies.
  Token finish(const std::function<void()>& commit);

 private:
  /// Everything that an asynchronous transfer needs after the table is unlocked.
  struct Transfer {
    explicit Transfer(Device& device) : plan(device), deferred(&device.table().heap()) {}
    void run(const ExecutorContext& context, ExecutorState& executor, Device& device);

    TransferPlan plan;
    std::vector<StreamEvent> earlier_work;
    std::vector<Interval> to_poison;
    DeferredFree deferred;
  };

  void plan_item_upload(const FlattenedClauses& flat, const MapItem& item, bool updates);
  void finalize_upload(DevicePointerValues values);
  std::vector<StreamEvent> earlier_work();

  const ExecutorContext* context_;
  std::shared_ptr<Device> device_;
  PresentTable* table_;
  Wait wait_;
  PresentTable::Lock state_;
  Transaction transaction_;
  std::shared_ptr<Transfer> transfer_;
  PooledVector<MappedBlock*> used_;
  PooledVector<MappedBlock*> erased_;
  /// Members that were skipped earlier, and that this operation makes present.
  std::vector<std::pair<MappedBlock*, Interval>> arrived_;
  AsyncTransferQueue::Ticket wait_ticket_ = 0;
  bool has_waited_ = false;
};

/// Whether kernels use all the data in place, so that nothing is mapped. If so, checks the clauses.
bool is_no_op(const ExecutorContext& context, std::span<const Clause> clauses);

/// Returns the label that names an operation for Kokkos Tools. It is empty if no clause has one.
std::string_view first_label(std::span<const Clause> clauses);

/// \throws ArgumentError for `release` and `erase`.
void refuse_exit_clauses(std::span<const Clause> clauses);

}  // namespace millrace::detail
