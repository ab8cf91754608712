#pragma once

#include <Kokkos_Core.hpp>
#include <cstring>
#include <millrace/mapping/detail/choice.hpp>

namespace millrace {

/// In a kernel, a member of a mapped struct in its device form: a `Vector` for a `std::vector`, a
/// View of the device's space for a host View, or the twin of what has one. Other members are
/// returned as they are. Name the mapper if the member was listed with a named one.
template <class Named = void, class T>
  requires(!std::is_pointer_v<T>)
KOKKOS_INLINE_FUNCTION auto& on_device(T& member) {
  if constexpr (detail::kind_of<T, Named> == detail::Type::Kind::twinned) {
    detail::element_t<T, Named>* twin = nullptr;
    memcpy(static_cast<void*>(&twin), static_cast<const void*>(&member), sizeof(void*));
    return *twin;
  } else {
    return reinterpret_cast<detail::const_as<T, device_t<T, Named>>&>(member);
  }
}

/// The same for the elements behind a pointer.
template <class Named = void, class T>
KOKKOS_INLINE_FUNCTION auto* on_device(T* const& pointer) {
  return reinterpret_cast<detail::element_t<T, Named>*>(pointer);
}

}  // namespace millrace
