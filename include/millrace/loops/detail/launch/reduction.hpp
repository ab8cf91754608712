#pragma once

/// \file
/// The kernels of a chunked reduction. Each chunk reduces into a partial value on the device, and a
/// one-thread kernel joins that to the total. So the order of joins is fixed, and the host never
/// waits between chunks.

#include <millrace/loops/detail/launch/reducer_traits.hpp>

namespace millrace::detail {

/// A Kokkos reducer for one chunk. It has no `final`, because that must run only once, on the
/// total. `Traits` is a `ReducerTraits`.
template <class Traits, class MemorySpace>
struct PartialReducer {
  using reducer = PartialReducer;
  using value_type = typename Traits::value_type;
  using Element = typename Traits::Element;
  using result_view_type = Kokkos::View<std::conditional_t<Traits::is_array, Element*, Element>,
                                        MemorySpace, Kokkos::MemoryTraits<Kokkos::Unmanaged>>;

  typename Traits::source_type source;
  /// The chunk's value. The total follows it in memory.
  Element* partial;
  unsigned value_count = Traits::count(source);

  KOKKOS_FUNCTION void init(typename Traits::Out value) const { Traits::init(source, value); }
  KOKKOS_FUNCTION void join(typename Traits::Out into, typename Traits::In value) const {
    Traits::join(source, into, value);
  }
  [[nodiscard]] KOKKOS_FUNCTION typename Traits::Out reference() const {
    return Traits::value_at(partial);
  }
  [[nodiscard]] KOKKOS_FUNCTION result_view_type view() const {
    if constexpr (Traits::is_array) {
      return result_view_type(partial, value_count);
    } else {
      return result_view_type(partial);
    }
  }
  [[nodiscard]] KOKKOS_FUNCTION bool references_scalar() const { return false; }
};

/// Adds `value_type` and `value_count` to a `BodyWrapper`. On CUDA, Kokkos reads them from the
/// functor even if there is a reducer, to size teams and shared memory.
template <class Functor, class Value>
struct WithValueType : Functor {
  using value_type = Value;
  unsigned value_count;
};

/// Joins a chunk's partial value to the total.
template <class Traits>
struct JoinPartial {
  typename Traits::source_type source;
  typename Traits::Element* partial;
  /// Whether the loop had no iterations, so that there is no partial value.
  bool empty;
  bool first;
  /// Whether to call `final` on the total afterwards.
  bool finishes;

  KOKKOS_FUNCTION void operator()(int /*only*/) const {
    const typename Traits::Out total = Traits::value_at(partial + Traits::count(source));
    if (empty) {
      Traits::init(source, total);
    } else if (first) {
      Traits::assign(source, total, Traits::value_at(partial));
    } else {
      Traits::join(source, total, Traits::value_at(partial));
    }
    if (finishes) Traits::final(source, total);
  }
};

}  // namespace millrace::detail
