// Refuses a plain Kokkos loop that captures a window while the window's array is mapped.
#include <Kokkos_Core.hpp>
#include <millrace/core/detail/text.hpp>
#include <millrace/core/error.hpp>
#include <millrace/loops/detail/window/plain_launch.hpp>
#include <millrace/runtime/detail/mapped_query.hpp>
#include <mutex>

#include "runtime/runtime.hpp"

namespace millrace::detail {
namespace {

/// Kokkos turns reference counting off on a thread while it copies a body for a launch.
bool kokkos_copies_a_body() {
  using Counted = Kokkos::View<char, Kokkos::HostSpace>;
  auto& probe = runtime().launch_probe;
  const std::scoped_lock lock(probe.mutex);
  if (!probe.view) {
    probe.view = std::make_shared<Counted>(
        Kokkos::view_alloc("millrace::probe", Kokkos::WithoutInitializing));
    runtime().at_finalize([] { runtime().launch_probe.view.reset(); });
  }
  return Counted(*static_cast<Counted*>(probe.view.get())).use_count() < 2;
}

}  // namespace

void retain_for_plain_copy(const WindowSpec& spec) {
  if (is_mapped_and_accessible(spec.storage.array) && kokkos_copies_a_body()) {
    throw ArgumentError("a plain Kokkos loop holds " + named("window", spec.label()) +
                        " while its array is mapped, and would miss the device's copy; call "
                        "parallel_for_chunked, or capture region.device(window) for the device's "
                        "copy or window.host() for the host's");
  }
  spec.retain();
}

}  // namespace millrace::detail
