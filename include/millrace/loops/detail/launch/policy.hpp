#pragma once

/// \file
/// Reads the index range of a Kokkos policy, restricts a policy to one chunk, and turns a plain
/// count into a policy.

#include <Kokkos_Core.hpp>
#include <concepts>
#include <limits>
#include <millrace/loops/detail/launch/loop.hpp>
#include <millrace/loops/detail/window/bounds_checks.hpp>
#include <millrace/runtime/executor.hpp>

namespace millrace::detail {

/// Each specialisation has the policy's `rank`, its `outermost` loop index, its `iterations`, and
/// `part`, which returns the same policy over a smaller box. A TeamPolicy cannot be restricted, so
/// its `outermost` is -1 and its `part` is the whole policy.
template <class Policy>
struct PolicyTraits;

template <class... Properties>
struct PolicyTraits<Kokkos::RangePolicy<Properties...>> {
  using Policy = Kokkos::RangePolicy<Properties...>;
  static constexpr int rank = 1;
  static constexpr int outermost = 0;
  static constexpr int innermost = 0;

  static Iterations iterations(const Policy& policy) {
    Iterations result;
    result.box[0] = {static_cast<Index>(policy.begin()), static_cast<Index>(policy.end())};
    result.grain[0] = 256;  // Whole blocks of threads, and whole cache lines.
    return result;
  }

  [[gnu::noinline]] static Policy part(const Policy& policy, const Box& box) {
    using I = typename Policy::index_type;
    Policy result(policy.space(), static_cast<I>(box[0].begin), static_cast<I>(box[0].end));
    static_cast<typename Policy::traits&>(result) = policy;  // Keeps the desired occupancy.
    // A dynamic schedule keeps the user's chunk size if that is smaller. A static one needs none.
    if constexpr (std::same_as<typename Policy::schedule_type::type, Kokkos::Dynamic>) {
      if (policy.chunk_size() < result.chunk_size()) result.set_chunk_size(policy.chunk_size());
    }
    return result;
  }
};

template <class... Properties>
struct PolicyTraits<Kokkos::MDRangePolicy<Properties...>> {
  using Policy = Kokkos::MDRangePolicy<Properties...>;
  static constexpr int rank = Policy::rank;
  static constexpr int outermost = Policy::outer_direction == Kokkos::Iterate::Left ? rank - 1 : 0;
  static constexpr int innermost = Policy::inner_direction == Kokkos::Iterate::Left ? 0 : rank - 1;

  static Iterations iterations(const Policy& policy) {
    Iterations result;
    result.rank = rank;
    for (int d = 0; d < rank; ++d) {
      result.box[d] = {policy.m_lower[d], policy.m_upper[d]};
      result.grain[d] = policy.m_tile[d];
    }
    return result;
  }

  [[gnu::noinline]] static Policy part(const Policy& policy, const Box& box) {
    typename Policy::point_type lower;
    typename Policy::point_type upper;
    for (int d = 0; d < rank; ++d) {
      lower[d] = box[d].begin;
      upper[d] = box[d].end;
    }
    Policy result(policy.space(), lower, upper, policy.m_tile);
    static_cast<typename Policy::traits&>(result) = policy;
    return result;
  }
};

template <class... Properties>
struct PolicyTraits<Kokkos::TeamPolicy<Properties...>> {
  using Policy = Kokkos::TeamPolicy<Properties...>;
  static constexpr int rank = 1;
  static constexpr int outermost = -1;

  static Iterations iterations(const Policy& policy) {
    Iterations result;
    result.box[0] = {0, policy.league_size()};
    result.league = true;
    result.team_size = policy.team_size();
    return result;
  }

  static Policy part(const Policy& policy, const Box& /*box*/) { return policy; }
};

/// Whether `Policy` is a TeamPolicy.
template <class Policy>
inline constexpr bool is_league = PolicyTraits<Policy>::outermost < 0;

template <class Policy>
inline constexpr bool is_range_policy = false;
template <class... Properties>
inline constexpr bool is_range_policy<Kokkos::RangePolicy<Properties...>> = true;

/// Runs a body only for the teams with a league rank in [begin, end). The whole league is launched,
/// because only then does each team see its true `league_rank` and `league_size`.
template <class Body, class Member>
struct TeamSubset : BodyWrapper<Body> {
  Index begin;
  Index end;

  template <class... Values>
  KOKKOS_INLINE_FUNCTION void operator()(const Member& team, Values&&... values) const {
    if (contains(team)) this->body(team, static_cast<Values&&>(values)...);
  }
  template <class Tag, class... Values>
    requires std::is_empty_v<Tag>
  KOKKOS_INLINE_FUNCTION void operator()(const Tag& tag, const Member& team,
                                         Values&&... values) const {
    if (contains(team)) this->body(tag, team, static_cast<Values&&>(values)...);
  }

 private:
  [[nodiscard]] KOKKOS_FUNCTION bool contains(const Member& team) const {
    return begin <= team.league_rank() && team.league_rank() < end;
  }
};

/// The functor to launch with `PolicyTraits::part` so that `body` runs only over `range`.
template <class Policy, class Body>
decltype(auto) restricted_to(const Body& body, [[maybe_unused]] const Box& range) {
  if constexpr (is_league<Policy>) {
    return TeamSubset<Body, typename Policy::member_type>{{body}, range[0].begin, range[0].end};
  } else {
    return body;
  }
}

/// Adds `HintLightWeight` to a CUDA policy if the functor is large. Windows are larger than Views,
/// and can take a functor past the 512 bytes at which Kokkos's CUDA launches start to wait for each
/// other. The hint keeps them asynchronous.
template <class Functor, class Policy>
decltype(auto) with_lightweight_hint(const Policy& policy) {
  using Property = Kokkos::Experimental::WorkItemProperty;
  if constexpr (backend_of<typename Policy::execution_space> == BackendKind::cuda &&
                std::same_as<typename Policy::work_item_property, Property::None_t> &&
                sizeof(Functor) + sizeof(Policy) >= 384) {
    return Kokkos::Experimental::require(policy, Property::HintLightWeight);
  } else {
    return policy;
  }
}

/// The execution space in which Kokkos runs `Body` when the range is a plain count.
template <class Body>
auto default_space_of() {
  if constexpr (requires { typename Body::execution_space; }) {
    return typename Body::execution_space{};
  } else if constexpr (requires { typename Body::device_type::execution_space; }) {
    return typename Body::device_type::execution_space{};
  } else {
    return Kokkos::DefaultExecutionSpace{};
  }
}

/// The instance on which a loop over a plain count runs: the executor's, or else the default one.
template <class Space>
Space space_for_count(const ExecutorContext* executor) {
  if (executor == nullptr) return Space{};
  const AnyExecutionSpace& instance = executor->instance;
  if (const auto* own = std::any_cast<Space>(&instance.space)) return *own;
  throw ArgumentError(std::string("a loop over a count runs on ") + Space::name() +
                      ", but its executor is on " + instance.name +
                      "; give it a RangePolicy of that space");
}

/// Converts a plain count to an `Index`.
/// \throws ArgumentError if it is negative.
template <class Count>
Index iteration_count(Count count) {
  const auto value = static_cast<Index>(count);
  if (value < 0) throw ArgumentError("a loop cannot have " + std::to_string(value) + " iterations");
  return value;
}

/// Calls `action` with `range` if that is a policy, and with a RangePolicy if it is a plain count.
template <class Body, class Range, class Action>
decltype(auto) with_policy(const ExecutorContext* executor, const Range& range,
                           const Action& action) {
  if constexpr (std::is_class_v<Range>) {
    return action(range);
  } else {
    using Space = decltype(default_space_of<Body>());
    using Policy = Kokkos::RangePolicy<Space>;
    const Index count = iteration_count(range);
    const auto space = space_for_count<Space>(executor);
    // Only a wide or unsigned count can be too large for the usual policy.
    if constexpr (sizeof(typename Policy::index_type) < sizeof(Index) &&
                  (sizeof(Range) > sizeof(int) || std::same_as<Range, unsigned>)) {
      if (count > std::numeric_limits<int>::max()) {
        return action(Kokkos::RangePolicy<Space, Kokkos::IndexType<Index>>(space, 0, count));
      }
    }
    return action(Policy(space, 0, count));
  }
}

}  // namespace millrace::detail

namespace millrace {

/// What a chunked loop runs over: a count, a `RangePolicy`, an `MDRangePolicy` or a `TeamPolicy`.
template <class T>
concept loop_range =
    std::is_arithmetic_v<T> || (std::is_enum_v<T> && std::convertible_to<T, Index>) ||
    requires { detail::PolicyTraits<T>::rank; };

/// A lambda or a functor, as for Kokkos.
template <class T>
concept loop_body = std::is_class_v<T> && std::is_copy_constructible_v<T>;

}  // namespace millrace
