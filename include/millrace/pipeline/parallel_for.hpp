#pragma once

#include <millrace/pipeline/detail/arguments.hpp>
#include <millrace/pipeline/detail/watched.hpp>

namespace millrace {
namespace detail {

/// With `InChain`, chunks may run on a CPU for speed, which is worth one more kernel.
template <bool InChain>
struct ForWork : NoResults {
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

  static void call(const auto& site) { Kokkos::parallel_for(site.label(), site.policy, site.body); }

  template <Indexing How, class Policy, class Body>
  static void run_in_place(const Site<Policy, Body>& site, Binder& binder) {
    Kokkos::parallel_for(site.label(), light<Body>(site.policy),
                         InPlace<Body, How>{{binder.copy(site.body)}});
  }

  template <class Policy, class Body>
  static void launch(const Site<Policy, Body>& site, Binder& binder, const Portion& portion) {
    if constexpr (InChain && can_watch<Policy>) {
      if (!portion.watches.empty()) {
        const Watched<Body, Policy> watched{binder.copy(site.body), portion};
        return Kokkos::parallel_for(site.label(), watched.threads(site.policy), watched);
      }
    }
    Kokkos::parallel_for(site.label(), light<Body>(site.part(portion.range)),
                         confined<Policy>(binder.copy(site.body), portion.range));
  }
};

}  // namespace detail

/// `Kokkos::parallel_for`, with the windows in the body streamed through the device chunk by chunk:
/// `parallel_for_chunked([executor,] [label,] range, [only,] body)`.
///
/// Streamed host data is complete when the call returns. If nothing needs streaming, the loop is
/// as asynchronous as Kokkos's. Kernels run on the policy's instance, after the work that is on
/// it and on the executor's.
/// \throws Error, or a class derived from it.
template <class... Arguments>
  requires loop_arguments<Arguments...>
void parallel_for_chunked(const Arguments&... arguments) {
  detail::parse<detail::ForWork<false>>(detail::RunNow{}, arguments...);
}

template <class... Arguments>
  requires(!loop_arguments<Arguments...>)
void parallel_for_chunked(const Arguments&... arguments) {
  detail::refuse_loop(arguments...);
}

}  // namespace millrace
