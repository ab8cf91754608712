#pragma once

#include <Kokkos_Macros.hpp>
#include <cstdint>
#include <millrace/pipeline/detail/checks.hpp>
#include <type_traits>

namespace millrace {
namespace detail {

/// Keeps `w(i) = {0, 0}` from being read as two null pointers.
struct WriteTarget {
  explicit WriteTarget() = default;
};

/// Says whether an element was assigned. It is no char, as a store to one may alias anything.
enum class Mark : std::uint8_t { unset, set };

}  // namespace detail

/// An element of a `from` window: it can be assigned, and nothing else.
///
/// As no body can read it, its host value need not be uploaded. Assigning sets a mark, and only
/// marked elements are written back. `Window<WriteOnly<double>, 2>` names such a window.
template <class T>
  requires(!std::is_const_v<T>)
class WriteOnly {
 public:
  KOKKOS_FORCEINLINE_FUNCTION WriteOnly(detail::WriteTarget /*tag*/, T* element, detail::Mark* mark,
                                        detail::Assigned bit)
      : element_(element), mark_(mark), bit_(bit) {}
  WriteOnly(const WriteOnly&) = default;
  ~WriteOnly() = default;

  // Only a temporary can be assigned. `auto x = w(i); x = 0;` would otherwise write the array,
  // where the same line on a View does not.
  // NOLINTNEXTLINE(misc-unconventional-assign-operator): a result could be read.
  KOKKOS_FORCEINLINE_FUNCTION void operator=(const T& value) && {
    *element_ = value;
    if (mark_ != nullptr) *mark_ = detail::Mark::set;
    KOKKOS_IF_ON_HOST((detail::note_assignment(bit_);))
  }

  // The rest exists to explain itself.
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
  detail::Mark* mark_;
  detail::Assigned bit_;
};

}  // namespace millrace
