#pragma once

/// \file
/// The pieces of a chunked reduction. Each chunk reduces into a partial value on the device, which
/// a kernel of one thread joins to the total. So the order is fixed, and the host never waits.

#include <millrace/pipeline/detail/rules.hpp>

namespace millrace::detail {

/// A Kokkos reducer for one chunk. It has no `final`, which must run only once.
template <class Own, class MemorySpace>
struct PartialReducer {
  using reducer = PartialReducer;
  using value_type = typename Own::value_type;
  using Element = typename Own::Element;
  using result_view_type = Kokkos::View<std::conditional_t<Own::is_array, Element*, Element>,
                                        MemorySpace, Kokkos::MemoryTraits<Kokkos::Unmanaged>>;

  typename Own::source_type source;
  /// The total follows it in memory.
  Element* partial;
  unsigned value_count = Own::count(source);

  KOKKOS_FUNCTION void init(typename Own::Out value) const { Own::init(source, value); }
  KOKKOS_FUNCTION void join(typename Own::Out into, typename Own::In value) const {
    Own::join(source, into, value);
  }
  [[nodiscard]] KOKKOS_FUNCTION typename Own::Out reference() const {
    return Own::value_at(partial);
  }
  [[nodiscard]] KOKKOS_FUNCTION result_view_type view() const {
    if constexpr (Own::is_array) {
      return result_view_type(partial, value_count);
    } else {
      return result_view_type(partial);
    }
  }
  [[nodiscard]] KOKKOS_FUNCTION bool references_scalar() const { return false; }
};

/// A `StandIn` that shows Kokkos the type and the length of its value. On CUDA, Kokkos asks the
/// functor for them even if it has a reducer, to size teams and shared memory.
template <class Functor, class Value>
struct Valued : Functor {
  using value_type = Value;
  unsigned value_count;
};

/// Joins a chunk's partial value to the total.
template <class Own>
struct JoinPartial {
  typename Own::source_type source;
  typename Own::Element* partial;
  bool empty;
  bool first;
  /// Whether `final` follows.
  bool finishes;

  KOKKOS_FUNCTION void operator()(int /*only*/) const {
    const typename Own::Out total = Own::value_at(partial + Own::count(source));
    if (empty) {
      Own::init(source, total);
    } else if (first) {
      Own::assign(source, total, Own::value_at(partial));
    } else {
      Own::join(source, total, Own::value_at(partial));
    }
    if (finishes) Own::final(source, total);
  }
};

}  // namespace millrace::detail
