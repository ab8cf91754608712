#pragma once

/// \file
/// `only`, which lists the windows that a loop uses when its body captures more, as a
/// `KOKKOS_CLASS_LAMBDA` does.

#include <millrace/loops/detail/window/selection.hpp>
#include <millrace/loops/window.hpp>

namespace millrace {

/// The windows that one loop uses. Make one with `only`.
struct Only {
  /// For the library's own use.
  detail::Selection selection;
};

namespace detail {

template <class T>
inline constexpr bool is_directed_window = false;
template <Direction D, class Data>
inline constexpr bool is_directed_window<Directed<D, Data>> = is_window<std::remove_cvref_t<Data>>;

/// Adds one argument of `only` to `selection`.
template <class T, int Rank>
void add_to_selection(Selection& selection, const Window<T, Rank>& window) {
  const WindowSpec& spec = window.spec();
  selection.add(spec, AccessMode{window.use().direction, spec.mode.no_init});
}

template <Direction D, class Data>
void add_to_selection(Selection& selection, const Directed<D, Data>& directed) {
  selection.add(directed.data.spec(), AccessMode{D, directed.modifiers.no_init});
}

}  // namespace detail

/// A window, alone or in `to`, `from`, `tofrom` or `alloc`.
template <class T>
concept listed_window = detail::is_window<T> || detail::is_directed_window<T>;

/// Lists the arrays that a loop uses. Pass the result before the loop's body. Each window in the
/// body takes the direction and the access pattern of its array's entry. Windows on other arrays
/// are not streamed, and the body must not use them.
/// \throws ArgumentError if an array is listed twice.
template <listed_window... Windows>
[[nodiscard]] Only only(const Windows&... windows) {
  Only result;
  (detail::add_to_selection(result.selection, windows), ...);
  return result;
}

}  // namespace millrace
