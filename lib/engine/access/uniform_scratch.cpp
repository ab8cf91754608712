// Finds scratch arrays with one value throughout, which the device can fill without an upload.
#include "engine/access/uniform_scratch.hpp"

#include <algorithm>
#include <atomic>
#include <cstring>
#include <set>

#include "core/arithmetic.hpp"

namespace millrace::detail {

bool is_uniform(const StridedArray& array, CopyThreads& threads) {
  constexpr Index task_bytes = Index{1} << 20U;
  const Copy all = Copy::between(array, array);
  const Index size = all.element_bytes;
  const Index per_task = ceil_div(task_bytes, size);
  std::atomic<bool> differs = false;
  const auto batch = threads.submit(ceil_div(all.elements(), per_task), [&](Index task) {
    if (differs) return;
    const Interval part{task * per_task, std::min((task + 1) * per_task, all.elements())};
    for_each_contiguous(all, part, [&](Index /*to*/, Index offset, Index bytes) {
      const std::byte* const run = all.from + offset;
      if (std::memcmp(run, all.from, size) != 0 ||
          std::memcmp(run, run + size, bytes - size) != 0) {
        differs = true;
      }
    });
  });
  threads.wait(*batch);
  return !differs;
}

void find_uniform_scratch(std::span<Stage> stages, const IsResident& is_resident,
                          CopyThreads* threads) {
  std::set<const std::byte*> met;
  for (Stage& stage : stages) {
    for (WindowUse& use : stage.uses) {
      if (!use.is_bound() || use.direction != Direction::alloc || is_resident(use)) continue;
      const StridedArray& array = use.spec->storage.array;
      if (!met.insert(array.data).second || use.write_only || use.no_init) continue;
      for (const Uniform part : {Uniform::everywhere, Uniform::within_halo, Uniform::nowhere}) {
        use.uniform = part;
        const Box box = uniform_box(use, stage.iterations);
        if (!box.empty() && (threads == nullptr || is_uniform(array.section(box), *threads))) break;
      }
    }
  }
}

Box uniform_box(const WindowUse& use, const Iterations& iterations) {
  if (use.uniform == Uniform::nowhere) return Box::none();
  if (use.uniform == Uniform::everywhere) return use.spec->storage.array.bounds();
  return AccessPattern(*use.spec, iterations).without_halo().footprint(iterations.box);
}

Copy broadcast(const StridedArray& elements, std::byte* value) {
  StridedArray source = elements;
  source.data = value;
  source.strides = {};
  return Copy::between(elements, source);
}

}  // namespace millrace::detail
