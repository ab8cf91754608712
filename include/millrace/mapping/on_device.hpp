#pragma once

/// \file
/// `on_device`, with which a kernel reads the members of a mapped struct.

#include <Kokkos_Core.hpp>
#include <cstring>
#include <millrace/mapping/detail/mapper_traits.hpp>

namespace millrace {

/// Returns a member of a mapped struct in its device form: a `Vector` for a `std::vector`, a View
/// in the device's space for a host View, or the twin of an object that has one. Other members are
/// returned as they are. If the member was listed with a named mapper, pass that as `Named`.
template <class Named = void, class T>
  requires(!std::is_pointer_v<T>)
KOKKOS_INLINE_FUNCTION auto& on_device(T& member) {
  if constexpr (detail::kind_of<T, Named> == detail::TypeDescriptor::Kind::twinned) {
    detail::element_t<T, Named>* twin = nullptr;
    memcpy(static_cast<void*>(&twin), static_cast<const void*>(&member), sizeof(void*));
    return *twin;
  } else {
    return reinterpret_cast<detail::const_as<T, device_t<T, Named>>&>(member);
  }
}

/// Returns a pointer member as a pointer to the device form of its elements.
template <class Named = void, class T>
KOKKOS_INLINE_FUNCTION auto* on_device(T* const& pointer) {
  return reinterpret_cast<detail::element_t<T, Named>*>(pointer);
}

}  // namespace millrace
