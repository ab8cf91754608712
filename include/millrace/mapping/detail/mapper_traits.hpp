#pragma once

/// \file
/// Selects the mapper of a type, and derives the mapper's kind and the type that kernels see.

#include <array>
#include <millrace/core/concepts.hpp>
#include <millrace/core/mapper.hpp>
#include <millrace/mapping/detail/member_map.hpp>
#include <millrace/runtime/detail/descriptors.hpp>
#include <utility>

namespace millrace::detail {

template <class M, class T>
concept describes = requires(T& object) { M::describe(object); };
template <class M>
concept attaches = requires { &M::attach; };
template <class M, class T>
concept makes_twins =
    requires(const T& object, typename M::device_type& twin) { M::pack_to(object, twin); };

/// A named mapper may serve a family of types, through `mapper_for`.
template <class Named, class T>
struct SpecificMapper {
  using type = Named;
};
template <class Named, class T>
  requires requires { typename Named::template mapper_for<T>; }
struct SpecificMapper<Named, T> {
  using type = typename Named::template mapper_for<T>;
};

template <class T, class Named>
struct MapperTraits {
  using Candidate = typename SpecificMapper<Named, T>::type;
  static constexpr bool is_named = describes<Candidate, T> || makes_twins<Candidate, T>;
  using Mapper = std::conditional_t<is_named, Candidate, mapper<T>>;
  /// A named mapper that does not apply to `T` is passed on to the elements of `T`.
  using Inner = std::conditional_t<is_named, void, Named>;

  static constexpr TypeDescriptor::Kind kind = [] {
    if (!is_named && !has_mapper<T>) return TypeDescriptor::Kind::plain;
    if (!describes<Mapper, T>) return TypeDescriptor::Kind::twinned;
    return attaches<Mapper> ? TypeDescriptor::Kind::handle : TypeDescriptor::Kind::described;
  }();
};

template <class T, class Named = void>
inline constexpr TypeDescriptor::Kind kind_of = MapperTraits<std::remove_cv_t<T>, Named>::kind;

/// The element type and total element count of nested C arrays and `std::array`s.
template <class T>
struct FlatArray {
  using element = T;
  static constexpr Index count = 1;
};
template <class T, std::size_t N>
struct FlatArray<T[N]> {  // NOLINT(modernize-avoid-c-arrays)
  using element = typename FlatArray<T>::element;
  static constexpr Index count = N * FlatArray<T>::count;
};
template <class T, std::size_t N>
  requires(N > 0)
struct FlatArray<std::array<T, N>> : FlatArray<T[N]> {};  // NOLINT(modernize-avoid-c-arrays)
template <class T, std::size_t N>
  requires(N > 0)
// NOLINTNEXTLINE(modernize-avoid-c-arrays)
struct FlatArray<const std::array<T, N>> : FlatArray<const T[N]> {};

template <class T, class Named = void>
struct DeviceType;

template <class From, class To>
using const_as = std::conditional_t<std::is_const_v<From>, const To, To>;

/// The type that kernels see for a `T` in an array. A container whose device form has another size
/// keeps its host type, and kernels read it through `on_device`.
template <class T, class Named = void,
          class Form = typename DeviceType<std::remove_cv_t<T>, Named>::type>
using element_t =
    const_as<T, std::conditional_t<kind_of<T, Named> == TypeDescriptor::Kind::twinned ||
                                       sizeof(Form) == sizeof(T),
                                   Form, T>>;

template <class T, class Named>
struct DeviceType {
  using type = T;
};
template <class T, class Named>
  requires requires { typename MapperTraits<T, Named>::Mapper::device_type; }
struct DeviceType<T, Named> {
  using Own = typename MapperTraits<T, Named>::Mapper::device_type;
  // NOLINTNEXTLINE(modernize-type-traits): a twin is mapped in turn, and nothing else is asked.
  using type = typename std::conditional_t<kind_of<T, Named> == TypeDescriptor::Kind::twinned,
                                           DeviceType<Own>, std::type_identity<Own>>::type;
};
// Device code cannot call the members of a std::array.
template <class T, std::size_t N>
struct DeviceType<std::array<T, N>, void> {
  using type = Kokkos::Array<
      std::conditional_t<kind_of<T> == TypeDescriptor::Kind::twinned, T, element_t<T>>, N>;
};

// An aggregate without a mapper is copied as bytes, which is wrong if a member or base has one.
// `hides_a_mapper` finds that among the first 32 members, by initialising from these types.
struct AnyMember {
  template <class T>
    requires(!std::is_aggregate_v<T> || has_mapper<T>)
  operator T() const;  // NOLINT(google-explicit-constructor)
};
struct MappedMember {
  template <has_mapper T>
  operator T() const;  // NOLINT(google-explicit-constructor)
};
struct NoMember {};

template <class T, class... Before>
consteval bool hides_a_mapper() {
  if constexpr (std::is_aggregate_v<T> && sizeof...(Before) < 32) {
    if constexpr (brace_initializable<T, Before..., MappedMember> &&
                  !brace_initializable<T, Before..., NoMember>) {
      return true;
    } else if constexpr (brace_initializable<T, Before..., AnyMember>) {
      return hides_a_mapper<T, Before..., AnyMember>();
    }
  }
  return false;
}

}  // namespace millrace::detail

namespace millrace {

/// What kernels see of a `T`, under its default mapper or a named one.
template <class T, class Named = void>
using device_t = typename detail::DeviceType<std::remove_cv_t<T>, Named>::type;

/// The device location of a container's array, from which `attach` makes the device form.
struct Placed {
  /// The first element, or null if there is none.
  void* data = nullptr;
  /// The strides in bytes, for an array that was described with `elements`.
  std::array<Index, max_rank> strides = {};
};

}  // namespace millrace
