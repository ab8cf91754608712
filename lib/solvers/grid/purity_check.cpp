// Chooses when and at how many cells an update is evaluated twice.
#include "solvers/grid/purity_check.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include "solvers/grid/solver_state.hpp"

namespace millrace::detail::grid {
namespace {

Index own_cells(const Subdomain& subdomain) {
  return subdomain.grid.cells() / subdomain.axis().extent * subdomain.own.size();
}

/// A sample of this size takes one core up to a millisecond, so only the first solver pays for it.
int first_sample_size(const GridSolverState& state) {
  const Index most = std::min<Index>(4096, (Index{1} << 20U) / state.info.sampled_cell_bytes);
  return static_cast<int>(std::min(own_cells(state.subdomain), most));
}

}  // namespace

PurityCheck::PurityCheck(GridSolverState& state, bool is_wanted) : state_(&state) {
  if (!is_wanted) return;
  count_ = first_sample_size(state);
  if (count_ > *state.info.largest_sample) return;
  count_ = std::min<int>(count_, std::clamp<Index>(own_cells(state.subdomain) / 32768, 16, 256));
}

Index PurityCheck::bytes() const { return count_ * state_->info.sampled_cell_bytes; }

void PurityCheck::start(void* records) {
  const GridSolverState& state = *state_;
  records_ = records;
  has_records_ = false;
  writes_ = 0;
  is_active_ = count_ > 0 && sweeps_left_ <= 0;
  field_moves_ = is_active_ && state.must_move(state.field);
  if (field_moves_) is_active_ = state.kernels_can_read(state.field.array);
}

void PurityCheck::before_write(const SlabView& values, IntInterval valid, bool is_last) {
  if (!is_active_ || valid.empty()) return;
  // Later sweeps may take other branches, so the writes 1, 4, 16 and so on get new samples.
  const auto write = static_cast<std::uint64_t>(++writes_);
  const bool is_due = std::has_single_bit(write) && std::countr_zero(write) % 2 == 0;
  if (!is_due && !is_last) return;
  if (has_records_) launch({}, layers_);
  ++samples_;
  launch(state_->subdomain.values_of(values.from_zero()), valid);
  layers_ = valid;
  has_records_ = true;
}

void PurityCheck::compare() {
  if (!std::exchange(has_records_, false)) return;
  launch({}, layers_);
  state_->context.instance.fence();
}

void PurityCheck::finish(DeviceCopies& arrays) {
  if (!field_moves_) compare();
  if (!has_records_) return arrays.finish();
  // The user's array changes only now, and the update still needs the copies of its windows.
  DeviceCopies windows(state_->context);
  for (std::size_t w = 0; w < state_->windows().size(); ++w)
    windows.add(state_->windows().storage(w), Direction::to);
  windows.upload();
  arrays.finish();
  compare();
  windows.finish();
}

void PurityCheck::note_success(Index sweeps) {
  sweeps_left_ -= sweeps;
  if (!is_active_ || writes_ == 0) return;
  std::atomic<int>& largest = *state_->info.largest_sample;
  largest = std::max<int>(largest, count_);
  count_ = PurityCheck(*state_, true).count_;
  // So many updates take a hundred times as long as a check. On a GPU its launches count.
  const Index updates = state_->config.on_host ? Index{count_} << 18U : Index{1} << 32U;
  sweeps_left_ = updates / own_cells(state_->subdomain);
}

void PurityCheck::launch(const FieldRef& values, IntInterval layers) {
  const Subdomain& subdomain = state_->subdomain;
  SampleArgs args{subdomain.grid, subdomain.grid.unknowns(), values, records_};
  args.cells[subdomain.split_axis()] = layers;
  args.count = static_cast<int>(std::min<Index>(count_, args.cell_count()));
  args.seed = samples_;
  StencilWindows& windows = state_->windows();
  args.fault = windows.bind_for_sample(subdomain.own);
  state_->kernels->sample(args);
  windows.bind(subdomain.own);
}

}  // namespace millrace::detail::grid
