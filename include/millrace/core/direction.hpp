#pragma once

#include <cstdint>
#include <utility>

namespace millrace {

/// Which way data travels, seen from the host.
enum class Direction : std::uint8_t { to, from, tofrom };

/// Data with a direction. It refers to an lvalue and holds an rvalue.
template <Direction D, class Data>
struct Directed {
  Data data;
};

/// The device only reads `data`.
template <class Data>
[[nodiscard]] Directed<Direction::to, Data> to(Data&& data) {
  return {std::forward<Data>(data)};
}

/// The device only writes `data`. What it does not write keeps its host value.
template <class Data>
[[nodiscard]] Directed<Direction::from, Data> from(Data&& data) {
  return {std::forward<Data>(data)};
}

/// The device reads and writes `data`.
template <class Data>
[[nodiscard]] Directed<Direction::tofrom, Data> tofrom(Data&& data) {
  return {std::forward<Data>(data)};
}

}  // namespace millrace
