#pragma once

#include <Kokkos_Core.hpp>
#include <concepts>
#include <millrace/pipeline/detail/job.hpp>
#include <millrace/runtime/detail/spaces.hpp>

namespace millrace::detail {

/// For each kind of policy: its `rank`, its `outermost` index, its `iterations`, and `part`, which
/// is the same policy over a smaller box.
template <class Policy>
struct PolicyTraits;

template <class... Properties>
struct PolicyTraits<Kokkos::RangePolicy<Properties...>> {
  using Policy = Kokkos::RangePolicy<Properties...>;
  static constexpr int rank = 1;
  static constexpr int outermost = 0;

  static Iterations iterations(const Policy& policy) {
    Iterations result;
    result.box[0] = {static_cast<Index>(policy.begin()), static_cast<Index>(policy.end())};
    result.grain[0] = 256;  // Whole blocks of threads, and whole cache lines.
    return result;
  }

  static Policy part(const Policy& policy, const Box& box) {
    using I = typename Policy::index_type;
    Policy result(policy.space(), static_cast<I>(box[0].begin), static_cast<I>(box[0].end));
    static_cast<typename Policy::traits&>(result) = policy;  // Holds the desired occupancy.
    return result;
  }
};

template <class... Properties>
struct PolicyTraits<Kokkos::MDRangePolicy<Properties...>> {
  using Policy = Kokkos::MDRangePolicy<Properties...>;
  static constexpr int rank = Policy::rank;
  static constexpr int outermost = Policy::outer_direction == Kokkos::Iterate::Left ? rank - 1 : 0;

  static Iterations iterations(const Policy& policy) {
    Iterations result;
    result.rank = rank;
    for (int d = 0; d < rank; ++d) {
      result.box[d] = {policy.m_lower[d], policy.m_upper[d]};
      result.grain[d] = policy.m_tile[d];
    }
    return result;
  }

  static Policy part(const Policy& policy, const Box& box) {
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

/// Windows are larger than Views, and can take a functor past the 512 bytes at which CUDA launches
/// start to wait for each other. The hint keeps them asynchronous.
template <class Functor, class Policy>
decltype(auto) light(const Policy& policy) {
  using Property = Kokkos::Experimental::WorkItemProperty;
  if constexpr (backend_of<typename Policy::execution_space> == BackendKind::cuda &&
                std::same_as<typename Policy::work_item_property, Property::None_t> &&
                sizeof(Functor) + sizeof(Policy) >= 384) {
    return Kokkos::Experimental::require(policy, Property::HintLightWeight);
  } else {
    return policy;
  }
}

/// Where Kokkos runs `Body` when it is given a count.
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

}  // namespace millrace::detail

namespace millrace {

/// What a chunked loop runs over: a count, a `RangePolicy` or an `MDRangePolicy`.
template <class T>
concept loop_range =
    std::is_arithmetic_v<T> || (std::is_enum_v<T> && std::convertible_to<T, Index>) ||
    requires { detail::PolicyTraits<T>::rank; };

/// A lambda or a functor, as for Kokkos.
template <class T>
concept loop_body = std::is_class_v<T> && std::is_copy_constructible_v<T>;

}  // namespace millrace
