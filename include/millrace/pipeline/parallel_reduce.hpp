#pragma once

#include <algorithm>
#include <millrace/pipeline/detail/loop.hpp>
#include <millrace/pipeline/detail/reduction.hpp>
#include <string>
#include <tuple>

namespace millrace {

/// Where a reduction puts a value: a variable, a View of rank 0, or a reducer.
template <class T>
concept reduction_result =
    detail::kokkos_reducer<T> || (kokkos_view<T> && std::remove_cvref_t<T>::rank == 0) ||
    (!kokkos_view<T> && std::is_lvalue_reference_v<T> &&
     !std::is_const_v<std::remove_reference_t<T>> && !std::is_pointer_v<std::decay_t<T>>);

namespace detail {

template <class... Results>
struct ReduceWork {
  static constexpr bool splittable = false;
  /// Every result has a place of this size in the stage's scratch memory.
  static constexpr std::size_t place_alignment = std::max({alignof(value_of<Results>)...});
  static constexpr std::size_t place_bytes =
      (std::max({sizeof(Accumulator<value_of<Results>>)...}) + place_alignment - 1) /
      place_alignment * place_alignment;

  template <std::size_t I>
  using Result = std::tuple_element_t<I, std::tuple<Results...>>;

  /// Kokkos uses the body's rules only for a single result that is no reducer.
  template <class Policy, class Body>
  static constexpr bool body_has_rules = sizeof...(Results) == 1 && !kokkos_reducer<Result<0>> &&
                                         BodyRules<Body, value_of<Result<0>>, Policy>::any;

  std::tuple<Results&...> results;

  template <class Policy, class Functor>
  void call(const std::string& label, const Policy& policy, const Functor& functor) const {
    std::apply([&](Results&... each) { Kokkos::parallel_reduce(label, policy, functor, each...); },
               results);
  }

  template <Indexing How, class Policy, class Body>
  static auto in_place(const Body& body) {
    if constexpr (body_has_rules<Policy, Body>) {
      using Own = BodyRules<Body, value_of<Result<0>>, Policy>;
      return typename Own::template InPlaceBody<How>{{body}};
    } else {
      return InPlace<Body, How>{body};
    }
  }

  template <class Policy, class Body>
  void stream(Stage& stage, const Policy& policy, const Body& body) const {
    constexpr std::index_sequence_for<Results...> each;
    stage.scratch_bytes = sizeof...(Results) * place_bytes;
    stage.scratch_alignment = place_alignment;
    stage.launch = [this, each, &stage, &policy, &body](const Chunk& chunk) {
      reduce(each, stage.label, PolicyTraits<Policy>::part(policy, chunk.range),
             Rebinder(stage.uses, chunk.bindings).copy(body), chunk);
    };
    stage.finish = [this, each, &policy](std::byte* scratch) {
      deliver(each, policy.space(), scratch);
    };
  }

 private:
  template <std::size_t I>
  static auto* accumulator(std::byte* scratch) {
    return reinterpret_cast<Accumulator<value_of<Result<I>>>*>(scratch + (I * place_bytes));
  }

  template <std::size_t I, class Policy, class Body>
  auto partial_reducer([[maybe_unused]] const Body& body, std::byte* scratch) const {
    using T = value_of<Result<I>>;
    using Where = typename Policy::execution_space::memory_space;
    if constexpr (kokkos_reducer<Result<I>>) {
      using Own = Rules<std::remove_const_t<Result<I>>, T>;
      return PartialReducer<Own, Where>{std::get<I>(results), accumulator<I>(scratch)};
    } else if constexpr (body_has_rules<Policy, Body>) {
      return PartialReducer<BodyRules<Body, T, Policy>, Where>{body, accumulator<I>(scratch)};
    } else {
      return PartialReducer<Rules<NoRules, T>, Where>{{}, accumulator<I>(scratch)};
    }
  }

  template <std::size_t... I, class Policy, class Body>
  void reduce(std::index_sequence<I...> /*each*/, const std::string& label, const Policy& part,
              const Body& body, const Chunk& chunk) const {
    const std::tuple reducers{partial_reducer<I, Policy>(body, chunk.scratch)...};
    Kokkos::parallel_reduce(label, light<Body>(part), body, std::get<I>(reducers)...);
    const Kokkos::RangePolicy<typename Policy::execution_space> once(part.space(), 0, 1);
    (Kokkos::parallel_for(
         "millrace::join_partial", once,
         JoinPartial<std::tuple_element_t<I, std::remove_const_t<decltype(reducers)>>>{
             std::get<I>(reducers), chunk.first, chunk.last}),
     ...);
  }

  template <std::size_t... I, class Space>
  void deliver(std::index_sequence<I...> /*each*/, const Space& space, std::byte* scratch) const {
    (Kokkos::deep_copy(space, destination_of(std::get<I>(results)),
                       Kokkos::View<value_of<Result<I>>, typename Space::memory_space>(
                           &accumulator<I>(scratch)->total)),
     ...);
    space.fence("millrace::deliver_result");
  }
};

template <class... Results>
ReduceWork<Results...> reduce_into(Results&... results) {
  return {{results...}};
}

}  // namespace detail

/// `Kokkos::parallel_reduce`, with the windows in `body` streamed as by `parallel_for_chunked`.
///
/// Chunks are joined in order, so the same plan gives the same bits. A loop that throws leaves its
/// results as they were.
/// \throws Error, or a class derived from it.
template <loop_range Range, loop_body Body, reduction_result First, reduction_result... More>
void parallel_reduce_chunked(const Executor& exec, const std::string& label, const Range& range,
                             const Body& body, First&& result, More&&... more) {
  detail::run_loop(&exec, label, range, body, detail::reduce_into(result, more...));
}

template <loop_range Range, loop_body Body, reduction_result First, reduction_result... More>
void parallel_reduce_chunked(const Executor& exec, const Range& range, const Body& body,
                             First&& result, More&&... more) {
  detail::run_loop(&exec, "", range, body, detail::reduce_into(result, more...));
}

/// The same with default options.
template <loop_range Range, loop_body Body, reduction_result First, reduction_result... More>
void parallel_reduce_chunked(const std::string& label, const Range& range, const Body& body,
                             First&& result, More&&... more) {
  detail::run_loop(nullptr, label, range, body, detail::reduce_into(result, more...));
}

template <loop_range Range, loop_body Body, reduction_result First, reduction_result... More>
void parallel_reduce_chunked(const Range& range, const Body& body, First&& result, More&&... more) {
  detail::run_loop(nullptr, "", range, body, detail::reduce_into(result, more...));
}

}  // namespace millrace
