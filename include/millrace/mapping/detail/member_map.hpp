#pragma once

/// \file
/// Finds where the numbers and the pointers of an aggregate lie. One object is initialised from
/// markers, each of which fills its member with bytes that tell the member's kind.

#include <algorithm>
#include <cstring>
#include <millrace/core/concepts.hpp>
#include <millrace/runtime/detail/descriptors.hpp>
#include <new>
#include <utility>

namespace millrace::detail {

template <class T>
concept data_pointer = std::is_pointer_v<T> && !std::is_function_v<std::remove_pointer_t<T>>;

/// A non-empty aggregate is left out, so brace elision reaches nested members.
template <class M>
concept markable = (!std::is_aggregate_v<M> || std::is_empty_v<M>) &&
                   (std::is_nothrow_default_constructible_v<M> || view_like<M> || millrace_view<M>);

struct MemberMarker {
  /// It is cleared by a member that gets no mark.
  bool* all_marked = nullptr;

  template <markable M>
  operator M() && {  // NOLINT(google-explicit-constructor)
    // An enumeration without a fixed underlying type cannot hold every value.
    constexpr bool is_number = std::is_arithmetic_v<M> || requires {
      requires std::is_enum_v<M>;
      M{std::underlying_type_t<M>{}};
    };
    if constexpr (std::is_same_v<M, bool>) {
      return true;
    } else if constexpr (data_pointer<M> || (is_number && sizeof(M) <= sizeof(void*))) {
      M value;
      std::memset(static_cast<void*>(&value),
                  data_pointer<M> ? MemberMap::pointer : MemberMap::number + sizeof(M), sizeof(M));
      return value;
    } else {
      *all_marked = false;
      return M();
    }
  }
};
struct PointerMarker {
  template <data_pointer M>
  operator M() &&;  // NOLINT(google-explicit-constructor)
};
struct ViewMarker {
  template <millrace_view M>
  operator M() &&;  // NOLINT(google-explicit-constructor)
};
struct AnyMarker {
  template <class M>
  operator M() &&;  // NOLINT(google-explicit-constructor)
};

template <class T, class... Members>
concept brace_initializable = requires { T{Members{}...}; };

/// Describes the leading members of an aggregate that markers can initialise.
struct LeadingMembers {
  std::size_t count = 0;
  bool has_pointer = false;
  /// There are no further members.
  bool are_all = false;
  bool has_millrace_view = false;
};

template <class T, class... Before>
consteval LeadingMembers leading_members() {
  constexpr std::size_t most_members = 64;
  constexpr std::size_t most_bytes = 16384;
  constexpr bool is_open = std::is_aggregate_v<T> && !std::is_union_v<T> && sizeof(T) <= most_bytes;
  if constexpr (!is_open) {
    return {data_pointer<T> ? 1U : 0U, data_pointer<T>};
  } else if constexpr (sizeof...(Before) < most_members &&
                       brace_initializable<T, Before..., MemberMarker>) {
    constexpr LeadingMembers found = leading_members<T, Before..., MemberMarker>();
    constexpr bool is_pointer = brace_initializable<T, Before..., PointerMarker>;
    constexpr bool is_view = brace_initializable<T, Before..., ViewMarker>;
    return {found.count, found.count > 0 && (found.has_pointer || is_pointer), found.are_all,
            found.count > 0 && (found.has_millrace_view || is_view)};
  } else {
    // The remaining members would be default-constructed, which could have any side effect.
    constexpr bool are_all = !brace_initializable<T, Before..., AnyMarker>;
    return {bitwise_copyable<T> || are_all ? sizeof...(Before) : 0, false, are_all};
  }
}

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wmissing-braces"
#pragma GCC diagnostic ignored "-Wmissing-field-initializers"
#pragma GCC diagnostic ignored "-Wconversion"
template <class T, std::size_t... Member>
void mark_members(unsigned char* map, bool all_marked, std::index_sequence<Member...> /*members*/) {
  ::new (static_cast<void*>(map)) T{(static_cast<void>(Member), MemberMarker{&all_marked})...};
  // What remains is padding, which must not look like a member of unknown size.
  constexpr unsigned char unmarked = 0;
  constexpr unsigned char one_byte = MemberMap::number + 1;
  if (all_marked) std::replace(map, map + sizeof(T), unmarked, one_byte);
}
#pragma GCC diagnostic pop

/// Returns the member map of a pointer or an aggregate. The marked object is never destroyed,
/// because its destructor would treat the marker bytes as real values.
template <class T, std::size_t Count, bool AreAll>
const unsigned char* member_map() {
  alignas(T) static unsigned char map[sizeof(T)];  // NOLINT(modernize-avoid-c-arrays)
  [[maybe_unused]] static const bool marked =
      (mark_members<T>(map, AreAll, std::make_index_sequence<Count>{}), true);
  return map;
}

}  // namespace millrace::detail
