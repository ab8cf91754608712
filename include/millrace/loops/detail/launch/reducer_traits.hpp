#pragma once

/// \file
/// Finds the value type and the `init`, `join` and `final` of a reduction or a scan, by the same
/// rules as Kokkos.

#include <Kokkos_Core.hpp>
#include <millrace/loops/detail/window/bounds_checks.hpp>
#include <tuple>

namespace millrace::detail {

/// The `Source` for a plain sum, which has no `init`, `join` or `final` of its own.
struct PlainSum {};

/// The `Source` for a sum that is one of several results. Kokkos starts such a sum from
/// `reduction_identity`, and not from `T()`.
struct CombinedSum {
  template <class T>
  KOKKOS_FUNCTION static void init(T& value) {
    value = Kokkos::reduction_identity<T>::sum();
  }
};

/// Calls the `init`, `join` and `final` of `Source`, which is a reducer or a functor, and falls
/// back to those of a sum. `Value` may be an array `T[]`. If the policy has a work tag, a functor's
/// members count only if they take that tag.
template <class Source, class Value, class... Tag>
struct ReducerTraits {
  using source_type = Source;
  using value_type = Value;
  using Element = std::remove_extent_t<Value>;
  static constexpr bool is_array = std::is_array_v<Value>;
  using Out = std::conditional_t<is_array, Element*, Element&>;
  using In = std::conditional_t<is_array, const Element*, const Element&>;

  static constexpr bool has_init = requires(const Source& s, Out v) { s.init(Tag{}..., v); };
  static constexpr bool has_join = requires(const Source& s, Out v) { s.join(Tag{}..., v, v); };
  static constexpr bool has_final = requires(const Source& s, Out v) { s.final(Tag{}..., v); };
  static constexpr bool any = is_array || has_init || has_join || has_final;

  /// The number of elements in a value.
  KOKKOS_FUNCTION static unsigned count([[maybe_unused]] const Source& source) {
    if constexpr (is_array) {
      return static_cast<unsigned>(source.value_count);
    } else {
      return 1;
    }
  }

  /// These two convert between a pointer to a value's first element and the form in which `init`
  /// and `join` take the value.
  KOKKOS_FUNCTION static Out value_at(Element* elements) {
    if constexpr (is_array) {
      return elements;
    } else {
      return *elements;
    }
  }
  template <class T>
  KOKKOS_FUNCTION static auto* elements_of(T& value) {
    if constexpr (is_array) {
      return value;
    } else {
      return &value;
    }
  }

  KOKKOS_FUNCTION static void init(const Source& source, Out value) {
    if constexpr (has_init) {
      source.init(Tag{}..., value);
    } else {
      for (unsigned e = 0; e < count(source); ++e) new (elements_of(value) + e) Element();
    }
  }

  KOKKOS_FUNCTION static void join(const Source& source, Out into, In value) {
    if constexpr (has_join) {
      source.join(Tag{}..., into, value);
    } else {
      for (unsigned e = 0; e < count(source); ++e) elements_of(into)[e] += elements_of(value)[e];
    }
  }

  KOKKOS_FUNCTION static void final([[maybe_unused]] const Source& source,
                                    [[maybe_unused]] Out value) {
    if constexpr (has_final) source.final(Tag{}..., value);
  }

  KOKKOS_FUNCTION static void assign(const Source& source, Out into, In value) {
    for (unsigned e = 0; e < count(source); ++e) elements_of(into)[e] = elements_of(value)[e];
  }
};

template <class Body, class Value, class Tag>
struct TaggedTraits {
  using type = ReducerTraits<Body, Value, Tag>;
};
template <class Body, class Value>
struct TaggedTraits<Body, Value, void> {
  using type = ReducerTraits<Body, Value>;
};
/// The `ReducerTraits` of a loop body, with the work tag of `Policy`.
template <class Body, class Value, class Policy, class Tag = typename Policy::work_tag>
using BodyReducerTraits = typename TaggedTraits<Body, Value, Tag>::type;

/// Adds the `value_type`, `init`, `join` and `final` of its body to a `BodyWrapper`, so that Kokkos
/// finds them.
template <class Functor, class Traits>
struct WithReducerMembers;
template <class Functor, class Body, class Value, class... Tag>
struct WithReducerMembers<Functor, ReducerTraits<Body, Value, Tag...>> : Functor {
  using Traits = ReducerTraits<Body, Value, Tag...>;
  using value_type = Value;
  unsigned value_count = Traits::count(this->body);

  KOKKOS_FUNCTION void init(Tag... /*tag*/, typename Traits::Out value) const {
    Traits::init(this->body, value);
  }
  KOKKOS_FUNCTION void join(Tag... /*tag*/, typename Traits::Out into,
                            typename Traits::In value) const {
    Traits::join(this->body, into, value);
  }
  KOKKOS_FUNCTION void final(Tag... /*tag*/, typename Traits::Out value) const {
    Traits::final(this->body, value);
  }
};

/// The type of the parameter that has `After` more parameters after it.
template <std::size_t After, class... Parameters>
using value_among = std::type_identity<std::remove_cvref_t<
    std::tuple_element_t<sizeof...(Parameters) - 1 - After, std::tuple<Parameters...>>>>;

/// Deduces the value type from the functor's call operator for `Tag`. `After` is the number of
/// parameters after the value: 0 for a reduction and 1 for a scan.
template <std::size_t After, class Tag>
struct Signature {
  template <class Body, class... Parameters>
  static value_among<After, Parameters...> of(void (Body::*)(Tag, Parameters...) const);
  template <class Body, class... Parameters>
  static value_among<After, Parameters...> of(void (Body::*)(const Tag&, Parameters...) const);
};

template <>
struct Signature<0, void> {
  template <class Body, class I, class T>
  static std::type_identity<T> of(void (Body::*)(I, T&) const);
  template <class Body, class I, class... More>
  static value_among<0, More...> of(void (Body::*)(I, I, More...) const);
};

template <>
struct Signature<1, void> {
  template <class Body, class I, class T, class Final>
  static std::type_identity<T> of(void (Body::*)(I, T&, Final) const);
};

/// The type that a body reduces or scans, for a loop that has no result to take it from.
template <class Body, class Policy, std::size_t After>
auto deduced_value_type() {
  using Reader = Signature<After, typename Policy::work_tag>;
  if constexpr (requires { typename Body::value_type; }) {
    return std::type_identity<typename Body::value_type>{};
  } else {
    static_assert(
        requires { Reader::of(&Body::operator()); },
        "millrace: the type of this body's value is not clear; give the functor a "
        "`value_type`, or the loop a result");
    return decltype(Reader::of(&Body::operator())){};
  }
}

}  // namespace millrace::detail
