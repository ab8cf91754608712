#pragma once

/// \file
/// `WriteOnly`, the proxy that a `from` window returns for an element.

#include <Kokkos_Macros.hpp>
#include <cstdint>
#include <millrace/loops/detail/window/bounds_checks.hpp>
#include <type_traits>

namespace millrace {
namespace detail {

/// A tag for the constructor of `WriteOnly`. It keeps the braces in `w(i) = {0, 0}` from being read
/// as that constructor's arguments.
struct WriteTarget {
  explicit WriteTarget() = default;
};

/// One entry of a write mask, which says whether an element was assigned. It is not a char, because
/// the compiler must assume that a store to a char aliases anything.
enum class WrittenFlag : std::uint8_t { unset, set };

}  // namespace detail

/// An element of a `from` window. It can be assigned, but not read.
///
/// Because no body can read the element, its host value is not uploaded. An assignment sets the
/// element's flag in a write mask, and only flagged elements are written back. The type of such a
/// window is, for example, `Window<WriteOnly<double>, 2>`.
template <class T>
  requires(!std::is_const_v<T>)
class WriteOnly {
 public:
  /// For the library's own use.
  KOKKOS_FORCEINLINE_FUNCTION WriteOnly(detail::WriteTarget /*target*/, T* element,
                                        detail::WrittenFlag* written, detail::AssignedWindows tag)
      : element_(element), written_(written), tag_(tag) {}
  WriteOnly(const WriteOnly&) = default;
  ~WriteOnly() = default;

  // Only a temporary can be assigned. Otherwise `auto x = w(i); x = 0;` would write to the array,
  // which the same code does not do with a View.
  // NOLINTNEXTLINE(misc-unconventional-assign-operator): a result could be read.
  KOKKOS_FORCEINLINE_FUNCTION void operator=(const T& value) && {
    *element_ = value;
    if (written_ != nullptr) *written_ = detail::WrittenFlag::set;
    KOKKOS_IF_ON_HOST((detail::note_assignment(tag_);))
  }

  // The remaining operators would read the element. They exist to give a clear compile error.
  // NOLINTBEGIN(misc-unconventional-assign-operator,google-explicit-constructor,google-runtime-operator,cert-oop54-cpp,bugprone-unhandled-self-assignment)
  KOKKOS_FUNCTION void operator=(const WriteOnly& /*other*/) && { read(); }
  KOKKOS_FUNCTION operator T() const { return read(); }
  KOKKOS_FUNCTION T* operator&() const { return &read(); }
  KOKKOS_FUNCTION void operator+=(const T& /*value*/) const { read(); }
  KOKKOS_FUNCTION void operator-=(const T& /*value*/) const { read(); }
  KOKKOS_FUNCTION void operator*=(const T& /*value*/) const { read(); }
  KOKKOS_FUNCTION void operator/=(const T& /*value*/) const { read(); }
  KOKKOS_FUNCTION void operator%=(const T& /*value*/) const { read(); }
  KOKKOS_FUNCTION void operator&=(const T& /*value*/) const { read(); }
  KOKKOS_FUNCTION void operator|=(const T& /*value*/) const { read(); }
  KOKKOS_FUNCTION void operator^=(const T& /*value*/) const { read(); }
  KOKKOS_FUNCTION void operator<<=(int /*bits*/) const { read(); }
  KOKKOS_FUNCTION void operator>>=(int /*bits*/) const { read(); }
  KOKKOS_FUNCTION void operator++() const { read(); }
  KOKKOS_FUNCTION void operator--() const { read(); }
  KOKKOS_FUNCTION void operator++(int) const { read(); }
  KOKKOS_FUNCTION void operator--(int) const { read(); }
  // NOLINTEND(misc-unconventional-assign-operator,google-explicit-constructor,google-runtime-operator,cert-oop54-cpp,bugprone-unhandled-self-assignment)

 private:
  KOKKOS_FUNCTION T& read() const {  // NOLINT(modernize-use-nodiscard)
    static_assert(std::is_void_v<T>,
                  "millrace: the elements of a `from` window are write-only; to read them, update "
                  "them or use atomics, declare the window with `tofrom`");
    return *element_;
  }

  T* element_;
  detail::WrittenFlag* written_;
  detail::AssignedWindows tag_;
};

}  // namespace millrace
