#pragma once

/// \file
/// `mapped`, with which a chunked loop deep-copies one object to the device while it runs.

#include <millrace/core/mapper.hpp>
#include <millrace/loops/window.hpp>

namespace millrace {

/// A pointer-like handle to one object. A chunked loop whose body captures the handle maps the
/// object for the duration of the loop. Make one with `mapped`.
template <class T>
  requires std::is_object_v<T>
class Mapped {
 public:
  /// A null handle.
  Mapped() = default;
  /// For the library's own use.
  explicit Mapped(detail::Storage storage)
      : window_(std::move(storage), {}, {Window<T, 0>::direction}) {}

  /// The object. In a chunked loop this is the copy that the kernel can access.
  KOKKOS_FORCEINLINE_FUNCTION T& operator*() const { return window_(); }
  KOKKOS_FORCEINLINE_FUNCTION T* operator->() const { return &window_(); }

 private:
  Window<T, 0> window_;
};

namespace detail {

/// Whether `T` is const and so are its elements. Those of a const View or span are still mutable.
template <class T>
inline constexpr bool is_deeply_const =
    std::is_const_v<T> && !view_like<T> && !std::ranges::borrowed_range<std::remove_const_t<T>>;

}  // namespace detail

/// A handle to `to(object)`, `from(object)`, `tofrom(object)` or `alloc(object)`. The object must
/// stay at its address while the handle is in use.
template <Direction D, class T, class Named>
[[nodiscard]] auto mapped(const Directed<D, T&, Named>& clause) {
  static_assert(!std::is_pointer_v<T>, "millrace: give `mapped` the object, not a pointer to it");
  static_assert(D == Direction::to || !detail::is_deeply_const<T>,
                "millrace: const data cannot be written; use `to`");
  using Erased = detail::Erased<std::remove_const_t<T>, Named>;
  using DeviceType = typename Erased::device_type;
  detail::Storage storage = detail::storage_at(std::addressof(clause.data), 0);
  storage.label = clause.name;
  storage.nesting = {
      .type = &Erased::type(), .mapped_whole = true, .direction = D, .modifiers = clause.modifiers};
  return Mapped<
      std::conditional_t<D == Direction::to || std::is_const_v<T>, const DeviceType, DeviceType>>(
      std::move(storage));
}

/// A handle with the default direction: `to` for a const object, and `tofrom` for any other.
template <class T>
  requires(!requires(T& clause) { clause.modifiers.no_init; })
[[nodiscard]] auto mapped(T& object) {
  return mapped(
      Directed<detail::is_deeply_const<T> ? Direction::to : Direction::tofrom, T&>{object});
}

}  // namespace millrace
