#pragma once

#include <millrace/core/mapper.hpp>
#include <millrace/pipeline/window.hpp>

namespace millrace {

/// A handle to one object, which a chunked loop maps for its duration if the body holds the handle.
/// It is used like a pointer. Make one with `mapped`.
template <class T>
  requires std::is_object_v<T>
class Mapped {
 public:
  /// A handle to nothing.
  Mapped() = default;
  /// For the library's own use.
  explicit Mapped(detail::Storage storage)
      : window_(std::move(storage), {}, {Window<T, 0>::direction}) {}

  KOKKOS_FORCEINLINE_FUNCTION T& operator*() const { return window_(); }
  KOKKOS_FORCEINLINE_FUNCTION T* operator->() const { return &window_(); }

 private:
  Window<T, 0> window_;
};

namespace detail {

/// A const View or span has mutable elements.
template <class T>
inline constexpr bool is_deeply_const =
    std::is_const_v<T> && !view_like<T> && !std::ranges::borrowed_range<std::remove_const_t<T>>;

}  // namespace detail

/// A handle to `to(object)`, `from(object)`, `tofrom(object)` or `alloc(object)`. The object must
/// stay where it is while the handle is in use.
template <Direction D, class T, class Named>
[[nodiscard]] auto mapped(const Directed<D, T&, Named>& clause) {
  static_assert(!std::is_pointer_v<T>, "millrace: give `mapped` the object, not a pointer to it");
  static_assert(D == Direction::to || !detail::is_deeply_const<T>,
                "millrace: const data cannot be written; use `to`");
  using Erased = detail::Erased<std::remove_const_t<T>, Named>;
  using Seen = typename Erased::device_type;
  detail::Storage storage = detail::storage_at(std::addressof(clause.data), 0);
  storage.label = clause.name;
  storage.nesting = {
      .type = &Erased::type(), .held = true, .direction = D, .modifiers = clause.modifiers};
  return Mapped<std::conditional_t<D == Direction::to || std::is_const_v<T>, const Seen, Seen>>(
      std::move(storage));
}

/// With no direction given, a const object is `to`, and any other `tofrom`.
template <class T>
  requires(!requires(T& clause) { clause.modifiers.no_init; })
[[nodiscard]] auto mapped(T& object) {
  return mapped(
      Directed<detail::is_deeply_const<T> ? Direction::to : Direction::tofrom, T&>{object});
}

}  // namespace millrace
