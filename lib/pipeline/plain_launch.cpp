#include <Kokkos_Core.hpp>
#include <millrace/core/detail/text.hpp>
#include <millrace/core/error.hpp>
#include <millrace/pipeline/detail/plain_launch.hpp>
#include <millrace/runtime/detail/mapped_query.hpp>
#include <mutex>
#include <utility>

#include "runtime/finalize.hpp"

namespace millrace::detail {
namespace {

/// Kokkos turns reference counting off on a thread while that copies a body for a launch.
bool kokkos_copies_a_body() {
  using Counted = Kokkos::View<char, Kokkos::HostSpace>;
  static std::mutex mutex;
  static Counted* probe = nullptr;
  const std::scoped_lock lock(mutex);
  if (probe == nullptr) {
    // NOLINTBEGIN(cppcoreguidelines-owning-memory): it must end with Kokkos, not with the statics.
    probe = new Counted(Kokkos::view_alloc("millrace::probe", Kokkos::WithoutInitializing));
    at_finalize([] { delete std::exchange(probe, nullptr); });
    // NOLINTEND(cppcoreguidelines-owning-memory)
  }
  return Counted(*probe).use_count() < 2;
}

}  // namespace

void share(const Declaration& declaration) {
  if (is_mapped_and_reachable(declaration.storage.array) && kokkos_copies_a_body()) {
    throw ArgumentError("a plain Kokkos loop holds " + named("window", declaration.label()) +
                        " while its array is mapped, and would miss the device's copy; call "
                        "parallel_for_chunked, or capture region.device(window) for the device's "
                        "copy or window.host() for the host's");
  }
  declaration.retain();
}

}  // namespace millrace::detail
