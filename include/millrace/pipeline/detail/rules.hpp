#pragma once

/// \file
/// A reduction's or a scan's value type, `init`, `join` and `final`, as Kokkos finds them.

#include <Kokkos_Core.hpp>
#include <millrace/pipeline/detail/checks.hpp>
#include <tuple>

namespace millrace::detail {

/// The source of rules for a plain sum.
struct NoRules {};

/// The same for one of several results, which Kokkos starts from another value.
struct OneOfSeveral {
  template <class T>
  KOKKOS_FUNCTION static void init(T& value) {
    value = Kokkos::reduction_identity<T>::sum();
  }
};

/// The rules of a reducer or a functor for a `Value`, which may be an array `T[]`, or else those of
/// a sum. A functor's rules count only if they take the policy's work tag, if it has one.
template <class Source, class Value, class... Tag>
struct Rules {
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

  KOKKOS_FUNCTION static unsigned count([[maybe_unused]] const Source& source) {
    if constexpr (is_array) {
      return static_cast<unsigned>(source.value_count);
    } else {
      return 1;
    }
  }

  /// The value whose first element is at `elements`, and back.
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
struct TaggedRules {
  using type = Rules<Body, Value, Tag>;
};
template <class Body, class Value>
struct TaggedRules<Body, Value, void> {
  using type = Rules<Body, Value>;
};
template <class Body, class Value, class Policy, class Tag = typename Policy::work_tag>
using BodyRules = typename TaggedRules<Body, Value, Tag>::type;

/// A `StandIn` that shows Kokkos the rules of its body.
template <class Functor, class Own>
struct Ruled;
template <class Functor, class Body, class Value, class... Tag>
struct Ruled<Functor, Rules<Body, Value, Tag...>> : Functor {
  using Own = Rules<Body, Value, Tag...>;
  using value_type = Value;
  unsigned value_count = Own::count(this->body);

  KOKKOS_FUNCTION void init(Tag... /*tag*/, typename Own::Out value) const {
    Own::init(this->body, value);
  }
  KOKKOS_FUNCTION void join(Tag... /*tag*/, typename Own::Out into, typename Own::In value) const {
    Own::join(this->body, into, value);
  }
  KOKKOS_FUNCTION void final(Tag... /*tag*/, typename Own::Out value) const {
    Own::final(this->body, value);
  }
};

/// The value type among `Parameters`, of which `After` follow it.
template <std::size_t After, class... Parameters>
using value_among = std::type_identity<std::remove_cvref_t<
    std::tuple_element_t<sizeof...(Parameters) - 1 - After, std::tuple<Parameters...>>>>;

/// Picks, among a functor's call operators, the one for a tag.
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

/// The type that a body reduces or scans, where no result tells.
template <class Body, class Policy, std::size_t After>
auto value_in() {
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
