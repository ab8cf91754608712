#pragma once

/// \file
/// `parallel_reduce_chunked`: `Kokkos::parallel_reduce` on host data that is streamed through the
/// device.

#include <algorithm>
#include <millrace/loops/detail/launch/arguments.hpp>
#include <millrace/loops/detail/launch/deferred_check.hpp>
#include <millrace/loops/detail/launch/reduction.hpp>
#include <millrace/loops/detail/launch/results.hpp>
#include <tuple>

namespace millrace {
namespace detail {

/// The `Work` (see typed_loop.hpp) of a reduction. `InChain` is true for a stage of a chain, which
/// also compiles a kernel with deferred bounds checks for CPUs.
template <bool InChain, class... Results>
class ReduceWork {
  static constexpr std::size_t count = sizeof...(Results);
  /// A reduction without a result still has one value, which is passed to the body's `final`.
  static constexpr std::size_t value_count = std::max<std::size_t>(count, 1);
  /// Do not name a member of these aliases, such as `Values::size()`. nvcc 13.0 would expand the
  /// alias into a form that g++ 13 rejects ("sorry, unimplemented: __integer_pack").
  using Values = std::make_index_sequence<value_count>;
  using Each = std::index_sequence_for<Results...>;
  template <std::size_t I>
  using Result = std::remove_reference_t<std::tuple_element_t<I, std::tuple<Results...>>>;

  /// Returns the `ReducerTraits` of value `I`. Only its type is used.
  template <std::size_t I, class Policy, class Body>
  static auto find_traits() {
    if constexpr (count == 0) {
      return BodyReducerTraits<Body, typename decltype(deduced_value_type<Body, Policy, 0>())::type,
                               Policy>{};
    } else if constexpr (kokkos_reducer<Result<I>>) {
      return ReducerTraits<Result<I>, value_of<Result<I>>>{};
    } else if constexpr (count > 1) {
      return ReducerTraits<CombinedSum, value_of<Result<I>>>{};
    } else {
      using Traits = BodyReducerTraits<Body, value_of<Result<I>>, Policy>;
      return std::conditional_t<Traits::any, Traits,
                                ReducerTraits<PlainSum, value_of<Result<I>>>>{};
    }
  }
  template <std::size_t I, class Policy, class Body>
  using TraitsOf = decltype(find_traits<I, Policy, Body>());

 public:
  static constexpr bool splittable = false;
  static constexpr bool has_result = true;
  static constexpr bool may_fuse = !InChain;
  template <class Policy, class Body>
  static constexpr bool has_final() {
    check_parameters<Policy, Body, value_count>();
    using Traits = TraitsOf<0, Policy, Body>;
    return Traits::has_final && std::same_as<typename Traits::source_type, Body>;
  }

  explicit ReduceWork(const std::tuple<Results...>& results) : results_(results) {}

  template <class... Given>
  static auto work(Given&&... given) {
    static_assert((... && reduction_result<Given>),
                  "millrace: a result is a variable that is not const, an array, a View or a "
                  "reducer; for a window, pass its element or its `host()`");
    return ReduceWork<InChain, stored_result<Given>...>(
        std::tuple<stored_result<Given>...>(plain_result(given)...));
  }

  void call(const auto& args) const { reduce(Each{}, args, args.policy, args.body); }

  template <Indexing How, class Policy, class Body>
  void run_in_place(const LoopArguments<Policy, Body>& args, WindowVisitor& visitor) const {
    using Traits = TraitsOf<0, Policy, Body>;
    if constexpr (std::same_as<typename Traits::source_type, Body>) {
      reduce(Each{}, args, with_lightweight_hint<Body>(args.policy),
             WithReducerMembers<InPlace<Body, How>, Traits>{{{visitor.copy(args.body)}}});
    } else {
      reduce(Each{}, args, with_lightweight_hint<Body>(args.policy),
             with_value_type(args, InPlace<Body, How>{{visitor.copy(args.body)}}));
    }
  }

  [[nodiscard]] ReductionStorage reduction_storage(const auto& args) const {
    const ReductionStorage one = value_slot(Values{}, args);
    return {one.bytes * value_count, one.alignment};
  }

  void launch(const auto& args, WindowVisitor& visitor, const ChunkLaunch& chunk) const {
    launch(Values{}, args, visitor.copy(args.body), chunk);
  }

  void deliver(const auto& args, std::byte* storage) const {
    deliver(Each{}, args, storage);
    args.policy.space().fence("millrace::deliver_result");
  }

  [[nodiscard]] std::vector<StridedArray> destinations(const auto& args) const {
    return destinations(Each{}, args);
  }

 private:
  /// The object that provides `init`, `join` and `final` for value `I`: the body, a Kokkos reducer,
  /// or an empty tag for a sum.
  template <std::size_t I, class Policy, class Body>
  [[nodiscard]] decltype(auto) source([[maybe_unused]] const Body& body) const {
    using Source = typename TraitsOf<I, Policy, Body>::source_type;
    if constexpr (std::same_as<Source, Body>) {
      return body;
    } else if constexpr (!kokkos_reducer<Source>) {
      return Source{};
    } else {
      return std::get<I>(results_);
    }
  }

  /// The number of elements in value `I`, which is 1 unless it is an array.
  template <std::size_t I, class Policy, class Body>
  [[nodiscard]] std::size_t length(const LoopArguments<Policy, Body>& args) const {
    return TraitsOf<I, Policy, Body>::count(source<I, Policy>(args.body));
  }

  /// Adds `value_type` and `value_count` to a `BodyWrapper` in the cases where Kokkos looks for
  /// them on the functor: a single value that is an array, or that teams reduce.
  template <class Policy, class Body, class Functor>
  [[nodiscard]] decltype(auto) with_value_type(
      [[maybe_unused]] const LoopArguments<Policy, Body>& args, const Functor& functor) const {
    using Traits = TraitsOf<0, Policy, Body>;
    if constexpr (count <= 1 && !std::same_as<Functor, Body> &&
                  (is_league<Policy> || Traits::is_array)) {
      return WithValueType<Functor, typename Traits::value_type>{
          functor, static_cast<unsigned>(length<0>(args))};
    } else {
      return functor;
    }
  }

  /// The size and alignment of the slot that each value has in the reduction's storage. A slot
  /// contains the current chunk's partial value, followed by the total.
  template <std::size_t... I, class Policy, class Body>
  [[nodiscard]] ReductionStorage value_slot(std::index_sequence<I...> /*values*/,
                                            const LoopArguments<Policy, Body>& args) const {
    const std::size_t alignment =
        std::max({alignof(typename TraitsOf<I, Policy, Body>::Element)...});
    const std::size_t bytes =
        2 * std::max({sizeof(typename TraitsOf<I, Policy, Body>::Element) * length<I>(args)...});
    return {(bytes + alignment - 1) / alignment * alignment, alignment};
  }

  template <std::size_t I, class Policy, class Body>
  auto* partial(const LoopArguments<Policy, Body>& args, std::byte* storage) const {
    return reinterpret_cast<typename TraitsOf<I, Policy, Body>::Element*>(
        storage + (I * value_slot(Values{}, args).bytes));
  }

  template <std::size_t I>
  [[nodiscard]] auto destination(const auto& args) const {
    return destination_of(std::get<I>(results_), length<I>(args));
  }

  /// Calls `Kokkos::parallel_reduce` with the user's own results.
  template <std::size_t... I>
  void reduce(std::index_sequence<I...> /*each*/, const auto& args, const auto& policy,
              const auto& functor) const {
    if constexpr ((... || std::is_pointer_v<Results>)) {
      // Kokkos 5 does not accept a pointer as a result, so it gets a View.
      Kokkos::parallel_reduce(args.label(), policy, functor, destination<I>(args)...);
      policy.space().fence("millrace::deliver_result");
    } else {
      // NOLINTNEXTLINE(misc-const-correctness): it could be const only when it is empty.
      [[maybe_unused]] std::tuple<Results...> results = results_;
      Kokkos::parallel_reduce(args.label(), policy, functor, std::get<I>(results)...);
    }
  }

  template <class Policy, class Body>
  void reduce_chunk(const LoopArguments<Policy, Body>& args, const auto& functor, const Box& range,
                    const auto&... reducers) const {
    Kokkos::parallel_reduce(args.label(), with_lightweight_hint<Body>(args.part(range)),
                            with_value_type(args, restricted_to<Policy>(functor, range)),
                            reducers...);
  }

  template <std::size_t... I, class Policy, class Body>
  void launch(std::index_sequence<I...> /*values*/, const LoopArguments<Policy, Body>& args,
              const Body& bound, const ChunkLaunch& chunk) const {
    using Space = typename Policy::execution_space;
    const std::tuple reducers{
        PartialReducer<TraitsOf<I, Policy, Body>, typename Space::memory_space>{
            source<I, Policy>(bound), partial<I>(args, chunk.storage)}...};
    const bool defers_checks = InChain && can_defer_checks<Policy> && !chunk.check_results.empty();
    const bool is_fast = has_fused_kernel<Policy> && allows_fast_indexing<InChain>(chunk);
    if (chunk.range.empty()) {
      // The launch is only for `final`, which `JoinPartial` calls below.
    } else if (is_fast) {
      if constexpr (has_fused_kernel<Policy>) {
        const InPlace<Body, fast_indexing<InChain>> fast{{bound}};
        reduce_chunk(args, fast, chunk.range, std::get<I>(reducers)...);
      }
    } else if (!defers_checks) {
      reduce_chunk(args, bound, chunk.range, std::get<I>(reducers)...);
    } else if constexpr (InChain && can_defer_checks<Policy>) {
      const DeferredCheckLoop<Body, Policy> deferred{bound, chunk};
      Kokkos::parallel_reduce(args.label(), deferred.threads(args.policy), deferred,
                              std::get<I>(reducers)...);
    }
    // Kokkos does not call `final` if there are several results.
    const bool finishes = chunk.last && count <= 1;
    (Kokkos::parallel_for("millrace::join_partial",
                          Kokkos::RangePolicy<Space>(args.policy.space(), 0, 1),
                          JoinPartial<TraitsOf<I, Policy, Body>>{
                              source<I, Policy>(bound), partial<I>(args, chunk.storage),
                              chunk.range.empty(), chunk.number == 0, finishes}),
     ...);
  }

  template <std::size_t... I>
  void deliver(std::index_sequence<I...> /*each*/, [[maybe_unused]] const auto& args,
               [[maybe_unused]] std::byte* storage) const {
    (copy_result(args.policy.space(), destination<I>(args),
                 partial<I>(args, storage) + length<I>(args), length<I>(args)),
     ...);
  }

  template <std::size_t... I>
  [[nodiscard]] std::vector<StridedArray> destinations(std::index_sequence<I...> /*each*/,
                                                       [[maybe_unused]] const auto& args) const {
    return {checked_destination(array_of(destination<I>(args)), length<I>(args))...};
  }

  std::tuple<Results...> results_;
};

}  // namespace detail

/// `Kokkos::parallel_reduce`, with the windows in the body streamed as by `parallel_for_chunked`:
/// `parallel_reduce_chunked([executor,] [label,] range, [only,] body, results...)`.
///
/// The chunks' values are joined in order, so the same plan gives bitwise identical results. A loop
/// that throws leaves its results unchanged.
/// \throws Error, or a class derived from it.
template <class... Arguments>
  requires loop_arguments<Arguments...>
void parallel_reduce_chunked(Arguments&&... arguments) {
  detail::parse<detail::ReduceWork<false>>(detail::RunNow{}, std::forward<Arguments>(arguments)...);
}

/// Explains the order of the arguments in a compile error.
template <class... Arguments>
  requires(!loop_arguments<Arguments...>)
void parallel_reduce_chunked(const Arguments&... arguments) {
  detail::refuse_loop(arguments...);
}

}  // namespace millrace
