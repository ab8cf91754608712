// Writes the tables of redirects, points a body's Views at them, and reads back the tallies.
#include "engine/paged/redirected_loop.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <millrace/core/detail/text.hpp>
#include <millrace/core/error.hpp>

#include "core/arithmetic.hpp"
#include "runtime/executor_state.hpp"

namespace millrace::detail {
namespace {

class ViewRedirector final : public WindowVisitor {
 public:
  ViewRedirector(std::span<const PagedArray> arrays, std::vector<const Redirect*> tables)
      : arrays_(arrays), tables_(std::move(tables)) {}

  const Binding* visit(const WindowUse& /*use*/) override { return nullptr; }
  std::optional<const Redirect*> visit_view(const ViewUse& use) override {
    const auto array =
        std::ranges::find(arrays_, use.allocation->memory.get(), &PagedArray::memory);
    if (array == arrays_.end()) {
      throw ArgumentError(
          "copies of a loop's body hold different Views; it must not make or change Views when it "
          "is copied, or while the loop runs");
    }
    return tables_[array - arrays_.begin()];
  }

 private:
  std::span<const PagedArray> arrays_;
  std::vector<const Redirect*> tables_;
};

/// Copies whole words, which a kernel does faster than bytes.
Copy copy_of_words(std::byte* to, std::byte* from, const Interval& offsets) {
  const auto words = [&](std::byte* data) {
    StridedArray array{.data = data + offsets.begin, .element_bytes = 8, .rank = 1, .strides = {8}};
    array.extents[0] = offsets.size() / 8;
    return array;
  };
  return Copy::between(words(to), words(from));
}

}  // namespace

RedirectedLoop::RedirectedLoop(const Stage& stage, std::span<const PagedArray> arrays,
                               Device& device)
    : stage_(&stage),
      arrays_(arrays),
      rest_(stage.iterations.box),
      last_launch_{.range = {}, .number = -1, .check_results = {}, .edges = {}},
      tallies_offset_(round_up(as_index(stage.reduction_storage.bytes), allocation_alignment)),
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

void RedirectedLoop::launch(Queue& compute, int index, Index end,
                            std::span<const AccessRules> rules) {
  ++last_launch_.number;
  last_launch_.range = rest_;
  last_launch_.range[index].end = rest_[index].begin = std::min(end, rest_[index].end);
  last_launch_.last = rest_.empty();
  repeat(compute, rules, on_device_);
}

void RedirectedLoop::repeat(Queue& compute, std::span<const AccessRules> rules,
                            std::byte* storage) {
  using Tally = AccessRules::Tally;
  const auto for_kernels = [&]<class T>(T* pinned) {
    return reinterpret_cast<T*>(on_device_ + (address_of(pinned) - address_of(pinned_.get())));
  };
  auto* tally = reinterpret_cast<AccessTally*>(pinned_.get() + tallies_offset_);
  std::vector<Redirect> unexpected(rules.size());
  for (std::size_t a = 0; a < rules.size(); ++a) {
    tallies_[a] = {};
    if (rules[a].tally == Tally::none) continue;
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
    if (rules[a].entries.empty() && rules[a].tally == Tally::none) continue;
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

  const Index start = address_of(pinned_.get());
  const Interval written{tallies_offset_, address_of(next) - start};
  const Interval recorded{tallies_offset_, address_of(tally) - start};
  if (block_ && !written.empty()) compute.copy(copy_of_words(on_device_, pinned_.get(), written));
  ChunkLaunch chunk = last_launch_;
  chunk.storage = storage;
  compute.launch([this, chunk, tables, outer = WorkScope::innermost()] {
    const WorkScope scope(nullptr, outer);
    ViewRedirector redirector(arrays_, tables);
    stage_->loop->launch(redirector, chunk);
  });
  if (block_ && !recorded.empty()) compute.copy(copy_of_words(pinned_.get(), on_device_, recorded));
}

}  // namespace millrace::detail
