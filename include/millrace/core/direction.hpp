#pragma once

/// \file
/// The clauses `to`, `from`, `tofrom` and `alloc`, which say which way data is copied. Windows,
/// mappers, data regions and updates all take them.

#include <concepts>
#include <cstdint>
#include <limits>
#include <millrace/core/index.hpp>
#include <string>
#include <utility>

namespace millrace {

/// Which way data is copied: to the device, from it, both ways, or not at all.
enum class Direction : std::uint8_t { to, from, tofrom, alloc };

/// `count` elements of an array: the one at `first`, and from there every `stride`-th.
struct Section {
  Index first = 0;
  Index count = 0;
  Index stride = 1;
};

namespace detail {

/// The options of a clause. The first three are set by the members of `Directed` of the same name.
struct Modifiers {
  bool always = false;
  bool present = false;
  bool no_init = false;
  /// Set by `release` and `erase`.
  bool discard = false;
  bool erase = false;
};

/// A pointer or a range, and the section of its elements that a clause names.
template <class Data>
struct Sectioned {
  Data whole;
  Section section;
};

/// Converts the count or the `Section` of a clause to a `Section`. A count saturates at the largest
/// `Index`.
inline Section section_of(const Section& section) { return section; }
template <std::integral Count>
Section section_of(Count count) {
  constexpr Index most = std::numeric_limits<Index>::max();
  return {.count = std::cmp_greater(+count, most) ? most : static_cast<Index>(count)};
}

}  // namespace detail

/// What may follow the data in a clause: nothing, a count or a `Section`.
template <class... Extent>
concept clause_extent =
    sizeof...(Extent) <= 1 && (... && (std::integral<Extent> || std::same_as<Extent, Section>));

/// A clause: data with a direction. It keeps a reference to an lvalue, and a copy of an rvalue.
template <Direction D, class Data, class Named = void>
struct Directed {
  Data data;
  detail::Modifiers modifiers = {};
  std::string name = {};  // NOLINT(readability-redundant-member-init): g++ wants it.

  /// Copies the data even if it is already on the device, or stays there afterwards.
  [[nodiscard]] Directed always() && { return std::move(*this).set(&detail::Modifiers::always); }
  /// Requires that the data is already on the device.
  [[nodiscard]] Directed present() && { return std::move(*this).set(&detail::Modifiers::present); }
  /// Skips the upload. The caller promises that the device writes all of the data.
  [[nodiscard]] Directed no_init() && { return std::move(*this).set(&detail::Modifiers::no_init); }

  /// Names the data in errors, reports and timelines.
  [[nodiscard]] Directed label(std::string text) && {
    name = std::move(text);
    return std::move(*this);
  }

  /// Uses `Mapper` instead of the default mapper, for the data or else for its elements.
  template <class Mapper>
    requires std::is_class_v<Mapper>
  [[nodiscard]] Directed<D, Data, Mapper> with(Mapper /*mapper*/) && {
    return {std::forward<Data>(data), modifiers, std::move(name)};
  }

  /// For the library's own use.
  Directed set(bool detail::Modifiers::* modifier) && {
    modifiers.*modifier = true;
    return std::move(*this);
  }
};

namespace detail {

template <Direction D, class Data, class... Extent>
auto make_clause(Data&& data, Extent... extent) {
  if constexpr (sizeof...(Extent) == 0) {
    return Directed<D, Data>{std::forward<Data>(data)};
  } else {
    return Directed<D, Sectioned<Data>>{{std::forward<Data>(data), section_of(extent...)}};
  }
}

}  // namespace detail

/// The device only reads `data`. A pointer is followed by a count or a `Section`.
template <class Data, class... Extent>
  requires clause_extent<Extent...>
[[nodiscard]] auto to(Data&& data, Extent... extent) {
  return detail::make_clause<Direction::to>(std::forward<Data>(data), extent...);
}

/// The device only writes `data`. What it does not write keeps its host value.
template <class Data, class... Extent>
  requires clause_extent<Extent...>
[[nodiscard]] auto from(Data&& data, Extent... extent) {
  return detail::make_clause<Direction::from>(std::forward<Data>(data), extent...);
}

/// The device reads and writes `data`.
template <class Data, class... Extent>
  requires clause_extent<Extent...>
[[nodiscard]] auto tofrom(Data&& data, Extent... extent) {
  return detail::make_clause<Direction::tofrom>(std::forward<Data>(data), extent...);
}

/// `data` is scratch: it gets memory on the device, and its values are not copied back.
template <class Data, class... Extent>
  requires clause_extent<Extent...>
[[nodiscard]] auto alloc(Data&& data, Extent... extent) {
  return detail::make_clause<Direction::alloc>(std::forward<Data>(data), extent...);
}

}  // namespace millrace
