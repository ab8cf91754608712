// Runs consecutive small loops in one CUDA kernel.
//
// A cycle has about ten loops for each level, and on all but the finest levels a launch takes
// longer than the loop. So they are listed, and one cooperative kernel runs the list, with a
// barrier after each loop. The smallest loops run in its first block alone, whose barrier is much
// faster.
#pragma once

#include <cstring>

#include "core/scope_exit.hpp"
#include "solvers/grid/multigrid/arena.hpp"
#include "solvers/grid/multigrid/cell_loops.hpp"

#ifdef KOKKOS_ENABLE_CUDA
#include "solvers/grid/multigrid/cuda/batch_kernel.hpp"
#endif

namespace millrace::detail::grid {

/// A loop over more cells than this gains from a kernel of its own.
inline constexpr Index most_batched_cells = 300'000;
/// One block runs a loop over at most this many.
inline constexpr Index most_block_cells = 1024;
/// The list of loops must fit the shared memory that any block may have.
inline constexpr Index batch_bytes = Index{46} * 1024;

/// Takes the memory that a `LoopBatch` needs.
inline std::byte* take_batch_memory(Arena& arena, bool on_host) {
  return on_host ? nullptr : arena.take<std::byte>(batch_bytes);
}

/// One loop of a batch, whose body has any of the types `Bodies`.
template <class... Bodies>
struct alignas(16) BatchedLoop {
  static constexpr int threads = 1024;

  Box3D box;
  int count;
  int width;
  int height;
  float inverse_width;
  float inverse_height;
  /// The position of the body's type in `Bodies`.
  int kind;
  /// Whether all blocks take part, and whether all must meet afterwards.
  bool is_wide;
  bool ends_wide;
  alignas(8) std::byte body[std::max({sizeof(Bodies)...})];  // NOLINT(modernize-avoid-c-arrays)

  /// Runs the cells `number`, `number + stride` and so on.
  KOKKOS_FORCEINLINE_FUNCTION void run(int number, int stride) const {
    int position = 0;
    (void)((kind == position++ && (run_as<Bodies>(number, stride), true)) || ...);
  }

 private:
  template <class Body>
  KOKKOS_FORCEINLINE_FUNCTION void run_as(int number, int stride) const {
    const Body& typed = *reinterpret_cast<const Body*>(body);
    for (; number < count; number += stride) {
      // These quotients are exact below 2²¹, and several times faster than those of integers.
      const auto row = static_cast<int>((static_cast<float>(number) + 0.5F) * inverse_width);
      const auto plane = static_cast<int>((static_cast<float>(row) + 0.5F) * inverse_height);
      typed(box.z.begin + plane, box.y.begin + row - (plane * height),
            box.x.begin + number - (row * width));
    }
  }
};

/// Runs loops in the order of the calls. With CUDA, it holds back the small ones until `flush`.
template <class... Bodies>
class LoopBatch {
 public:
  /// `memory` comes from `take_batch_memory`.
  LoopBatch(HostOrDevice where, std::byte* memory) : where_(std::move(where)), memory_(memory) {}

  /// Like `for_cells`.
  template <class Body>
  void add(const char* label, const Box3D& box, const Body& body) {
    static_assert((std::same_as<Body, Bodies> || ...) && std::is_trivially_copyable_v<Body>);
    const bool waits = holds_back(box);
    if (!waits || loops_.size() == batch_bytes / sizeof(Loop)) flush();
    if (!waits) return for_cells(where_, label, box, body);
    const bool is_wide = cells_in(box) > most_block_cells;
    if (!loops_.empty()) loops_.back().ends_wide = loops_.back().is_wide || is_wide;
    Loop& loop = loops_.emplace_back();
    loop.box = box;
    loop.count = static_cast<int>(cells_in(box));
    loop.width = box.x.size();
    loop.height = box.y.size();
    loop.inverse_width = 1 / static_cast<float>(loop.width);
    loop.inverse_height = 1 / static_cast<float>(loop.height);
    std::ignore = ((std::same_as<Body, Bodies> || (++loop.kind, false)) || ...);
    loop.is_wide = is_wide;
    std::memcpy(loop.body, &body, sizeof(body));
    last_label_ = label;
    launch_last_ = [](const HostOrDevice& where, const Loop& last, const char* name) {
      for_cells(where, name, last.box, *reinterpret_cast<const Body*>(last.body));
    };
  }

  /// Launches the loops that wait. Any other kernel that uses their arrays must follow this call.
  void flush() {
#ifdef KOKKOS_ENABLE_CUDA
    if (loops_.empty()) return;
    const ScopeExit forget([&] { loops_.clear(); });
    // A batch of one would replace the list in `memory_` for no gain.
    if (loops_.size() == 1) return launch_last_(where_, loops_.back(), last_label_);
    launch_batch<batch_bytes>(where_.device(), loops_, memory_, stored_);
#endif
  }

 private:
  using Loop = BatchedLoop<Bodies...>;

  [[nodiscard]] bool holds_back([[maybe_unused]] const Box3D& box) const {
#ifdef KOKKOS_ENABLE_CUDA
    return !where_.on_host() && cells_in(box) <= most_batched_cells &&
           where_.device().cuda_device_prop().cooperativeLaunch != 0;
#else
    return false;
#endif
  }

  HostOrDevice where_;
  std::byte* memory_;
  /// What `memory_` holds.
  std::vector<std::byte> stored_;
  std::vector<Loop> loops_;
  const char* last_label_ = nullptr;
  void (*launch_last_)(const HostOrDevice&, const Loop&, const char*) = nullptr;
};

}  // namespace millrace::detail::grid
