#pragma once

#include <millrace/pipeline/detail/checks.hpp>
#include <millrace/pipeline/detail/loop.hpp>
#include <string>

namespace millrace {
namespace detail {

struct ForWork {
  static constexpr bool splittable = true;

  template <class Policy, class Functor>
  void call(const std::string& label, const Policy& policy, const Functor& functor) const {
    Kokkos::parallel_for(label, policy, functor);
  }

  template <Indexing How, class Policy, class Body>
  static InPlace<Body, How> in_place(const Body& body) {
    return {body};
  }

  template <class Policy, class Body>
  void stream(Stage& stage, const Policy& policy, const Body& body) const {
    stage.launch = [&stage, &policy, &body](const Chunk& chunk) {
      Kokkos::parallel_for(stage.label,
                           light<Body>(PolicyTraits<Policy>::part(policy, chunk.range)),
                           Rebinder(stage.uses, chunk.bindings).copy(body));
    };
  }
};

}  // namespace detail

/// `Kokkos::parallel_for`, with the windows in `body` streamed through the device chunk by chunk.
///
/// Streamed host data is complete when the call returns. If nothing needs streaming, the loop is
/// as asynchronous as Kokkos's. Kernels run on the policy's instance, after the work that is on
/// it and on the executor's.
/// \throws Error, or a class derived from it.
template <loop_range Range, loop_body Body>
void parallel_for_chunked(const Executor& exec, const std::string& label, const Range& range,
                          const Body& body) {
  detail::run_loop(&exec, label, range, body, detail::ForWork{});
}

template <loop_range Range, loop_body Body>
void parallel_for_chunked(const Executor& exec, const Range& range, const Body& body) {
  detail::run_loop(&exec, "", range, body, detail::ForWork{});
}

/// The same with default options.
template <loop_range Range, loop_body Body>
void parallel_for_chunked(const std::string& label, const Range& range, const Body& body) {
  detail::run_loop(nullptr, label, range, body, detail::ForWork{});
}

template <loop_range Range, loop_body Body>
void parallel_for_chunked(const Range& range, const Body& body) {
  detail::run_loop(nullptr, "", range, body, detail::ForWork{});
}

}  // namespace millrace
