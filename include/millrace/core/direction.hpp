#pragma once

/// \file
/// The one vocabulary of windows, mappers, regions and updates.

#include <concepts>
#include <cstdint>
#include <limits>
#include <millrace/core/index.hpp>
#include <string>
#include <utility>

namespace millrace {

/// Which way data travels, seen from the host.
enum class Direction : std::uint8_t { to, from, tofrom, alloc };

/// `count` elements of an array: the one at `first`, and from there every `stride`-th.
struct Section {
  Index first = 0;
  Index count = 0;
  Index stride = 1;
};

namespace detail {

struct Modifiers {
  bool always = false;
  bool present = false;
  bool no_init = false;
  /// Set by `release` and `erase`.
  bool discard = false;
  bool erase = false;
};

/// A pointer or a range, with the elements that are meant.
template <class Data>
struct Sectioned {
  Data whole;
  Section section;
};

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

/// A clause: data with a direction. It refers to an lvalue and holds an rvalue.
template <Direction D, class Data, class Named = void>
struct Directed {
  Data data;
  detail::Modifiers modifiers = {};
  std::string name = {};  // NOLINT(readability-redundant-member-init): g++ wants it.

  /// Copies even if the data was present before, or stays so.
  [[nodiscard]] Directed always() && { return std::move(*this).set(&detail::Modifiers::always); }
  /// Demands that the data is present already.
  [[nodiscard]] Directed present() && { return std::move(*this).set(&detail::Modifiers::present); }
  /// Uploads nothing: the device will write all of it.
  [[nodiscard]] Directed no_init() && { return std::move(*this).set(&detail::Modifiers::no_init); }

  /// Names the data in errors, reports and timelines.
  [[nodiscard]] Directed label(std::string text) && {
    name = std::move(text);
    return std::move(*this);
  }

  /// Uses a named mapper, for the data or else for its elements.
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
auto direct(Data&& data, Extent... extent) {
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
  return detail::direct<Direction::to>(std::forward<Data>(data), extent...);
}

/// The device only writes `data`. What it does not write keeps its host value.
template <class Data, class... Extent>
  requires clause_extent<Extent...>
[[nodiscard]] auto from(Data&& data, Extent... extent) {
  return detail::direct<Direction::from>(std::forward<Data>(data), extent...);
}

/// The device reads and writes `data`.
template <class Data, class... Extent>
  requires clause_extent<Extent...>
[[nodiscard]] auto tofrom(Data&& data, Extent... extent) {
  return detail::direct<Direction::tofrom>(std::forward<Data>(data), extent...);
}

/// `data` is scratch: it has room on the device, and does not travel.
template <class Data, class... Extent>
  requires clause_extent<Extent...>
[[nodiscard]] auto alloc(Data&& data, Extent... extent) {
  return detail::direct<Direction::alloc>(std::forward<Data>(data), extent...);
}

}  // namespace millrace
