#pragma once

/// \file
/// Chains: sequences of loops that are fused, so that their data is copied to the device, or loaded
/// into a CPU's cache, only once.

#include <millrace/loops/call.hpp>
#include <millrace/loops/detail/launch/stage_list.hpp>
#include <millrace/loops/parallel_for.hpp>
#include <millrace/loops/parallel_reduce.hpp>
#include <millrace/loops/parallel_scan.hpp>
#include <optional>

namespace millrace {

/// A sequence of loops, called stages, that have not run yet. A chain keeps copies of their bodies,
/// and can run any number of times. Make one with `chunked`, and add stages with `|`.
template <loop_range Range>
struct Chain {
  /// The range of each stage that has none of its own.
  Range range;
  /// For the library's own use.
  detail::StageList stages;
};

namespace detail {

/// The range type of a stage that uses the range of its chain.
struct InheritedRange {};

/// The arguments of one stage, stored by value.
template <class Range, class Body, class Work>
struct StageArguments {
  std::string label;
  Range range;
  std::optional<Selection> selection;
  Body body;
  Work work;
};

/// Owns one stage of a chain, and makes its `Loop` for each run.
template <class Range, class Stage>
class TypedLoopFactory final : public LoopFactory {
 public:
  TypedLoopFactory(Range range, Stage stage) : range_(std::move(range)), stage_(std::move(stage)) {}

  [[nodiscard]] std::unique_ptr<const Loop> loop(const ExecutorContext& executor) const override {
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

/// The range of a stage with the range `own`, in a chain with the range `head`. A plain count runs
/// on the execution space instance of the chain's policy.
template <class Head, class Own>
auto stage_range([[maybe_unused]] const Head& head, [[maybe_unused]] const Own& own) {
  if constexpr (std::same_as<Own, InheritedRange>) {
    return head;
  } else if constexpr (std::is_class_v<Head> && !std::is_class_v<Own>) {
    using Space = typename Head::execution_space;
    return Kokkos::RangePolicy<Space, Kokkos::IndexType<Index>>(head.space(), 0,
                                                                iteration_count(own));
  } else {
    if constexpr (std::is_class_v<Head>) {
      static_assert(std::same_as<typename Head::execution_space, typename Own::execution_space>,
                    "millrace: all stages of a chain run in one execution space");
    }
    return own;
  }
}

template <class Head, class Range, class Body, class Work>
void append(Chain<Head>& chain, const StageArguments<Range, Body, Work>& stage) {
  const auto range = stage_range(chain.range, stage.range);
  using Factory =
      TypedLoopFactory<std::remove_const_t<decltype(range)>, StageArguments<Range, Body, Work>>;
  chain.stages.push_back(std::make_shared<const Factory>(range, stage));
}

struct Barrier {};

template <class Head>
void append(Chain<Head>& chain, Barrier /*barrier*/) {
  chain.stages.emplace_back();
}

}  // namespace detail

/// Stages that are not part of a chain yet. Append them to one with `|`.
template <class... Each>
struct [[nodiscard]] Tail {
  /// For the library's own use.
  std::tuple<Each...> each;
};

namespace detail {

/// The action that a stage passes to `parse`. It stores the arguments in a `Tail`.
struct StoreArguments {
  template <class Range, class Body, class Work>
  auto operator()(const ExecutorContext* /*none*/, const std::string& label,
                  [[maybe_unused]] const Range& range, const Selection* selection, const Body& body,
                  const Work& work) const {
    const auto own = selection != nullptr ? std::optional(*selection) : std::nullopt;
    if constexpr (std::same_as<Range, Omitted>) {
      return Tail<StageArguments<InheritedRange, Body, Work>>{{{label, {}, own, body, work}}};
    } else {
      return Tail<StageArguments<Range, Body, Work>>{{{label, range, own, body, work}}};
    }
  }
};

}  // namespace detail

/// Returns an empty chain whose stages run over `range` by default.
template <loop_range Range>
[[nodiscard]] Chain<Range> chunked(const Range& range) {
  return {range, {}};
}

/// A stage like `parallel_for_chunked`: `for_each([label,] [range,] [only,] body)`.
template <class... Arguments>
  requires stage_arguments<Arguments...>
auto for_each(const Arguments&... arguments) {
  return detail::parse<detail::ForWork<true>>(detail::StoreArguments{}, arguments...);
}

/// A stage like `parallel_reduce_chunked`: `reduce([label,] [range,] [only,] body, results...)`.
/// A result that is a variable must outlive the chain's runs.
template <class... Arguments>
  requires stage_arguments<Arguments...>
auto reduce(Arguments&&... arguments) {
  return detail::parse<detail::ReduceWork<true>>(detail::StoreArguments{},
                                                 std::forward<Arguments>(arguments)...);
}

/// A stage like `parallel_scan_chunked`: `scan([label,] [range,] [only,] body [, total])`.
template <class... Arguments>
  requires stage_arguments<Arguments...>
auto scan(Arguments&&... arguments) {
  return detail::parse<detail::ScanWork<>>(detail::StoreArguments{},
                                           std::forward<Arguments>(arguments)...);
}

/// A stage like `call_chunked`: `call([label,] [range,] [only,] callback)`.
template <class... Arguments>
  requires stage_arguments<Arguments...>
auto call(const Arguments&... arguments) {
  return detail::parse<detail::CallWork>(detail::StoreArguments{}, arguments...);
}

/// A stage that prevents fusion: the stages before it finish before those after it begin.
inline Tail<detail::Barrier> barrier() { return {}; }

/// Appends stages to a chain.
template <loop_range Range, class... Each>
Chain<Range>& operator|=(Chain<Range>& chain, const Tail<Each...>& stages) {
  std::apply([&](const Each&... each) { (detail::append(chain, each), ...); }, stages.each);
  return chain;
}

/// Returns a copy of the chain with the stages appended.
template <loop_range Range, class... Each>
[[nodiscard]] Chain<Range> operator|(Chain<Range> chain, const Tail<Each...>& stages) {
  chain |= stages;
  return chain;
}

/// Concatenates stages that are not part of a chain yet.
template <class... First, class... Second>
Tail<First..., Second...> operator|(const Tail<First...>& first, const Tail<Second...>& second) {
  return {std::tuple_cat(first.each, second.each)};
}

/// Appends the stages of another chain, which keep their ranges.
template <loop_range Range, loop_range Other>
[[nodiscard]] Chain<Range> operator|(Chain<Range> chain, const Chain<Other>& other) {
  chain.stages.insert(chain.stages.end(), other.stages.begin(), other.stages.end());
  return chain;
}

/// Runs a chain, and returns when all its work is done.
/// \throws CancelledError if `stop` ended it early, or any other Error as its loops would.
template <loop_range Range>
void sync_wait(const Executor& exec, const Chain<Range>& chain, const std::stop_token& stop = {}) {
  detail::run(exec.context(), chain.stages, stop);
}

/// Runs a chain on an executor with default options.
template <loop_range Range>
void sync_wait(const Chain<Range>& chain, const std::stop_token& stop = {}) {
  detail::run(Executor().context(), chain.stages, stop);
}

/// Explains in a compile error that stages need a chain.
template <class... Each>
void sync_wait(const Executor& /*exec*/, const Tail<Each...>& /*stages*/) {
  static_assert(sizeof...(Each) == 0, "millrace: a chain begins with `chunked(range) |`");
}

/// Starts a chain asynchronously. The token keeps the chain's Views alive, and its `wait` throws
/// what `sync_wait` would. Later millrace calls on the same arrays are ordered after the chain.
/// Other code must wait for the token.
template <loop_range Range>
[[nodiscard]] Token start(const Executor& exec, const Chain<Range>& chain,
                          std::stop_token stop = {}) {
  return detail::start(exec.context(), chain.stages, std::move(stop));
}

/// Returns how `sync_wait` would run a chain, with one plan for each pass (a group of fused
/// stages). It copies and launches nothing.
template <loop_range Range>
[[nodiscard]] std::vector<Plan> plan_for(const Executor& exec, const Chain<Range>& chain) {
  return detail::plan(exec.context(), chain.stages);
}

}  // namespace millrace
