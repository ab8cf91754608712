#pragma once

/// \file
/// `Window`, which a loop body captures in place of a View so that a chunked loop can stream the
/// array, and the functions that make one.

#include <Kokkos_Core.hpp>
#include <concepts>
#include <millrace/core/detail/array_traits.hpp>
#include <millrace/core/detail/text.hpp>
#include <millrace/core/error.hpp>
#include <millrace/core/mapper.hpp>
#include <millrace/loops/access.hpp>
#include <millrace/loops/detail/window/array_view.hpp>
#include <millrace/loops/detail/window/plain_launch.hpp>
#include <millrace/loops/detail/window/window_accessor.hpp>
#include <millrace/loops/write_only.hpp>
#include <millrace/runtime/detail/dual_views.hpp>
#include <span>
#include <string>
#include <utility>

namespace millrace {
namespace detail {

/// Derives a window's direction, and its value and reference types, from its parameter `T`.
template <class T>
struct ElementTraits {
  using stored = std::remove_const_t<T>;
  using value = T;
  using reference = T&;
  static constexpr Direction direction = std::is_const_v<T> ? Direction::to : Direction::tofrom;
};
template <class T>
struct ElementTraits<WriteOnly<T>> {
  using stored = T;
  using value = T;
  using reference = WriteOnly<T>;
  static constexpr Direction direction = Direction::from;
};

/// `std::integral_constant` for device code.
template <std::size_t N>
struct Constant {
  // NOLINTNEXTLINE(google-explicit-constructor)
  KOKKOS_FUNCTION constexpr operator std::size_t() const { return N; }
  KOKKOS_FUNCTION constexpr std::size_t operator()() const { return N; }
};

/// Integers and unscoped enumerations, as for a View.
template <class T>
concept index_like = (std::integral<T> || std::is_enum_v<T>) && std::convertible_to<T, Index>;

}  // namespace detail

/// A reference to an array that a loop body indexes like a View. The indices are those of the whole
/// array, even while only a chunk of it is on the device.
///
/// `T` gives the direction: `const double` is `to`, `WriteOnly<double>` is `from`, and `double` is
/// `tofrom` or `alloc`. A chunked loop finds the windows that its body captures by value. Make one
/// with `window`.
template <class T, int Rank>
  requires(Rank >= 0 && Rank <= max_rank)
class Window {
  using Traits = detail::ElementTraits<T>;
  using Stored = typename Traits::stored;
  using Accessor = detail::WindowAccessor<Stored, Rank>;
  using OwnedView = Kokkos::View<detail::data_type<Stored, Rank>,
                                 Kokkos::DefaultExecutionSpace::array_layout, Kokkos::HostSpace>;

 public:
  using value_type = typename Traits::value;
  using non_const_value_type = Stored;
  using reference_type = typename Traits::reference;
  /// The number of dimensions. As for a View, both `rank` and `rank()` work.
  static constexpr detail::Constant<Rank> rank = {};
  static constexpr Direction direction = Traits::direction;

  /// A window without an array. A streamed loop reports any access through it as an error.
  Window() = default;

  /// A window that owns a new host array of zeros, laid out like a View of the default space.
  /// \throws ArgumentError if an extent is negative.
  template <detail::index_like... Extent>
    requires(sizeof...(Extent) == Rank && direction == Direction::tofrom)
  explicit Window(const std::string& label, Extent... extents)
      : Window(detail::new_array<OwnedView>(label, static_cast<Index>(extents)...), {},
               {direction}) {}

  /// For the library's own use.
  Window(detail::Storage storage, const Access& access, const detail::AccessMode& mode) {
    accessor_.owner = true;
    accessor_.nested = storage.nesting.type != nullptr;
    accessor_.bind_whole_array(detail::WindowSpec::make(std::move(storage), access, mode));
  }

  /// A shallow copy, as for a View.
  KOKKOS_FORCEINLINE_FUNCTION Window(const Window& other) : accessor_(other.accessor_) {
    KOKKOS_IF_ON_HOST((after_copy();))
  }

  /// Converts a `tofrom` window to a `to` or `from` window, for example to pass it to a function.
  template <std::same_as<Stored> Other>
    requires(direction != Direction::tofrom)
  KOKKOS_FORCEINLINE_FUNCTION Window(  // NOLINT(google-explicit-constructor)
      const Window<Other, Rank>& other)
      : accessor_(other.accessor_) {
    KOKKOS_IF_ON_HOST((after_copy();))
  }

  KOKKOS_FUNCTION Window& operator=(Window other) {
    Kokkos::kokkos_swap(accessor_, other.accessor_);
    return *this;
  }

  KOKKOS_FORCEINLINE_FUNCTION ~Window() {
    KOKKOS_IF_ON_HOST((if (accessor_.owner) accessor_.spec->release();))
  }

  /// The element at a global index.
  template <detail::index_like... I>
    requires(sizeof...(I) == Rank)
  KOKKOS_FORCEINLINE_FUNCTION reference_type operator()(I... index) const {
    const auto [element, written] =
        accessor_.at(std::make_index_sequence<Rank>{}, static_cast<Index>(index)...);
    if constexpr (direction == Direction::from) {
      return {detail::WriteTarget{}, element, written, accessor_.tag};
    } else {
      // A `tofrom` window has a write mask only if the user has promised, with `no_init`, that the
      // body writes every element that it accesses.
      if (direction == Direction::tofrom && written != nullptr) *written = detail::WrittenFlag::set;
      return *element;
    }
  }

  /// The element of a one-dimensional window.
  template <detail::index_like I>
    requires(Rank == 1)
  KOKKOS_FORCEINLINE_FUNCTION reference_type operator[](I index) const {
    return (*this)(index);
  }

  /// The extent of the whole array, not of a chunk.
  [[nodiscard]] KOKKOS_FUNCTION std::size_t extent(int d) const {
    return d < Rank ? static_cast<std::size_t>(accessor_.extents[d]) : 1;
  }
  [[nodiscard]] KOKKOS_FUNCTION int extent_int(int d) const { return static_cast<int>(extent(d)); }

  /// The half-open range of indices of the whole array in dimension `d`. It begins at 0 unless the
  /// array is an OffsetView.
  [[nodiscard]] KOKKOS_FUNCTION Index begin(int d) const {
    return d < Rank ? accessor_.origin(d) : 0;
  }
  [[nodiscard]] KOKKOS_FUNCTION Index end(int d) const {
    return begin(d) + static_cast<Index>(extent(d));
  }

  /// The number of elements in the whole array.
  [[nodiscard]] KOKKOS_FUNCTION std::size_t size() const {
    std::size_t product = 1;
    for (int d = 0; d != Rank; ++d) product *= extent(d);
    return product;
  }

  /// The array's name in errors, plans and timelines.
  [[nodiscard]] std::string label() const {
    return accessor_.spec != nullptr ? accessor_.spec->label() : "";
  }

  /// The whole array as a host View, indexed from zero. If the window allocated the array, the View
  /// keeps it alive.
  /// \throws ArgumentError if the array is in device memory, or does not have that layout.
  template <strided_layout Layout = Kokkos::LayoutStride>
  [[nodiscard]] auto host() const {
    using View = Kokkos::View<detail::data_type<value_type, Rank>, Layout, Kokkos::HostSpace>;
    const detail::Storage& storage = spec().storage;
    if (storage.placement == detail::Placement::device) {
      throw ArgumentError(detail::named("window", label()) +
                          " is in device memory, so has no host View");
    }
    if constexpr (std::same_as<Layout, Kokkos::LayoutStride> ||
                  std::same_as<Layout, typename OwnedView::array_layout>) {
      if (storage.owner_type != nullptr && *storage.owner_type == typeid(OwnedView)) {
        return View(*static_cast<const OwnedView*>(storage.owner.get()));
      }
    }
    return detail::view_of<View>(storage.array, label());
  }

  /// For the library's own use, as are the next two.
  [[nodiscard]] KOKKOS_FORCEINLINE_FUNCTION const Accessor& accessor() const { return accessor_; }
  [[nodiscard]] detail::WindowUse use() const {
    const detail::WindowSpec* const own_spec = accessor_.spec;
    const bool is_scratch = own_spec != nullptr && own_spec->mode.direction == Direction::alloc;
    return {.spec = own_spec,
            .direction = is_scratch ? Direction::alloc : direction,
            .rank = Rank,
            .element_bytes = sizeof(Stored),
            .alignment = alignof(Stored),
            .write_only = direction == Direction::from,
            .no_init = is_scratch && own_spec->mode.no_init};
  }
  [[nodiscard]] const detail::WindowSpec& spec() const {
    if (accessor_.spec == nullptr) throw ArgumentError("this window stands for no array");
    return *accessor_.spec;
  }

 private:
  friend class Window<const Stored, Rank>;
  friend class Window<WriteOnly<Stored>, Rank>;

  /// Finishes a copy on the host. If a `WindowVisitor` is copying a loop body, it gets to see this
  /// window. Otherwise the copy of an owner becomes an owner too.
  [[gnu::always_inline]] void after_copy() {
    const bool from_owner = std::exchange(accessor_.owner, false);
    // Inside a kernel without checks, this lets the optimiser drop the rest of the function.
    if (detail::indexing() != detail::Indexing::checked) return;
    if (detail::WindowVisitor* visitor = detail::WindowVisitor::active()) {
      report_to(*visitor);
    } else if (from_owner) {
      detail::retain_for_plain_copy(*accessor_.spec);
      accessor_.owner = true;
    }
  }

  /// Passes this window to `visitor`, and points it at the memory that the visitor returns.
  [[gnu::noinline]] void report_to(detail::WindowVisitor& visitor) {
    visitor.exclude_bytes(this, sizeof(*this));
    if (const auto* own_spec = accessor_.spec; own_spec != nullptr && own_spec->storage.dual) {
      detail::use_host_side(own_spec->storage, false);
    }
    if (const detail::Binding* binding = visitor.visit(use())) {
      binding->spec != nullptr ? accessor_.bind_whole_array(binding->spec)
                               : accessor_.bind(*binding);
    }
  }

  Accessor accessor_;
};

/// A window on a DynRankView. It has at most 7 dimensions, and takes one index for each actual
/// dimension.
template <class T>
class DynRankWindow : public Window<T, 7> {
 public:
  static constexpr int most_dimensions = 7;
  using Base = Window<T, most_dimensions>;

  DynRankWindow() = default;
  /// For the library's own use.
  DynRankWindow(detail::Storage storage, const Access& access, const detail::AccessMode& mode)
      : Base(std::move(storage), access, mode) {}

  template <detail::index_like... I>
    requires(sizeof...(I) <= most_dimensions)
  KOKKOS_FORCEINLINE_FUNCTION typename Base::reference_type operator()(I... index) const {
    if constexpr (sizeof...(I) == most_dimensions) {
      return Base::operator()(index...);
    } else {
      return (*this)(index..., 0);
    }
  }
  template <detail::index_like I>
  KOKKOS_FORCEINLINE_FUNCTION typename Base::reference_type operator[](I index) const {
    return (*this)(index);
  }

  /// The actual number of dimensions.
  [[nodiscard]] KOKKOS_FUNCTION unsigned rank() const { return this->accessor().array_rank; }
};

namespace detail {

template <class T, int Rank>
inline constexpr bool is_window<Window<T, Rank>> = true;
template <class T>
inline constexpr bool is_window<DynRankWindow<T>> = true;

template <class Data>
inline constexpr bool has_dynamic_rank = dyn_rank_view<Data>;
template <class T>
inline constexpr bool has_dynamic_rank<DynRankWindow<T>> = true;

/// Makes a window with the rank of `Data`. An alias template for its type would not do: nvcc may
/// spell the type with that alias even in code that precedes the declaration of `Data`.
template <class T, class Data>
auto window_on(Storage storage, const Access& access, AccessMode mode) {
  if constexpr (has_dynamic_rank<std::remove_cvref_t<Data>>) {
    return DynRankWindow<T>(std::move(storage), access, mode);
  } else {
    return Window<T, ArrayTraits<Data>::rank>(std::move(storage), access, mode);
  }
}

template <class Data>
  requires is_window<std::remove_cvref_t<Data>>
struct ArrayTraits<Data> {
  using Source = std::remove_cvref_t<Data>;
  using element = typename Source::value_type;
  static constexpr int rank =
      std::remove_cvref_t<decltype(std::declval<Source>().accessor())>::rank;

  static Storage describe(const Source& source) {
    Storage storage = source.spec().storage;
    storage.label = source.label();
    return storage;
  }
};

}  // namespace detail

/// The data that a window can refer to: either kind of View, an OffsetView, a DualView, a
/// DynRankView, a contiguous range, an mdspan or another window.
template <class Data>
concept window_source =
    strided_data<Data> || millrace_view<Data> || detail::is_window<std::remove_cvref_t<Data>>;

/// A window on `to(data)`, `from(data)`, `tofrom(data)` or `alloc(data)`.
///
/// The window keeps a View alive. The elements of a range or an mdspan must stay at their address
/// while the window is in use.
/// \throws ArgumentError if `access` does not suit the array.
template <Direction D, window_source Data, class Named>
[[nodiscard]] auto window(const Directed<D, Data, Named>& directed, const Access& access = {}) {
  using Traits = detail::ArrayTraits<Data>;
  using Element = typename Traits::element;
  using Stored = std::remove_const_t<Element>;
  static_assert(D == Direction::to || !std::is_const_v<Element>,
                "millrace: const data cannot be written; use `to`");
  if constexpr (view_like<Data> || millrace_view<Data>) {
    static_assert(std::is_lvalue_reference_v<typename Traits::View::reference_type>,
                  "millrace: a window would drop this View's Atomic trait; pass a plain View and "
                  "use Kokkos::atomic_add(&w(i), x) in the body");
  }
  detail::Storage storage = Traits::describe(directed.data);
  if (!directed.name.empty()) storage.label = directed.name;
  const detail::AccessMode mode{D, directed.modifiers.no_init};
  if constexpr (has_mapper<Stored> || !std::is_void_v<Named>) {
    static_assert(D != Direction::alloc,
                  "millrace: an `alloc` window cannot hold structs with a mapper, as their "
                  "pointers would not reach the device; use `tofrom`");
    using Erased = detail::Erased<Stored, Named>;
    using DeviceType = typename Erased::device_type;
    // A window on another window keeps that window's mapper.
    if (storage.nesting.type == nullptr) storage.nesting.type = &Erased::type();
    // A body reads the pointers in a struct even if it only fills what they point to, so a window
    // of structs is never write-only.
    using T = std::conditional_t<D == Direction::to, const DeviceType, DeviceType>;
    return detail::window_on<T, Data>(std::move(storage), access, mode);
  } else {
    static_assert(bitwise_copyable<Stored>,
                  "millrace: a window copies elements as bytes, so they must not own anything, "
                  "unless they have a mapper: specialise millrace::mapper<T> with `static auto "
                  "describe(T&)`");
    static_assert(sizeof(Stored) <= (1U << 16U) && alignof(Stored) <= 256,
                  "millrace: a window's element may have 64 KiB, aligned to 256 bytes, at most");
    using T =
        std::conditional_t<D == Direction::to, const Stored,
                           std::conditional_t<D == Direction::from, WriteOnly<Stored>, Stored>>;
    return detail::window_on<T, Data>(std::move(storage), access, mode);
  }
}

/// A window on `to(pointer, n)` and the like. The array must stay at its address.
/// \throws ArgumentError for a `Section` that skips elements, a negative count, or a null pointer
/// with a positive count.
template <Direction D, class Pointer, class Named>
  requires std::is_pointer_v<std::remove_cvref_t<Pointer>>
[[nodiscard]] auto window(const Directed<D, detail::Sectioned<Pointer>, Named>& directed,
                          const Access& access = {}) {
  const auto& [data, section] = directed.data;
  if (section.first != 0 || section.stride != 1) {
    throw ArgumentError("a window takes a count and no Section; say in .dims how it is indexed");
  }
  if (section.count < 0 || (data == nullptr && section.count > 0)) {
    throw ArgumentError("a window cannot have a negative length, or a length at a null pointer");
  }
  const std::span all(data, static_cast<std::size_t>(section.count));
  return window(Directed<D, decltype(all), Named>{all, directed.modifiers, directed.name}, access);
}

/// A window with the default direction: `to` for const data, `alloc` for an `alloc` window, and
/// `tofrom` for other data.
template <window_source Data>
[[nodiscard]] auto window(Data&& data, const Access& access = {}) {
  constexpr bool is_const = std::is_const_v<typename detail::ArrayTraits<Data>::element>;
  constexpr Direction direction = is_const ? Direction::to : Direction::tofrom;
  if constexpr (detail::is_window<std::remove_cvref_t<Data>>) {
    using Source = detail::ArrayTraits<Data>;
    const detail::WindowUse use = data.use();
    const detail::AccessMode own{use.direction == Direction::alloc ? Direction::alloc : direction,
                                 use.no_init};
    return detail::window_on<typename Source::element, Data>(Source::describe(data), access, own);
  } else {
    return window(Directed<direction, Data>{std::forward<Data>(data)}, access);
  }
}

namespace detail {

/// A `to` window that is indexed from zero, even on an OffsetView.
template <window_source Data>
auto window_from_zero(const Data& data, const Access& access) {
  Storage storage = window(to(data)).spec().storage;
  storage.origin = {};
  return decltype(window(to(data)))(std::move(storage), access, {Direction::to});
}

}  // namespace detail

/// Exchanges the arrays of two windows. Each keeps its direction and its access pattern.
/// \throws ArgumentError, and changes nothing, if const data would become writable.
template <class T, class U, int Rank>
  requires std::same_as<const typename Window<T, Rank>::value_type,
                        const typename Window<U, Rank>::value_type>
void swap(Window<T, Rank>& a, Window<U, Rank>& b) {  // NOLINT(*-noexcept-swap,*-exception-escape)
  using detail::ArrayTraits;
  const Window<T, Rank> new_a(ArrayTraits<Window<U, Rank>>::describe(b), a.spec().access,
                              a.spec().mode);
  b = Window<U, Rank>(ArrayTraits<Window<T, Rank>>::describe(a), b.spec().access, b.spec().mode);
  a = new_a;
}

/// The overload for two windows of one type. Without it, a call would be ambiguous with
/// `std::swap`.
template <class T, int Rank>
void swap(Window<T, Rank>& a, Window<T, Rank>& b) {  // NOLINT(*-noexcept-swap,*-exception-escape)
  swap<T, T, Rank>(a, b);
}

/// The overload for two windows on DynRankViews.
template <class T>
void swap(DynRankWindow<T>& a, DynRankWindow<T>& b) {  // NOLINT(*-noexcept-swap,*-exception-escape)
  swap<T, T, DynRankWindow<T>::most_dimensions>(a, b);
}

}  // namespace millrace
