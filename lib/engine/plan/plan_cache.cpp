// Builds the keys of plans, and stores plans under them.
// The keys take structs apart by structured bindings, so that a new field cannot be forgotten.
#include "engine/plan/plan_cache.hpp"

#include <map>
#include <mutex>

#include "core/arithmetic.hpp"

namespace millrace::detail {
namespace {

struct PlanCache {
  std::mutex mutex;
  std::map<std::pair<std::type_index, std::vector<Index>>, std::any> plans;
  PlanCacheCounts counts;

  void clear() {
    plans.clear();
    counts.words = 0;
  }
};

/// It is never destroyed, as a chain may outlive static objects.
PlanCache& plan_cache() {
  static auto* const cache = new PlanCache;
  return *cache;
}

}  // namespace

PlanKey::PlanKey(std::span<const Stage> stages, const IsResident& is_resident,
                 const Options& options, const DeviceSize& device) {
  [[maybe_unused]] const auto& [memory_limit, chunk, buffers, staging, trace, progress] = options;
  const auto& [memory_bytes, concurrency, spare_bytes, is_budget] = device;
  add(memory_limit, chunk, buffers, staging, memory_bytes, concurrency, spare_bytes, is_budget,
      stages.size());
  for (const Stage& stage : stages) add_stage(stage, is_resident);
}

void PlanKey::add_stage(const Stage& stage, const IsResident& is_resident) {
  const auto& [rank, box, grain, league, team_size] = stage.iterations;
  const auto& [bytes, alignment] = stage.reduction_storage;
  add(rank, league, team_size, bytes, alignment, stage.uses.size());
  for (int d = 0; d < max_rank; ++d) add(box[d].begin, box[d].end, grain[d]);
  for (const WindowUse& use : stage.uses) {
    add(use.is_bound() && is_resident && is_resident(use));
    add_window(use);
    is_complete_ = is_complete_ && !has_structs(use);
  }
}

void PlanKey::add_window(const WindowUse& use) {
  const auto& [spec, direction, rank, element_bytes, alignment, unlisted, declared_read_only,
               kept_on_device, writes_behind_reads, write_only, no_init, aliased, page_bytes,
               uniform] = use;
  Index flags = 0;
  for (const bool flag : {spec != nullptr, unlisted, declared_read_only, kept_on_device,
                          writes_behind_reads, write_only, no_init, aliased}) {
    flags = (2 * flags) + (flag ? 1 : 0);
  }
  add(flags, direction, rank, element_bytes, alignment, page_bytes, uniform);
  if (spec == nullptr) return;
  const Storage& storage = spec->storage;
  const auto& [data, bytes, array_rank, extents, strides] = storage.array;
  add(array_rank);
  for (int d = 0; d < array_rank; ++d) add(extents[d]);
  if (unlisted) return;
  add(address_of(data), bytes, storage.placement, spec->label().size());
  for (int d = 0; d < array_rank; ++d) add(strides[d], storage.origin[d]);
  words_.insert(words_.end(), spec->label().begin(), spec->label().end());
  add_access(spec->access);
}

void PlanKey::add_access(const Access& access) {
  add(access.halo.list().size(), access.dims.size());
  for (const auto& [below, above, wraps] : access.halo.list()) add(below, above, wraps);
  for (const auto& [kind, loop_index, mapping, begin, end, function] : access.dims) {
    const auto& [stride, offset, divisor] = mapping;
    add(kind, loop_index, stride, offset, divisor, begin, end);
    is_complete_ = is_complete_ && function == nullptr;
  }
}

std::any find_or_plan(std::type_index type, PlanKey key, const std::function<std::any()>& plan) {
  PlanCache& cache = plan_cache();
  std::pair name(type, std::move(key).words());
  std::unique_lock lock(cache.mutex);
  if (const auto found = cache.plans.find(name); found != cache.plans.end()) return found->second;
  ++cache.counts.misses;
  lock.unlock();
  std::any result = plan();
  const Index words = std::ssize(name.second);
  if (words == 0 || words > PlanCacheCounts::most_words) return result;
  lock.lock();
  if (cache.counts.words + words > PlanCacheCounts::most_words) cache.clear();
  if (cache.plans.try_emplace(std::move(name), result).second) cache.counts.words += words;
  return result;
}

PlanCacheCounts plan_cache_counts() {
  const std::scoped_lock lock(plan_cache().mutex);
  return plan_cache().counts;
}

void clear_plan_cache() {
  const std::scoped_lock lock(plan_cache().mutex);
  plan_cache().clear();
}

}  // namespace millrace::detail
