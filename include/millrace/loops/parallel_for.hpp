#pragma once

/// \file
/// `parallel_for_chunked`: `Kokkos::parallel_for` on host data that is streamed through the device.

#include <millrace/loops/detail/launch/arguments.hpp>
#include <millrace/loops/detail/launch/deferred_check.hpp>

namespace millrace {
namespace detail {

/// The `Work` (see typed_loop.hpp) of a parallel for. `InChain` is true for a stage of a chain. A
/// CPU runs those in cache-sized chunks, so they also compile a kernel with deferred bounds checks.
template <bool InChain>
struct ForWork : NoResults {
  static constexpr bool may_fuse = !InChain;

  template <class... Results>
  static ForWork work(const Results&... /*results*/) {
    static_assert(sizeof...(Results) == 0,
                  "millrace: nothing follows the body of this loop; results need a reduction, "
                  "and a label or `only` goes before the body");
    return {};
  }

  template <class Policy, class Body>
  static constexpr bool has_final() {
    check_parameters<Policy, Body, 0>();
    return false;
  }

  template <class Policy, class Body>
  static void call(const LoopArguments<Policy, Body>& args) {
    // With the same hint, this is the kernel that `launch` has anyway.
    Kokkos::parallel_for(args.label(), with_lightweight_hint<Body>(args.policy), args.body);
  }

  template <Indexing How, class Policy, class Body>
  static void run_in_place(const LoopArguments<Policy, Body>& args, WindowVisitor& visitor) {
    Kokkos::parallel_for(args.label(), with_lightweight_hint<Body>(args.policy),
                         InPlace<Body, How>{{visitor.copy(args.body)}});
  }

  template <class Policy, class Body>
  static void launch(const LoopArguments<Policy, Body>& args, WindowVisitor& visitor,
                     const ChunkLaunch& chunk) {
    if constexpr (InChain && can_defer_checks<Policy>) {
      if (!chunk.check_results.empty()) {
        const DeferredCheckLoop<Body, Policy> deferred{visitor.copy(args.body), chunk};
        return Kokkos::parallel_for(args.label(), deferred.threads(args.policy), deferred);
      }
    }
    if constexpr (has_fused_kernel<Policy>) {
      if (allows_fast_indexing<InChain>(chunk)) {
        const InPlace<Body, fast_indexing<InChain>> fast{{visitor.copy(args.body)}};
        return Kokkos::parallel_for(args.label(),
                                    with_lightweight_hint<Body>(args.part(chunk.range)),
                                    restricted_to<Policy>(fast, chunk.range));
      }
    }
    Kokkos::parallel_for(args.label(), with_lightweight_hint<Body>(args.part(chunk.range)),
                         restricted_to<Policy>(visitor.copy(args.body), chunk.range));
  }
};

}  // namespace detail

/// `Kokkos::parallel_for`, with the windows in the body streamed through the device chunk by chunk:
/// `parallel_for_chunked([executor,] [label,] range, [only,] body)`.
///
/// Streamed host data is up to date when the call returns. If nothing needs streaming, the loop is
/// as asynchronous as Kokkos's. Kernels run on the policy's instance, after the work that is
/// already enqueued on that instance and on the executor's.
/// \throws Error, or a class derived from it.
template <class... Arguments>
  requires loop_arguments<Arguments...>
void parallel_for_chunked(const Arguments&... arguments) {
  detail::parse<detail::ForWork<false>>(detail::RunNow{}, arguments...);
}

/// Explains the order of the arguments in a compile error.
template <class... Arguments>
  requires(!loop_arguments<Arguments...>)
void parallel_for_chunked(const Arguments&... arguments) {
  detail::refuse_loop(arguments...);
}

}  // namespace millrace
