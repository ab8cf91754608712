#pragma once

/// \file
/// Loops that run as one, so that their data crosses the link, or enters the cache, once.

#include <millrace/pipeline/call.hpp>
#include <millrace/pipeline/detail/chain.hpp>
#include <millrace/pipeline/parallel_for.hpp>
#include <millrace/pipeline/parallel_reduce.hpp>
#include <millrace/pipeline/parallel_scan.hpp>
#include <optional>

namespace millrace {

/// Loops that have not run yet. It holds copies of their bodies, and can run any number of times.
/// Make one with `chunked`, and add stages with `|`.
template <loop_range Range>
struct Chain {
  /// The range of each stage that has none of its own.
  Range range;
  /// For the library's own use.
  detail::Links links;
};

namespace detail {

/// The range of a stage that has none of its own.
struct Inherited {};

template <class Range, class Body, class Work>
struct Described {
  std::string label;
  Range range;
  std::optional<Selection> selection;
  Body body;
  Work work;
};

template <class Range, class Stage>
class TypedMaker final : public LoopMaker {
 public:
  TypedMaker(Range range, Stage stage) : range_(std::move(range)), stage_(std::move(stage)) {}

  [[nodiscard]] std::unique_ptr<const Loop> loop(const Context& executor) const override {
    using Body = decltype(Stage::body);
    return with_policy<Body>(
        &executor, range_, [&]<class Policy>(const Policy& policy) -> std::unique_ptr<const Loop> {
          return std::make_unique<TypedLoop<Policy, Body, decltype(Stage::work)>>(
              stage_.label, stage_.selection ? &*stage_.selection : nullptr, policy, stage_.body,
              stage_.work);
        });
  }

 private:
  Range range_;
  Stage stage_;
};

/// The range of a stage in a chain over `head`. A count runs on the instance of the chain.
template <class Head, class Own>
auto range_in([[maybe_unused]] const Head& head, [[maybe_unused]] const Own& own) {
  if constexpr (std::same_as<Own, Inherited>) {
    return head;
  } else if constexpr (std::is_class_v<Head> && !std::is_class_v<Own>) {
    using Space = typename Head::execution_space;
    return Kokkos::RangePolicy<Space, Kokkos::IndexType<Index>>(head.space(), 0, turns(own));
  } else {
    if constexpr (std::is_class_v<Head>) {
      static_assert(std::same_as<typename Head::execution_space, typename Own::execution_space>,
                    "millrace: all stages of a chain run in one execution space");
    }
    return own;
  }
}

template <class Head, class Range, class Body, class Work>
void append(Chain<Head>& chain, const Described<Range, Body, Work>& stage) {
  const auto range = range_in(chain.range, stage.range);
  using Made = TypedMaker<std::remove_const_t<decltype(range)>, Described<Range, Body, Work>>;
  chain.links.push_back(std::make_shared<const Made>(range, stage));
}

struct Barrier {};

template <class Head>
void append(Chain<Head>& chain, Barrier /*barrier*/) {
  chain.links.emplace_back();
}

}  // namespace detail

/// Stages that belong to no chain yet.
template <class... Each>
struct [[nodiscard]] Tail {
  /// For the library's own use.
  std::tuple<Each...> each;
};

namespace detail {

/// The action of a stage: to keep its arguments.
struct Keep {
  template <class Range, class Body, class Work>
  auto operator()(const Context* /*none*/, const std::string& label,
                  [[maybe_unused]] const Range& range, const Selection* selection, const Body& body,
                  const Work& work) const {
    const auto own = selection != nullptr ? std::optional(*selection) : std::nullopt;
    if constexpr (std::same_as<Range, Omitted>) {
      return Tail<Described<Inherited, Body, Work>>{{{label, {}, own, body, work}}};
    } else {
      return Tail<Described<Range, Body, Work>>{{{label, range, own, body, work}}};
    }
  }
};

}  // namespace detail

/// A chain with no stage yet.
template <loop_range Range>
[[nodiscard]] Chain<Range> chunked(const Range& range) {
  return {range, {}};
}

/// A stage like `parallel_for_chunked`: `for_each([label,] [range,] [only,] body)`.
template <class... Arguments>
  requires stage_arguments<Arguments...>
auto for_each(const Arguments&... arguments) {
  return detail::parse<detail::ForWork<true>>(detail::Keep{}, arguments...);
}

/// A stage like `parallel_reduce_chunked`: `reduce([label,] [range,] [only,] body, results...)`.
/// A result that is a variable must outlive the chain's runs.
template <class... Arguments>
  requires stage_arguments<Arguments...>
auto reduce(Arguments&&... arguments) {
  return detail::parse<detail::ReduceWork<true>>(detail::Keep{},
                                                 std::forward<Arguments>(arguments)...);
}

/// A stage like `parallel_scan_chunked`: `scan([label,] [range,] [only,] body [, total])`.
template <class... Arguments>
  requires stage_arguments<Arguments...>
auto scan(Arguments&&... arguments) {
  return detail::parse<detail::ScanWork<>>(detail::Keep{}, std::forward<Arguments>(arguments)...);
}

/// A stage like `call_chunked`: `call([label,] [range,] [only,] callback)`.
template <class... Arguments>
  requires stage_arguments<Arguments...>
auto call(const Arguments&... arguments) {
  return detail::parse<detail::CallWork>(detail::Keep{}, arguments...);
}

/// The stages before it end before those after it begin.
inline Tail<detail::Barrier> barrier() { return {}; }

template <loop_range Range, class... Each>
Chain<Range>& operator|=(Chain<Range>& chain, const Tail<Each...>& stages) {
  std::apply([&](const Each&... each) { (detail::append(chain, each), ...); }, stages.each);
  return chain;
}

template <loop_range Range, class... Each>
[[nodiscard]] Chain<Range> operator|(Chain<Range> chain, const Tail<Each...>& stages) {
  chain |= stages;
  return chain;
}

template <class... First, class... Second>
Tail<First..., Second...> operator|(const Tail<First...>& first, const Tail<Second...>& second) {
  return {std::tuple_cat(first.each, second.each)};
}

/// Appends the stages of another chain, which keep their ranges.
template <loop_range Range, loop_range Other>
[[nodiscard]] Chain<Range> operator|(Chain<Range> chain, const Chain<Other>& other) {
  chain.links.insert(chain.links.end(), other.links.begin(), other.links.end());
  return chain;
}

/// Runs a chain, and returns when all its work is done.
/// \throws CancelledError if `stop` ended it early, or any other Error as its loops would.
template <loop_range Range>
void sync_wait(const Executor& exec, const Chain<Range>& chain, const std::stop_token& stop = {}) {
  detail::run(exec.context(), chain.links, stop);
}

/// The same with default options.
template <loop_range Range>
void sync_wait(const Chain<Range>& chain, const std::stop_token& stop = {}) {
  detail::run(Executor().context(), chain.links, stop);
}

template <class... Each>
void sync_wait(const Executor& /*exec*/, const Tail<Each...>& /*stages*/) {
  static_assert(sizeof...(Each) == 0, "millrace: a chain begins with `chunked(range) |`");
}

/// Starts a chain. The token keeps its Views alive, and its `wait` throws what `sync_wait` would.
/// Later calls of millrace on the same arrays come after it. Other code must wait for the token.
template <loop_range Range>
[[nodiscard]] Token start(const Executor& exec, const Chain<Range>& chain,
                          std::stop_token stop = {}) {
  return detail::start(exec.context(), chain.links, std::move(stop));
}

/// How `sync_wait` would run a chain: one plan for each pass. It moves and launches nothing.
template <loop_range Range>
[[nodiscard]] std::vector<Plan> plan_for(const Executor& exec, const Chain<Range>& chain) {
  return detail::plan(exec.context(), chain.links);
}

}  // namespace millrace
