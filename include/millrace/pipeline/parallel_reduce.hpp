#pragma once

#include <algorithm>
#include <millrace/pipeline/detail/arguments.hpp>
#include <millrace/pipeline/detail/reduction.hpp>
#include <millrace/pipeline/detail/results.hpp>
#include <millrace/pipeline/detail/watched.hpp>
#include <tuple>

namespace millrace {
namespace detail {

/// `InChain` is as for `ForWork`.
template <bool InChain, class... Results>
class ReduceWork {
  static constexpr std::size_t count = sizeof...(Results);
  /// A reduction with no result still has a value, which its `final` gets.
  static constexpr std::size_t value_count = std::max<std::size_t>(count, 1);
  /// Name no member of these, such as `Values::size()`. There nvcc 13.0 writes out the alias, in a
  /// form that g++ 13 refuses ("sorry, unimplemented: __integer_pack").
  using Values = std::make_index_sequence<value_count>;
  using Each = std::index_sequence_for<Results...>;
  template <std::size_t I>
  using Result = std::remove_reference_t<std::tuple_element_t<I, std::tuple<Results...>>>;

  template <std::size_t I, class Policy, class Body>
  static auto find_rules() {
    if constexpr (count == 0) {
      return BodyRules<Body, typename decltype(value_in<Body, Policy, 0>())::type, Policy>{};
    } else if constexpr (kokkos_reducer<Result<I>>) {
      return Rules<Result<I>, value_of<Result<I>>>{};
    } else if constexpr (count > 1) {
      return Rules<OneOfSeveral, value_of<Result<I>>>{};
    } else {
      using Own = BodyRules<Body, value_of<Result<I>>, Policy>;
      return std::conditional_t<Own::any, Own, Rules<NoRules, value_of<Result<I>>>>{};
    }
  }
  template <std::size_t I, class Policy, class Body>
  using RulesOf = decltype(find_rules<I, Policy, Body>());

 public:
  static constexpr bool splittable = false;
  static constexpr bool has_result = true;
  template <class Policy, class Body>
  static constexpr bool has_final() {
    check_parameters<Policy, Body, value_count>();
    using Own = RulesOf<0, Policy, Body>;
    return Own::has_final && std::same_as<typename Own::source_type, Body>;
  }

  explicit ReduceWork(const std::tuple<Results...>& results) : results_(results) {}

  template <class... Given>
  static auto work(Given&&... given) {
    static_assert((... && reduction_result<Given>),
                  "millrace: a result is a variable that is not const, an array, a View or a "
                  "reducer; for a window, pass its element or its `host()`");
    return ReduceWork<InChain, kept<Given>...>(std::tuple<kept<Given>...>(given...));
  }

  void call(const auto& site) const { reduce(Each{}, site, site.policy, site.body); }

  template <Indexing How, class Policy, class Body>
  void run_in_place(const Site<Policy, Body>& site, Binder& binder) const {
    using Own = RulesOf<0, Policy, Body>;
    if constexpr (std::same_as<typename Own::source_type, Body>) {
      reduce(Each{}, site, light<Body>(site.policy),
             Ruled<InPlace<Body, How>, Own>{{{binder.copy(site.body)}}});
    } else {
      reduce(Each{}, site, light<Body>(site.policy),
             valued(site, InPlace<Body, How>{{binder.copy(site.body)}}));
    }
  }

  [[nodiscard]] Scratch scratch(const auto& site) const {
    const Scratch one = place(Values{}, site);
    return {one.bytes * value_count, one.alignment};
  }

  void launch(const auto& site, Binder& binder, const Portion& portion) const {
    launch(Values{}, site, binder.copy(site.body), portion);
  }

  void deliver(const auto& site, std::byte* scratch) const {
    deliver(Each{}, site, scratch);
    site.policy.space().fence("millrace::deliver_result");
  }

  [[nodiscard]] std::vector<StridedArray> destinations(const auto& site) const {
    return destinations(Each{}, site);
  }

 private:
  /// What has the rules of value `I`.
  template <std::size_t I, class Policy, class Body>
  [[nodiscard]] decltype(auto) source([[maybe_unused]] const Body& body) const {
    using Source = typename RulesOf<I, Policy, Body>::source_type;
    if constexpr (std::same_as<Source, Body>) {
      return body;
    } else if constexpr (!kokkos_reducer<Source>) {
      return Source{};
    } else {
      return std::get<I>(results_);
    }
  }

  template <std::size_t I, class Policy, class Body>
  [[nodiscard]] std::size_t length(const Site<Policy, Body>& site) const {
    return RulesOf<I, Policy, Body>::count(source<I, Policy>(site.body));
  }

  /// Adds the type of a single value to a `StandIn`, where Kokkos would look for it.
  template <class Policy, class Body, class Functor>
  [[nodiscard]] decltype(auto) valued([[maybe_unused]] const Site<Policy, Body>& site,
                                      const Functor& functor) const {
    using Own = RulesOf<0, Policy, Body>;
    if constexpr (count <= 1 && !std::same_as<Functor, Body> &&
                  (is_league<Policy> || Own::is_array)) {
      return Valued<Functor, typename Own::value_type>{functor,
                                                       static_cast<unsigned>(length<0>(site))};
    } else {
      return functor;
    }
  }

  /// Every value has a place of this size, for its partial value and then its total.
  template <std::size_t... I, class Policy, class Body>
  [[nodiscard]] Scratch place(std::index_sequence<I...> /*values*/,
                              const Site<Policy, Body>& site) const {
    const std::size_t alignment =
        std::max({alignof(typename RulesOf<I, Policy, Body>::Element)...});
    const std::size_t bytes =
        2 * std::max({sizeof(typename RulesOf<I, Policy, Body>::Element) * length<I>(site)...});
    return {(bytes + alignment - 1) / alignment * alignment, alignment};
  }

  template <std::size_t I, class Policy, class Body>
  auto* partial(const Site<Policy, Body>& site, std::byte* scratch) const {
    return reinterpret_cast<typename RulesOf<I, Policy, Body>::Element*>(
        scratch + (I * place(Values{}, site).bytes));
  }

  template <std::size_t I>
  [[nodiscard]] auto destination(const auto& site) const {
    return destination_of(std::get<I>(results_), length<I>(site));
  }

  template <std::size_t... I>
  void reduce(std::index_sequence<I...> /*each*/, const auto& site, const auto& policy,
              const auto& functor) const {
    if constexpr ((... || std::is_pointer_v<Results>)) {
      // Kokkos 5 takes no pointer.
      Kokkos::parallel_reduce(site.label(), policy, functor, destination<I>(site)...);
      policy.space().fence("millrace::deliver_result");
    } else {
      // NOLINTNEXTLINE(misc-const-correctness): it could be const only when it is empty.
      [[maybe_unused]] std::tuple<Results...> results = results_;
      Kokkos::parallel_reduce(site.label(), policy, functor, std::get<I>(results)...);
    }
  }

  template <std::size_t... I, class Policy, class Body>
  void launch(std::index_sequence<I...> /*values*/, const Site<Policy, Body>& site,
              const Body& bound, const Portion& portion) const {
    using Space = typename Policy::execution_space;
    const std::tuple reducers{
        PartialReducer<RulesOf<I, Policy, Body>, typename Space::memory_space>{
            source<I, Policy>(bound), partial<I>(site, portion.scratch)}...};
    const bool is_watched = InChain && can_watch<Policy> && !portion.watches.empty();
    if (portion.range.empty()) {
      // Only `final` has work to do.
    } else if (!is_watched) {
      Kokkos::parallel_reduce(site.label(), light<Body>(site.part(portion.range)),
                              valued(site, confined<Policy>(bound, portion.range)),
                              std::get<I>(reducers)...);
    } else if constexpr (InChain && can_watch<Policy>) {
      const Watched<Body, Policy> watched{bound, portion};
      Kokkos::parallel_reduce(site.label(), watched.threads(site.policy), watched,
                              std::get<I>(reducers)...);
    }
    // Kokkos calls no `final` for several results.
    const bool finishes = portion.last && count <= 1;
    (Kokkos::parallel_for("millrace::join_partial",
                          Kokkos::RangePolicy<Space>(site.policy.space(), 0, 1),
                          JoinPartial<RulesOf<I, Policy, Body>>{
                              source<I, Policy>(bound), partial<I>(site, portion.scratch),
                              portion.range.empty(), portion.number == 0, finishes}),
     ...);
  }

  template <std::size_t... I>
  void deliver(std::index_sequence<I...> /*each*/, [[maybe_unused]] const auto& site,
               [[maybe_unused]] std::byte* scratch) const {
    (send(site.policy.space(), destination<I>(site), partial<I>(site, scratch) + length<I>(site),
          length<I>(site)),
     ...);
  }

  template <std::size_t... I>
  [[nodiscard]] std::vector<StridedArray> destinations(std::index_sequence<I...> /*each*/,
                                                       [[maybe_unused]] const auto& site) const {
    return {with_room(array_of(destination<I>(site)), length<I>(site))...};
  }

  std::tuple<Results...> results_;
};

}  // namespace detail

/// `Kokkos::parallel_reduce`, with the windows in the body streamed as by `parallel_for_chunked`:
/// `parallel_reduce_chunked([executor,] [label,] range, [only,] body, results...)`.
///
/// Chunks are joined in order, so the same plan gives the same bits. A loop that throws leaves its
/// results as they were.
/// \throws Error, or a class derived from it.
template <class... Arguments>
  requires loop_arguments<Arguments...>
void parallel_reduce_chunked(Arguments&&... arguments) {
  detail::parse<detail::ReduceWork<false>>(detail::RunNow{}, std::forward<Arguments>(arguments)...);
}

template <class... Arguments>
  requires(!loop_arguments<Arguments...>)
void parallel_reduce_chunked(const Arguments&... arguments) {
  detail::refuse_loop(arguments...);
}

}  // namespace millrace
