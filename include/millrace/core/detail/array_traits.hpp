#pragma once

/// \file
/// Converts each supported kind of array (View, OffsetView, DynRankView, DualView, mdspan and
/// contiguous range) to a `Storage`, which has no template parameters.

#include <memory>
#include <millrace/core/concepts.hpp>
#include <millrace/core/detail/storage.hpp>
#include <millrace/core/detail/text.hpp>
#include <millrace/core/error.hpp>
#include <utility>

namespace millrace::detail {

/// Each specialisation has the array's `element` type, its `rank`, and a function `describe` that
/// returns its `Storage`. `Data` is a reference type if the array is an lvalue.
template <class Data>
struct ArrayTraits;

/// Whether `T` is a `Window`. window.hpp has the specialisations.
template <class T>
inline constexpr bool is_window = false;

/// A `Storage` for elements of type `T` at `data`. The caller fills in the extents and strides.
template <class T>
Storage storage_at(T* data, int rank) {
  Storage storage;
  // NOLINTNEXTLINE(cppcoreguidelines-pro-type-const-cast): `writable` carries the constness.
  storage.array.data = reinterpret_cast<std::byte*>(const_cast<std::remove_const_t<T>*>(data));
  storage.array.element_bytes = sizeof(T);
  storage.array.rank = rank;
  storage.alignment = alignof(T);
  storage.writable = !std::is_const_v<T>;
  return storage;
}

/// A `Storage` with the extents and strides of `array`, which is a View or an mdspan.
template <int Rank, class T, class Array>
Storage strided_storage(T* data, const Array& array) {
  Storage storage = storage_at(data, Rank);
  if constexpr (Rank > 0) {
    for (int d = 0; d < Rank; ++d) {
      storage.array.extents[d] = static_cast<Index>(array.extent(d));
      storage.array.strides[d] = static_cast<Index>(array.stride(d) * sizeof(T));
    }
  }
  return storage;
}

template <class MemorySpace>
constexpr Placement placement_of() {
  if (!Kokkos::SpaceAccessibility<Kokkos::HostSpace, MemorySpace>::accessible) {
    return Placement::device;
  }
  // Managed memory belongs to a device's execution space; pinned memory belongs to the host's.
  using Owner = typename MemorySpace::execution_space;
  return Kokkos::SpaceAccessibility<Owner, Kokkos::HostSpace>::accessible ? Placement::host
                                                                          : Placement::shared;
}

template <kokkos_view Data>
struct ArrayTraits<Data> {
  using View = std::remove_cvref_t<Data>;
  using element = typename View::value_type;
  static constexpr int rank = static_cast<int>(View::rank);

  [[gnu::noinline]] static Storage describe(const View& view) {
    Storage storage = strided_storage<rank>(view.data(), view);
    storage.placement = placement_of<typename View::memory_space>();
    storage.label = view.label();
    storage.owner = std::make_shared<const View>(view);
    storage.owner_type = &typeid(View);
    storage.owner_bytes = sizeof(View);
    return storage;
  }
};

/// The View inside a Kokkos container. For a DualView it is the host View, and for a DynRankView it
/// has rank 7.
template <view_like Container>
auto plain_view(const Container& container) {
  if constexpr (offset_view<Container>) {
    return container.view();
  } else if constexpr (dual_view<Container>) {
    return container.view_host();
  } else if constexpr (dyn_rank_view<Container>) {
    return container.ConstDownCast();
  } else {
    return container;
  }
}
template <class Container>
using plain_view_t = decltype(plain_view(std::declval<const std::remove_cvref_t<Container>&>()));

template <offset_view Data>
struct ArrayTraits<Data> : ArrayTraits<plain_view_t<Data>> {
  static Storage describe(const std::remove_cvref_t<Data>& view) {
    Storage storage = ArrayTraits<plain_view_t<Data>>::describe(view.view());
    // An OffsetView that was never allocated has no valid first index.
    for (int d = 0; d != storage.array.rank && view.data() != nullptr; ++d) {
      storage.origin[d] = view.begin(d);
    }
    return storage;
  }
};

/// `rank` is the highest rank of any DynRankView. The `Storage` has the actual rank.
template <dyn_rank_view Data>
struct ArrayTraits<Data> : ArrayTraits<plain_view_t<Data>> {
  static Storage describe(const std::remove_cvref_t<Data>& view) {
    Storage storage = ArrayTraits<plain_view_t<Data>>::describe(view.ConstDownCast());
    StridedArray& array = storage.array;
    // A DynRankView that was never allocated has rank 0 but no element, so it becomes an empty
    // array of rank 1.
    array.rank = view.data() == nullptr && view.rank() == 0 ? 1 : static_cast<int>(view.rank());
    for (int d = array.rank; d != max_rank; ++d) {
      array.extents[d] = 1;
      array.strides[d] = 0;
    }
    return storage;
  }
};

/// Implements `DualFlags` with a copy of the DualView, which shares the original's flags.
template <class Dual>
class TypedDualFlags final : public DualFlags {
 public:
  explicit TypedDualFlags(Dual dual) : dual_(std::move(dual)) {}

  [[nodiscard]] bool need_sync_host() const override { return dual_.need_sync_host(); }
  void sync_host() override {
    if constexpr (!is_const) {
      dual_.sync_host();
    } else if (need_sync_host()) {
      throw ArgumentError(named("DualView", dual_.view_host().label()) +
                          " was modified on the device, and has const elements; call sync_host "
                          "on a writable copy first");
    }
  }
  void modify_host() override {
    if constexpr (!is_const) dual_.modify_host();
  }

 private:
  static constexpr bool is_const = std::is_const_v<typename plain_view_t<Dual>::value_type>;
  Dual dual_;
};

template <dual_view Data>
struct ArrayTraits<Data> : ArrayTraits<plain_view_t<Data>> {
  using Dual = std::remove_cvref_t<Data>;

  static Storage describe(const Dual& dual) {
    Storage storage = ArrayTraits<plain_view_t<Data>>::describe(dual.view_host());
    storage.label = dual.view_device().label();
    if (dual.view_device().data() != dual.view_host().data()) {
      storage.dual = std::make_shared<TypedDualFlags<Dual>>(dual);
    }
    return storage;
  }
};

template <strided_mdspan Data>
struct ArrayTraits<Data> {
  using Span = std::remove_cvref_t<Data>;
  using element = typename Span::element_type;
  static constexpr int rank = static_cast<int>(Span::rank());

  static Storage describe(const Span& span) {
    auto* first = static_cast<element*>(span.data_handle());
    // A strided mapping may put its first element at an offset.
    if (!span.empty()) {
      first += [&]<std::size_t... D>(std::index_sequence<D...>) {
        return span.mapping()(static_cast<typename Span::index_type>(D * 0)...);
      }(std::make_index_sequence<rank>{});
    }
    Storage storage = strided_storage<rank>(first, span);
    if constexpr (requires { typename Span::accessor_type::memory_space; }) {
      storage.placement = placement_of<typename Span::accessor_type::memory_space>();
    }
    return storage;
  }
};

template <contiguous_range Data>
struct ArrayTraits<Data> {
  using element = std::remove_reference_t<std::ranges::range_reference_t<Data>>;
  static constexpr int rank = 1;

  /// The `const` has no effect on the elements, because `Data` is either a reference or a span. The
  /// return type is deduced so that clang reports the caller's line if the assertion fails.
  static auto describe(const Data& range) {
    static_assert(std::ranges::borrowed_range<Data>,
                  "millrace: a temporary container would be gone before the loop runs; give it a "
                  "name first");
    Storage storage = storage_at(std::ranges::data(range), 1);
    storage.array.extents[0] = static_cast<Index>(std::ranges::size(range));
    storage.array.strides[0] = sizeof(element);
    return storage;
  }
};

}  // namespace millrace::detail
