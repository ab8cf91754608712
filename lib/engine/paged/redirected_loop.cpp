// Writes the tables of redirects, points a body's Views at them, and reads back the tallies.
#include "engine/paged/redirected_loop.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <millrace/core/detail/text.hpp>
#include <millrace/core/error.hpp>

#include "backend/polling.hpp"
#include "core/arithmetic.hpp"
#include "runtime/executor_state.hpp"

namespace millrace::detail {
namespace {

class ViewBinder final : public WindowVisitor {
 public:
  ViewBinder(const Stage& stage, std::span<const ViewBinding> bindings)
      : stage_(&stage), bindings_(bindings) {}

  const Binding* visit(const WindowUse& /*use*/) override { return nullptr; }
  std::optional<ViewBinding> visit_view(const ViewUse& use) override {
    const int view = stage_->view_order[visits_++ % stage_->view_order.size()];
    if (stage_->views[view] != use) {
      throw ArgumentError(
          "copies of a loop's body hold different Views; it must not make or change Views when it "
          "is copied, or while the loop runs");
    }
    return bindings_[view];
  }

 private:
  const Stage* stage_;
  std::span<const ViewBinding> bindings_;
  std::size_t visits_ = 0;
};

}  // namespace

void launch_bound(Queue& compute, const Stage& stage, const ChunkLaunch& chunk,
                  std::vector<ViewBinding> bindings) {
  compute.launch([&stage, chunk, bindings = std::move(bindings), outer = WorkScope::innermost()] {
    const WorkScope scope(nullptr, outer);
    ViewBinder binder(stage, bindings);
    stage.loop->launch(binder, chunk);
  });
}

RedirectedLoop::RedirectedLoop(const Stage& stage, std::span<const PagedArray> arrays,
                               Device& device)
    : stage_(&stage),
      arrays_(arrays),
      rest_(stage.iterations.box),
      last_launch_{.range = {}, .number = -1, .check_results = {}, .edges = {}},
      flags_offset_(round_up(as_index(stage.reduction_storage.bytes), allocation_alignment)),
      tallies_offset_(flags_offset_ + round_up(std::ssize(stage.views) * 4, allocation_alignment)),
      tallies_per_footprint_(observed_parts * (stage.loop->kind().on_host ? 1 : Redirect::lanes)),
      tallies_(arrays.size()) {
  const Index per_array = (tallies_per_footprint_ * Index{sizeof(AccessTally)}) +
                          ((most_entries + 1) * Index{sizeof(Redirect)});
  const Index bytes = round_up(tallies_offset_ + (std::ssize(arrays) * per_array), Index{1} << 20U);
  pinned_ = device.status_buffers().allocate(bytes);
  if (!stage.loop->kind().on_host) {
    block_ = device.memory().allocate("millrace::redirects", bytes, BlockUse::paging);
  }
  on_device_ = block_ ? block_.get() : pinned_.get();
}

Interval RedirectedLoop::reduction_storage() const {
  return {address_of(on_device_),
          address_of(on_device_) + as_index(stage_->reduction_storage.bytes)};
}

void RedirectedLoop::refuse_escape(std::size_t array) const {
  const bool has_escaped =
      has_unexpected_access(array) && tallies_[array].front().highest == Redirect::escaped;
  if (!has_escaped || !arrays_[array].writable) return;
  throw AccessError(
      fmt::format("{} calls data() or view() of {} in only some of its iterations, and the spilled "
                  "pages were being "
                  "streamed; call that on the host, and capture the result",
                  named("loop", stage_->label), named("View", arrays_[array].memory->label())));
}

void RedirectedLoop::hold_back(int index, Index layers) {
  held_ = rest_;
  held_[index].begin = rest_[index].end -= layers;
}

void RedirectedLoop::begin_checks(Checks checks, Queue& compute) {
  checks_ = std::move(checks);
  has_touched_.assign(arrays_.size(), false);
  std::ranges::fill(tallies_, std::span<const AccessTally>());
  compute.fill(on_device_ + flags_offset_, tallies_offset_ - flags_offset_, std::byte{1});
}

RedirectedLoop::Findings RedirectedLoop::end_checks(Queue& compute) {
  note_touches();
  checks_ = {};
  std::byte* const flags = pinned_.get() + flags_offset_;
  if (block_)
    compute.copy(copy_of_words(flags, on_device_ + flags_offset_, tallies_offset_ - flags_offset_));
  wait_for(compute);
  Findings found{{}, has_touched_};
  for (std::size_t v = 0; v < stage_->views.size(); ++v)
    found.has_strayed.push_back(flags[4 * v] == std::byte{0});
  return found;
}

void RedirectedLoop::note_touches() {
  for (std::size_t a = 0; a < checks_.wants_touches.size(); ++a) {
    if (std::ranges::any_of(tallies_[a], &AccessTally::count)) has_touched_[a] = true;
  }
}

void RedirectedLoop::launch(Queue& compute, int index, Index end,
                            std::span<const AccessRules> rules) {
  const bool is_checked = checks_.expected != nullptr;
  std::vector<ViewBinding> bindings = write_tables(compute, rules, is_checked);
  end = std::min(end, rest_[index].end);
  // A slice that is observed stays whole, so that a probe can repeat it.
  const bool is_observed = rules.front().tally == AccessRules::Tally::footprint;
  const Index most = is_checked && index == checks_.index && !is_observed ? checks_.layers : huge;
  ChunkLaunch chunk = last_launch_;
  chunk.storage = on_device_;
  do {
    ++chunk.number;
    chunk.range = rest_;
    chunk.range[index].end = rest_[index].begin = std::min(end, rest_[index].begin + most);
    chunk.last = rest_.empty() && held_.empty();
    for (std::size_t v = 0; v < bindings.size() && is_checked; ++v) {
      bindings[v].expected = checks_.expected(v, chunk.range[checks_.index]);
      bindings[v].expected.flag = static_cast<std::int32_t>(
          address_of(on_device_ + flags_offset_ + (4 * v)) - address_of(bindings[v].redirects));
    }
    launch_bound(compute, *stage_, chunk, bindings);
  } while (rest_[index].begin < end);
  last_launch_ = chunk;
  read_tallies(compute);
}

void RedirectedLoop::repeat(Queue& compute, std::span<const AccessRules> rules,
                            std::byte* storage) {
  ChunkLaunch chunk = last_launch_;
  chunk.storage = storage;
  launch_bound(compute, *stage_, chunk, write_tables(compute, rules, false));
  read_tallies(compute);
}

void RedirectedLoop::read_tallies(Queue& compute) const {
  if (!block_ || tallies_end_ == tallies_offset_) return;
  compute.copy(copy_of_words(pinned_.get() + tallies_offset_, on_device_ + tallies_offset_,
                             tallies_end_ - tallies_offset_));
}

std::vector<ViewBinding> RedirectedLoop::write_tables(Queue& compute,
                                                      std::span<const AccessRules> rules,
                                                      bool is_checked) {
  using Tally = AccessRules::Tally;
  note_touches();
  const auto tally_of = [&](std::size_t a) {
    const bool wants_flag = is_checked && checks_.wants_touches[a] && !has_touched_[a];
    return rules[a].tally == Tally::none && wants_flag ? Tally::flag : rules[a].tally;
  };
  const auto for_kernels = [&]<class T>(T* pinned) {
    return reinterpret_cast<T*>(on_device_ + (address_of(pinned) - address_of(pinned_.get())));
  };
  auto* tally = reinterpret_cast<AccessTally*>(pinned_.get() + tallies_offset_);
  std::vector<Redirect> unexpected(rules.size());
  for (std::size_t a = 0; a < rules.size(); ++a) {
    tallies_[a] = {};
    if (tally_of(a) == Tally::none) continue;
    const Index count = rules[a].tally == Tally::footprint ? tallies_per_footprint_ : 1;
    unexpected[a] = {.tallies = for_kernels(tally),
                     .tally_mask = static_cast<std::uint32_t>(count - 1),
                     .part_bits = part_bits_for(arrays_[a].memory->addresses().size())};
    tallies_[a] = {tally, static_cast<std::size_t>(count)};
    tally = std::fill_n(tally, count, AccessTally{});
  }
  auto* next = reinterpret_cast<Redirect*>(tally);
  std::vector<const Redirect*> tables(arrays_.size());
  for (std::size_t a = 0; a < rules.size(); ++a) {
    if (rules[a].entries.empty() && tally_of(a) == Tally::none && !is_checked) continue;
    tables[a] = for_kernels(next);
    for (const AccessRules::Entry& entry : rules[a].entries) {
      if (entry.addresses.empty()) continue;
      Redirect& redirect = *next++ = entry.is_expected ? Redirect{} : unexpected[a];
      redirect.begin = entry.addresses.begin;
      redirect.last = entry.addresses.size() - 1;
      redirect.shift = entry.place - entry.addresses.begin;
    }
    Redirect& others = *next++ = unexpected[a];
    if (rules[a].dummy != 0) others.kept_bits = 0;
    others.shift = rules[a].dummy;
  }

  std::byte* const first = pinned_.get() + tallies_offset_;
  tallies_end_ = address_of(tally) - address_of(pinned_.get());
  if (const Index bytes = address_of(next) - address_of(first); block_ && bytes > 0)
    compute.copy(copy_of_words(on_device_ + tallies_offset_, first, bytes));
  std::vector<ViewBinding> bindings;
  for (const ViewUse& view : stage_->views) {
    const auto array =
        std::ranges::find(arrays_, view.allocation->memory.get(), &PagedArray::memory);
    bindings.push_back({tables[array - arrays_.begin()]});
  }
  return bindings;
}

}  // namespace millrace::detail
