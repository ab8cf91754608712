#pragma once

/// \file
/// Parses the argument list that all loops and stages share:
/// `[executor,] [label,] [range,] [only,] body, results...`.

#include <millrace/loops/detail/launch/typed_loop.hpp>
#include <millrace/loops/only.hpp>
#include <tuple>

namespace millrace {
namespace detail {

/// The type of an argument that was left out. It cannot be copied, so it is not a `loop_body`.
struct Omitted {
  Omitted() = default;
  Omitted(const Omitted&) = delete;
};

/// Finds at compile time which of the optional arguments are present, and the position of each.
template <class... Arguments>
struct Positions {
  template <std::size_t I>
  using At = std::tuple_element_t<(I < sizeof...(Arguments) ? I : sizeof...(Arguments)),
                                  std::tuple<std::remove_cvref_t<Arguments>..., Omitted>>;

  static constexpr bool has_executor = std::is_base_of_v<Executor, At<0>>;
  static constexpr std::size_t label = has_executor ? 1 : 0;
  static constexpr bool has_label = std::is_convertible_v<const At<label>&, const std::string&>;
  static constexpr std::size_t range = label + (has_label ? 1 : 0);
  static constexpr bool has_range = loop_range<At<range>>;
  static constexpr std::size_t only = range + (has_range ? 1 : 0);
  static constexpr bool has_only = std::same_as<At<only>, Only>;
  static constexpr std::size_t body = only + (has_only ? 1 : 0);
  static constexpr bool has_body = loop_body<At<body>>;
  static constexpr std::size_t results = has_body ? sizeof...(Arguments) - body - 1 : 0;
};

/// Calls `action(executor, label, range, selection, body, work)`, where `work` is the result of
/// `Make::work(results...)`. A missing executor or selection is null, a missing label is empty, and
/// a missing range is `Omitted`.
template <class Make, class Action, class... Arguments>
decltype(auto) parse(const Action& action, Arguments&&... arguments) {
  using At = Positions<Arguments...>;
  const std::tuple<Arguments&...> all(arguments...);
  const ExecutorContext* executor = nullptr;
  if constexpr (At::has_executor) executor = &std::get<0>(all).context();
  const Selection* selection = nullptr;
  if constexpr (At::has_only) selection = &std::get<At::only>(all).selection;

  const auto work = [&]<std::size_t... R>(std::index_sequence<R...>) {
    return Make::work(
        static_cast<std::tuple_element_t<At::body + 1 + R, std::tuple<Arguments&&...>>>(
            std::get<At::body + 1 + R>(all))...);
  }(std::make_index_sequence<At::results>{});
  const auto act = [&](const std::string& label) -> decltype(auto) {
    if constexpr (At::has_range) {
      return action(executor, label, std::get<At::range>(all), selection, std::get<At::body>(all),
                    work);
    } else {
      return action(executor, label, Omitted{}, selection, std::get<At::body>(all), work);
    }
  };
  if constexpr (At::has_label) {
    return act(std::get<At::label>(all));
  } else {
    return act({});
  }
}

/// The action that a chunked loop passes to `parse`. It runs the loop.
struct RunNow {
  void operator()(const ExecutorContext* executor, const std::string& label, const auto& range,
                  const Selection* selection, const auto& body, const auto& work) const {
    with_loop(executor, label, range, selection, body, work,
              [executor](const Loop& loop) { run(executor, loop); });
  }
};

}  // namespace detail

/// `[executor,] [label,] range, [only,] body`, and then the results, if the loop has any.
template <class... Arguments>
concept loop_arguments =
    detail::Positions<Arguments...>::has_range && detail::Positions<Arguments...>::has_body;

/// `[label,] [range,] [only,] body`, and then the results, if the stage has any.
template <class... Arguments>
concept stage_arguments =
    !detail::Positions<Arguments...>::has_executor && detail::Positions<Arguments...>::has_body;

namespace detail {

/// Fails to compile with a message that gives the right order of arguments, which a failed
/// constraint cannot do. Each loop has an overload that calls this for invalid arguments.
template <class... Arguments>
void refuse_loop(const Arguments&... /*arguments*/) {
  static_assert(loop_arguments<Arguments...>,
                "millrace: a loop takes ([executor,] [label,] range, [only,] body, results...), in "
                "this order. An execution space goes into the policy, or into an Executor. Loops "
                "nested in a team keep their Kokkos names");
}

}  // namespace detail
}  // namespace millrace
