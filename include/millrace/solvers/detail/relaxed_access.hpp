#pragma once

/// \file
/// Relaxed atomic loads and stores. Kokkos 4 implements its own with compare-and-swap loops, which
/// are slow. On a GPU, a volatile access is a relaxed one.

#include <Kokkos_Macros.hpp>
#include <atomic>

namespace millrace::detail {

template <class T>
KOKKOS_FORCEINLINE_FUNCTION T load_relaxed(T* place) {
  KOKKOS_IF_ON_HOST((return std::atomic_ref<T>(*place).load(std::memory_order_relaxed);))
  KOKKOS_IF_ON_DEVICE((return *static_cast<volatile T*>(place);))
}

template <class T>
KOKKOS_FORCEINLINE_FUNCTION void store_relaxed(T* place, T value) {
  KOKKOS_IF_ON_HOST((std::atomic_ref<T>(*place).store(value, std::memory_order_relaxed);))
  KOKKOS_IF_ON_DEVICE((*static_cast<volatile T*>(place) = value;))
}

}  // namespace millrace::detail
