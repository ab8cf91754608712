#pragma once

/// \file
/// The pieces of a chunked reduction. Each chunk reduces into a partial value on the device, which
/// a kernel of one thread joins to the total. So the order is fixed, and the host never waits.

#include <Kokkos_Core.hpp>
#include <millrace/core/concepts.hpp>
#include <millrace/pipeline/detail/checks.hpp>

namespace millrace::detail {

/// The source of rules for a plain sum.
struct NoRules {};

/// `init`, `join` and `final` as Kokkos finds them in a reducer or a functor, or their defaults.
/// A functor's rules count only if they take the policy's work tag, if it has one.
template <class Source, class T, class... Tag>
struct Rules {
  static constexpr bool has_init = requires(const Source& s, T& v) { s.init(Tag{}..., v); };
  static constexpr bool has_join = requires(const Source& s, T& v) { s.join(Tag{}..., v, v); };
  static constexpr bool has_final = requires(const Source& s, T& v) { s.final(Tag{}..., v); };
  static constexpr bool any = has_init || has_join || has_final;

  using source_type = Source;
  using value_type = T;

  KOKKOS_FUNCTION static void init([[maybe_unused]] const Source& source, T& value) {
    if constexpr (has_init) {
      source.init(Tag{}..., value);
    } else {
      value = T();
    }
  }

  KOKKOS_FUNCTION static void join([[maybe_unused]] const Source& source, T& into, const T& value) {
    if constexpr (has_join) {
      source.join(Tag{}..., into, value);
    } else {
      into += value;
    }
  }

  KOKKOS_FUNCTION static void final([[maybe_unused]] const Source& source,
                                    [[maybe_unused]] T& value) {
    if constexpr (has_final) source.final(Tag{}..., value);
  }

  /// `InPlace` for a body with these rules.
  template <Indexing How>
  struct InPlaceBody : InPlace<Source, How> {
    using value_type = T;

    KOKKOS_FUNCTION void init(Tag... /*tag*/, T& value) const { Rules::init(this->body, value); }
    KOKKOS_FUNCTION void join(Tag... /*tag*/, T& into, const T& value) const {
      Rules::join(this->body, into, value);
    }
    KOKKOS_FUNCTION void final(Tag... /*tag*/, T& value) const { Rules::final(this->body, value); }
  };
};

template <class Body, class T, class Tag>
struct RulesOf {
  using type = Rules<Body, T, Tag>;
};
template <class Body, class T>
struct RulesOf<Body, T, void> {
  using type = Rules<Body, T>;
};
template <class Body, class T, class Policy, class Tag = typename Policy::work_tag>
using BodyRules = typename RulesOf<Body, T, Tag>::type;

/// The device memory of one result.
template <class T>
struct Accumulator {
  T partial;
  T total;
};

/// A Kokkos reducer for one chunk. It has no `final`, which must run only once.
template <class ItsRules, class MemorySpace, class T = typename ItsRules::value_type>
struct PartialReducer {
  using reducer = PartialReducer;
  using value_type = T;
  using result_view_type = Kokkos::View<T, MemorySpace, Kokkos::MemoryTraits<Kokkos::Unmanaged>>;
  using Own = ItsRules;

  typename Own::source_type source;
  Accumulator<T>* accumulator;

  KOKKOS_FUNCTION void init(T& value) const { Own::init(source, value); }
  KOKKOS_FUNCTION void join(T& into, const T& value) const { Own::join(source, into, value); }
  [[nodiscard]] KOKKOS_FUNCTION T& reference() const { return accumulator->partial; }
  [[nodiscard]] KOKKOS_FUNCTION result_view_type view() const {
    return result_view_type(&accumulator->partial);
  }
  [[nodiscard]] KOKKOS_FUNCTION bool references_scalar() const { return false; }
};

/// Joins a chunk's partial value to the total.
template <class Reducer>
struct JoinPartial {
  Reducer reducer;
  bool first;
  bool last;

  KOKKOS_FUNCTION void operator()(int /*only*/) const {
    auto& [partial, total] = *reducer.accumulator;
    if (first) {
      total = partial;
    } else {
      reducer.join(total, partial);
    }
    if (last) Reducer::Own::final(reducer.source, total);
  }
};

template <class T>
concept kokkos_reducer = Kokkos::is_reducer<std::remove_cvref_t<T>>::value;

/// A View of the place where a result goes.
template <class Result>
auto destination_of(Result& result) {
  if constexpr (kokkos_reducer<Result>) {
    return result.view();
  } else if constexpr (kokkos_view<Result>) {
    return result;
  } else {
    return Kokkos::View<Result, Kokkos::HostSpace>(&result);
  }
}

template <class Result>
using value_of = typename decltype(destination_of(std::declval<Result&>()))::non_const_value_type;

}  // namespace millrace::detail
