// Records accesses outside a window on the host, and words the errors for bad accesses.
#include "engine/run/access_errors.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <millrace/core/detail/text.hpp>
#include <millrace/loops/detail/window/host_bounds_fault.hpp>

namespace millrace::detail {
namespace {

std::string describe(const Box& box, int rank, const Indices& origin = {}) {
  if (box.empty()) return "nothing";
  std::string text;
  for (int d = 0; d < rank; ++d) {
    text += fmt::format("{}[{}, {})", d > 0 ? " x " : "", box[d].begin + origin[d],
                        box[d].end + origin[d]);
  }
  return text;
}

std::string describe_use(const WindowSpec* spec, std::span<const Index> index) {
  // A window on a DynRankView pads its indices with zeros, which the user never wrote.
  while (spec != nullptr && std::ssize(index) > spec->storage.array.rank && index.back() == 0) {
    index = index.first(index.size() - 1);
  }
  const std::string window = spec != nullptr ? named("window", spec->label()) : "an unbound window";
  return fmt::format("{} at ({})", window, fmt::join(index, ", "));
}

std::string outside_array(const WindowSpec& spec) {
  const StridedArray& array = spec.storage.array;
  return "outside the array, which is " + describe(array.bounds(), array.rank, spec.storage.origin);
}

}  // namespace

AccessError access_error(const Stage& stage, const WindowUse& use, const BoundsFault& fault,
                         const Box& range, const Binding& binding) {
  Indices all{};
  std::ranges::copy(fault.index, all.begin());
  if (fault.raised == 0) std::ranges::copy(fault.narrow.index, all.begin());
  const std::span<const Index> index(all.data(), use.rank);
  const std::string what =
      fmt::format("{} used {}", named("loop", stage.label), describe_use(use.spec, index));
  if (use.spec == nullptr) {
    return AccessError(what + "; give it an array with millrace::window");
  }
  if (stage.only_final && use.unlisted)
    return AccessError(what + ", but has no iteration for it to follow");
  if (use.unlisted) return AccessError(what + ", but its `only` does not list that");
  const Storage& storage = use.spec->storage;
  for (int d = 0; d < use.rank; ++d) {
    if (index[d] < storage.origin[d] || index[d] >= storage.origin[d] + storage.array.extents[d]) {
      return AccessError(what + ", " + outside_array(*use.spec));
    }
  }
  Box available = binding.box;
  for (int d = 0; d < use.rank; ++d) available[d].end += binding.wrapped[d];
  return AccessError(
      fmt::format("{}, but it holds {} for the iterations {}; widen its halo, or say in .dims how "
                  "it is indexed",
                  what, describe(available, storage.array.rank, storage.origin),
                  describe(range, stage.iterations.rank)));
}

AccessError write_error(const Stage& stage, const WindowUse& use) {
  return AccessError(fmt::format(
      "{} was written, but {} lists it in `only` as `to`; list it as `tofrom` where it is written",
      named("window", use.spec->label()), named("loop", stage.label)));
}

void* record_host_fault(BoundsFault* fault, const WindowSpec* spec, const Index* index,
                        int rank) noexcept {
  const std::span<const Index> indices(index, rank);
  if (fault == nullptr) {
    // This may be inside a kernel, where nothing can be thrown, so abort as a View's check does.
    fmt::print(stderr, "millrace: used {}{}\n", describe_use(spec, indices),
               spec != nullptr ? ", " + outside_array(*spec) : "");
    std::abort();
  }
  // An integer dummy element reads as 1: a CPU traps on division by 0, and a larger value used as
  // an index could be out of bounds again.
  std::atomic_ref(*reinterpret_cast<unsigned char*>(fault + 1)).store(1);
  if (std::atomic_ref(fault->raised).exchange(1) == 0) {
    std::ranges::copy(indices, std::data(fault->index));
  }
  return fault + 1;
}

}  // namespace millrace::detail
