#pragma once

#include <millrace/pipeline/detail/selection.hpp>
#include <millrace/pipeline/window.hpp>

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

template <class T, int Rank>
void list(Selection& selection, const Window<T, Rank>& window) {
  const Declaration& declaration = window.declaration();
  selection.add(declaration, Intent{window.use().direction, declaration.intent.no_init});
}

template <Direction D, class Data>
void list(Selection& selection, const Directed<D, Data>& directed) {
  selection.add(directed.data.declaration(), Intent{D, directed.modifiers.no_init});
}

}  // namespace detail

/// A window, alone or in `to`, `from`, `tofrom` or `alloc`.
template <class T>
concept listed_window = detail::is_window<T> || detail::is_directed_window<T>;

/// Goes before a loop's body, and lists the arrays that the loop uses. The body's windows on each
/// take the direction and the access of its entry. Its other windows are unbound.
/// \throws ArgumentError if an array is listed twice.
template <listed_window... Windows>
[[nodiscard]] Only only(const Windows&... windows) {
  Only result;
  (detail::list(result.selection, windows), ...);
  return result;
}

}  // namespace millrace
