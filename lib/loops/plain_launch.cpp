// Refuses a plain Kokkos loop that captures a window while the window's array is mapped.
#include <millrace/core/detail/text.hpp>
#include <millrace/core/error.hpp>
#include <millrace/loops/detail/window/plain_launch.hpp>
#include <millrace/runtime/detail/mapped_query.hpp>

#include "runtime/runtime.hpp"

namespace millrace::detail {

void retain_for_plain_copy(const WindowSpec& spec) {
  const auto is_mapped = [&] {
    // A thread that maps data may be waiting to move pages, while it has the table locked.
    const PageLock::Pause pause(runtime().page_lock);
    return is_mapped_and_accessible(spec.storage.array);
  };
  if (anything_mapped() && kokkos_copies_a_body() && is_mapped()) {
    throw ArgumentError("a plain Kokkos loop holds " + named("window", spec.label()) +
                        " while its array is mapped, and would miss the device's copy; call "
                        "parallel_for_chunked, or capture region.device(window) for the device's "
                        "copy or window.host() for the host's");
  }
  spec.retain();
}

}  // namespace millrace::detail
