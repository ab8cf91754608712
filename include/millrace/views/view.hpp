#pragma once

/// \file
/// `View`: a Kokkos View in device memory that may be larger than the device.

#include <climits>
#include <millrace/core/concepts.hpp>
#include <millrace/loops/detail/window/bounds_checks.hpp>
#include <millrace/views/detail/allocate.hpp>

namespace millrace {

template <class Data, class... Properties>
class View;

namespace detail {

template <class Data, class... Properties>
inline constexpr bool is_millrace_view<View<Data, Properties...>> = true;

template <class T>
inline constexpr bool is_complex = false;
template <class T>
inline constexpr bool is_complex<Kokkos::complex<T>> = true;

/// The millrace View with the template arguments of a Kokkos View.
template <class Plain>
struct ViewLike;
template <class Data, class... Properties>
struct ViewLike<Kokkos::View<Data, Properties...>> {
  using type = View<Data, Properties...>;
};
template <class Plain>
using view_like_t = typename ViewLike<Plain>::type;

/// What the library's own functions may do with a View.
struct ViewAccess {
  /// The same elements as a Kokkos View that does not own a paged array.
  template <class V>
  KOKKOS_FORCEINLINE_FUNCTION static const auto& plain(const V& view) {
    return view.view_;
  }
  template <class V>
  static ViewUse use(const V& view) {
    return view.use();
  }
  /// A Kokkos View that shares the ownership and the label, but does not expose the array.
  template <class V>
  static auto owning(const V& view) {
    return view.owning();
  }
};

}  // namespace detail

/// A `Kokkos::View` whose pages spill to host memory when the device's budget is used up.
///
/// It takes the same template arguments and constructor arguments, and is copied and converted in
/// the same way. Every element keeps one address that all kernels can reach, so any kernel is right
/// on it. Chunked loops also stream the spilled pages. A View in another memory space, or one made
/// from a pointer or from a Kokkos View, behaves just as that Kokkos View does.
template <class Data, class... Properties>
class View {
 public:
  /// The Kokkos View with the same template arguments.
  using plain_type = Kokkos::View<Data, Properties...>;

  using traits = typename plain_type::traits;
  using data_type = typename plain_type::data_type;
  using const_data_type = typename plain_type::const_data_type;
  using non_const_data_type = typename plain_type::non_const_data_type;
  using value_type = typename plain_type::value_type;
  using const_value_type = typename plain_type::const_value_type;
  using non_const_value_type = typename plain_type::non_const_value_type;
  using reference_type = typename plain_type::reference_type;
  using pointer_type = typename plain_type::pointer_type;
  using size_type = typename plain_type::size_type;
  using array_layout = typename plain_type::array_layout;
  using execution_space = typename plain_type::execution_space;
  using memory_space = typename plain_type::memory_space;
  using device_type = typename plain_type::device_type;
  using memory_traits = typename plain_type::memory_traits;
  using type = View;
  using const_type = View<const_data_type, Properties...>;
  using non_const_type = View<non_const_data_type, Properties...>;
  using uniform_type = detail::view_like_t<typename plain_type::uniform_type>;
  using uniform_const_type = detail::view_like_t<typename plain_type::uniform_const_type>;
  using uniform_runtime_type = detail::view_like_t<typename plain_type::uniform_runtime_type>;
  using uniform_runtime_const_type =
      detail::view_like_t<typename plain_type::uniform_runtime_const_type>;
  /// A mirror is a plain Kokkos View.
  using host_mirror_type = typename plain_type::host_mirror_type;
  using HostMirror = host_mirror_type;
  using host_mirror_space = typename plain_type::host_mirror_space;

  static constexpr std::remove_const_t<decltype(plain_type::rank)> rank = {};
  static constexpr std::remove_const_t<decltype(plain_type::rank_dynamic)> rank_dynamic = {};
  static constexpr bool reference_type_is_lvalue_reference =
      std::is_lvalue_reference_v<reference_type>;

  View() = default;

  /// Allocates an array. `first` is a label or a `Kokkos::view_alloc`, and `shape` is the extents
  /// or a layout.
  /// \throws AllocationError if the device and the host together cannot hold it.
  template <detail::label_or_properties<pointer_type> First, class... Shape>
  explicit View(const First& first, const Shape&... shape) : View() {
    constexpr bool has_shape = detail::shape_of<plain_type, Shape...>;
    constexpr bool is_writable = !std::is_const_v<value_type>;
    constexpr bool is_managed = !memory_traits::is_unmanaged;
    static_assert(has_shape || !is_writable || !is_managed,
                  "millrace: after its label, a View takes an integer for each dynamic extent, or "
                  "its layout; LayoutStride needs the layout");
    static_assert(
        is_writable,
        "millrace: a new View cannot have const elements; make a writable one, and convert it");
    static_assert(is_managed || !is_writable,
                  "millrace: an Unmanaged View allocates nothing; give it a pointer, not a label");
    if constexpr (has_shape && is_writable && is_managed) allocate(first, shape...);
  }

  /// An unmanaged View at a pointer, or in a team's scratch memory.
  template <class First, class... Shape>
    requires(!detail::label_or_properties<First, pointer_type> && !millrace_view<First> &&
             !kokkos_view<First> && std::is_constructible_v<plain_type, const First&, Shape...>)
  KOKKOS_FUNCTION explicit View(const First& first, const Shape&... shape)
      : view_(first, shape...) {
    KOKKOS_IF_ON_HOST((note_size();))
  }

  /// The same array as a Kokkos View, or a subview of it.
  template <kokkos_view Other, class... Slices>
    requires std::is_constructible_v<plain_type, const Other&, Slices...>
  // NOLINTNEXTLINE(*-explicit-constructor, modernize-pass-by-value)
  KOKKOS_FUNCTION View(const Other& other, const Slices&... slices) : view_(other, slices...) {
    note_size();
  }

  /// A shallow copy.
  KOKKOS_FORCEINLINE_FUNCTION View(const View& other) : view_(other.view_), handle_(other.handle_) {
    KOKKOS_IF_ON_HOST((after_copy();))
  }

  /// Converts another View, for example to const elements, or takes a subview of it.
  template <millrace_view Other, class... Slices>
    requires std::is_constructible_v<plain_type, const typename Other::plain_type&, Slices...>
  // NOLINTNEXTLINE(*-explicit-constructor)
  KOKKOS_FORCEINLINE_FUNCTION View(const Other& other, const Slices&... slices)
      : view_(other.view_, slices...), handle_(other.handle_) {
    if constexpr (sizeof...(Slices) > 0)
      handle_.expected.first -= static_cast<std::uint32_t>(view_.data() - other.view_.data());
    KOKKOS_IF_ON_HOST((after_copy();))
  }

  KOKKOS_FUNCTION View(View&& other) noexcept
      : view_(static_cast<plain_type&&>(other.view_)), handle_(other.handle_) {
    other.view_ = {};
    other.handle_ = {};
  }

  KOKKOS_FUNCTION View& operator=(View other) noexcept {
    Kokkos::kokkos_swap(view_, other.view_);
    Kokkos::kokkos_swap(handle_, other.handle_);
    return *this;
  }

  KOKKOS_FORCEINLINE_FUNCTION ~View() {
    KOKKOS_IF_ON_HOST((if (handle_.state == State::owner || handle_.state == State::launching)
                           detail::release(detail::ViewHandle(handle_));))
  }

  /// The element at these indices.
  template <class... I>
  KOKKOS_FORCEINLINE_FUNCTION reference_type operator()(I... index) const {
    static_assert(sizeof...(I) == rank(), "millrace: a View takes one index for each dimension");
    if constexpr (sizeof...(I) != rank()) {
      return access();
    } else if constexpr (!may_be_paged) {
      return view_(index...);
    } else if constexpr (reference_type_is_lvalue_reference) {
#ifdef __CUDA_ARCH__
      if constexpr (rank() > 1 || std::same_as<array_layout, Kokkos::LayoutStride>) {
        if (has_plain_accesses()) return view_(index...);
      }
#endif
      // Kokkos computes an offset in the type of the indices, which a large array would overflow.
      return *redirected(&view_(static_cast<Index>(index)...), offset_of<std::uint32_t>(index...));
    } else {
      // An Atomic or RandomAccess View gives no address, so one of rank 0 makes the reference.
      const pointer_type element = redirected(view_.data() + offset_of<std::size_t>(index...),
                                              offset_of<std::uint32_t>(index...));
#ifdef KOKKOS_ENABLE_IMPL_VIEW_LEGACY
      // Here the type of the reference depends on the View's rank.
      return plain_type(element, view_.layout())((0 * index)...);
#else
      return Kokkos::View<value_type, device_type, memory_traits>(element)();
#endif
    }
  }
  template <class I>
  KOKKOS_FORCEINLINE_FUNCTION reference_type operator[](I index) const {
    return (*this)(index);
  }
  /// Like `operator()`, but indices beyond the rank are ignored, and missing ones are 0.
  template <class... I>
  KOKKOS_FORCEINLINE_FUNCTION reference_type access(I... index) const {
    const Kokkos::Array<std::size_t, 8> all{static_cast<std::size_t>(index)...};
    return at(all, std::make_index_sequence<rank()>{});
  }

  [[nodiscard]] KOKKOS_FUNCTION std::size_t extent(std::size_t d) const { return view_.extent(d); }
  [[nodiscard]] KOKKOS_FUNCTION int extent_int(std::size_t d) const { return view_.extent_int(d); }
  [[nodiscard]] KOKKOS_FUNCTION static constexpr std::size_t static_extent(unsigned d) {
    return plain_type::static_extent(d);
  }
  /// The stride of a dimension, or all strides and the span into an array.
  template <class Which>
  KOKKOS_FUNCTION auto stride(Which which) const {
    return view_.stride(which);
  }
  [[nodiscard]] KOKKOS_FUNCTION std::size_t size() const { return view_.size(); }
  [[nodiscard]] KOKKOS_FUNCTION std::size_t span() const { return view_.span(); }
  [[nodiscard]] KOKKOS_FUNCTION bool span_is_contiguous() const {
    return view_.span_is_contiguous();
  }
  [[nodiscard]] KOKKOS_FUNCTION array_layout layout() const { return view_.layout(); }
  [[nodiscard]] KOKKOS_FUNCTION bool is_allocated() const { return view_.data() != nullptr; }

  /// Makes this an unmanaged View with the same layout at another address.
  KOKKOS_FUNCTION void assign_data(pointer_type pointer) { *this = View(pointer, layout()); }

  [[nodiscard]] std::string label() const {
    return handle_.allocation != nullptr ? detail::label_of(*handle_.allocation) : view_.label();
  }
  /// The number of millrace Views that share a paged array.
  [[nodiscard]] int use_count() const {
    return handle_.allocation != nullptr ? handle_.allocation->owners.load() : view_.use_count();
  }

  template <class... Shape>
  [[nodiscard]] KOKKOS_FUNCTION static constexpr std::size_t required_allocation_size(
      const Shape&... shape) {
    return plain_type::required_allocation_size(shape...);
  }
  template <class... Shape>
  [[nodiscard]] KOKKOS_FUNCTION static std::size_t shmem_size(const Shape&... shape) {
    return plain_type::shmem_size(shape...);
  }

  /// The array as a plain Kokkos View, which shares its ownership. The library cannot see what uses
  /// that View, so from now on it no longer streams the array, and moves its pages only if it must.
  /// `lend` gives the same for a scope.
  [[nodiscard]] KOKKOS_FUNCTION plain_type view() const {
    KOKKOS_IF_ON_HOST((if (hand_out()) return owning();))
    KOKKOS_IF_ON_DEVICE((hand_out();))
    return view_;
  }
  /// The address of the first element, which never changes. It has the same effect as `view`.
  [[nodiscard]] KOKKOS_FUNCTION pointer_type data() const {
    hand_out();
    return view_.data();
  }

  /// Explains in a compile error that a Kokkos View must be asked for.
  template <kokkos_view Plain>
  operator Plain() const {  // NOLINT(google-explicit-constructor)
    static_assert(!kokkos_view<Plain>,
                  "millrace: this needs a Kokkos View; pass mr::lend(v).view() for one call, or "
                  "v.view() for good, or make the parameter an mr::View");
    return {};
  }

  /// Whether both have the same elements.
  template <millrace_view Other>
  KOKKOS_FUNCTION bool operator==(const Other& other) const {
    return view_ == other.view_;
  }
  template <kokkos_view Other>
  KOKKOS_FUNCTION bool operator==(const Other& other) const {
    return view_ == other;
  }

 private:
  template <class, class...>
  friend class View;
  friend struct detail::ViewAccess;
  using State = detail::ViewHandle::State;

  /// Whether a paged array can be converted to this type.
  static constexpr bool may_be_paged =
      Kokkos::SpaceAccessibility<memory_space,
                                 Kokkos::DefaultExecutionSpace::memory_space>::assignable ||
      std::same_as<memory_space, Kokkos::AnonymousSpace>;

  template <class First, class... Shape>
  void allocate(const First& first, const Shape&... shape) {
    if constexpr (!detail::allocation_properties<First>) {
      allocate(Kokkos::view_alloc(std::string(first)), shape...);
    } else if constexpr (detail::is_paged<plain_type>) {
      view_ = detail::allocate_paged<plain_type>(handle_, first, shape...);
    } else {
      if constexpr (!std::is_trivially_destructible_v<value_type>) detail::note_nested_views();
      view_ = plain_type(first, shape...);
    }
    note_size();
  }

  KOKKOS_FUNCTION void note_size() { handle_.is_large = view_.span() > INT_MAX; }

  template <std::size_t... D>
  KOKKOS_FORCEINLINE_FUNCTION reference_type
  at([[maybe_unused]] const Kokkos::Array<std::size_t, 8>& index,
     std::index_sequence<D...> /*dimensions*/) const {
    return (*this)(index[D]...);
  }

  /// Whether an access needs no redirect, and no offset of more than 32 bits.
  [[nodiscard]] KOKKOS_FORCEINLINE_FUNCTION bool has_plain_accesses() const {
    const bool is_plain = handle_.redirects == nullptr && !handle_.is_large;
    return detail::indexing() == detail::Indexing::narrow ||
           (detail::indexing() == detail::Indexing::checked && is_plain);
  }

  template <class Offset, class... I>
  [[nodiscard]] KOKKOS_FORCEINLINE_FUNCTION Offset offset_of(I... index) const {
    [[maybe_unused]] int d = 0;  // NOLINT(misc-const-correctness): that holds only for rank 0.
    Offset offset = 0;
    ((offset += static_cast<Offset>(index) * static_cast<Offset>(view_.stride(d++))), ...);
    return offset;
  }

  /// A loop in place sets the indexing mode where the optimiser sees it, and so loses these tests.
  template <class T>
  KOKKOS_FORCEINLINE_FUNCTION T* redirected(T* element, std::uint32_t offset) const {
    // Both are read first, so that g++ can take the whole test out of a plain Kokkos loop.
    const bool has_table = handle_.redirects != nullptr;
    const bool is_checked = detail::indexing() == detail::Indexing::checked;
    auto address = reinterpret_cast<std::uint64_t>(element);
#ifdef __CUDA_ARCH__
    const bool is_fused = detail::indexing() == detail::Indexing::fused;
    if (!is_fused && !(has_table && is_checked)) [[likely]]
      return element;
    detail::check_offset(handle_.redirects, handle_.expected, offset);
    if (is_fused) return view_.data() + offset;
    element = reinterpret_cast<T*>(detail::follow_redirects(handle_.redirects, address));
    __builtin_assume(__isGlobal(element));
#else
    // clang-format off
    KOKKOS_IF_ON_HOST((if (has_table && is_checked) [[unlikely]] {
      address = detail::follow_redirects_on_host(handle_.redirects, address, handle_.expected, offset,
                                                 is_on_host_side() ? handle_.allocation : nullptr);
      element = reinterpret_cast<T*>(address);  // NOLINT(performance-no-int-to-ptr)
    }))
    // clang-format on
#endif
    return element;
  }

  /// Notes that a plain pointer is handed out. Returns true if that is outside any kernel.
  KOKKOS_FORCEINLINE_FUNCTION bool hand_out() const {  // NOLINT(modernize-use-nodiscard)
    KOKKOS_IF_ON_HOST((if (is_on_host_side()) {
      detail::expose(*handle_.allocation);
      return true;
    }))
    if (handle_.redirects != nullptr) detail::note_escape(handle_.redirects, handle_.expected);
    return false;
  }

  [[nodiscard]] KOKKOS_FORCEINLINE_FUNCTION bool is_on_host_side() const {
    return handle_.state == State::owner || handle_.state == State::borrowed;
  }

  [[gnu::always_inline]] void after_copy() {
    const bool is_seen = detail::indexing() == detail::Indexing::checked && is_on_host_side();
    handle_.state = State::inert;
    if (is_seen) finish_copy();
#ifdef KOKKOS_ENABLE_CUDA
    if (handle_.is_large && handle_.allocation == nullptr) detail::note_large_plain_view();
#endif
  }
  [[gnu::noinline]] void finish_copy() {
    if (const Index shift = detail::finish_copy(handle_, use())) {
      const Index address = reinterpret_cast<Index>(view_.data()) + shift;
      view_.assign_data(reinterpret_cast<pointer_type>(address));  // NOLINT(*-no-int-to-ptr)
    }
  }

  [[nodiscard]] detail::ViewUse use() const {
    const auto begin = reinterpret_cast<Index>(view_.data());
    constexpr bool is_real =
        std::same_as<non_const_value_type, float> || std::same_as<non_const_value_type, double>;
    Index layer = 1;  // NOLINT(misc-const-correctness)
    if constexpr (rank() > 0) {
      for (unsigned d = 0; d != rank(); ++d) {
        if (view_.extent(d) > 1) layer = std::max(layer, static_cast<Index>(view_.stride(d)));
      }
    }
    return {.allocation = handle_.allocation,
            .addresses = {begin, begin + static_cast<Index>(view_.span() * sizeof(value_type))},
            .element_bytes = sizeof(value_type),
            .writable = !std::is_const_v<value_type>,
            .is_real = is_real,
            .may_hold_indices = !is_real && !detail::is_complex<non_const_value_type>,
            .layer_elements = layer};
  }

  [[nodiscard]] plain_type owning() const {
    if constexpr (!memory_traits::is_unmanaged) {
      if (handle_.allocation != nullptr) {
        const detail::KokkosOwner& owner = detail::kokkos_owner_of(*handle_.allocation);
#ifdef KOKKOS_ENABLE_IMPL_VIEW_LEGACY
        return plain_type(owner.impl_track(), view_.impl_map());
#else
        using Handle = typename plain_type::data_handle_type;
        return plain_type(Handle(owner.data_handle().tracker(), view_.data()), view_.mapping());
#endif
      }
    }
    return view_;
  }

  plain_type view_;
  detail::ViewHandle handle_;
};

/// `Kokkos::subview`. The result is a millrace View again, on the host and in a kernel.
template <millrace_view V, class... Slices>
[[nodiscard]] KOKKOS_FORCEINLINE_FUNCTION auto subview(const V& view, Slices... slices) {
  static_assert(sizeof...(Slices) == V::rank(),
                "millrace: subview takes an index, a pair or Kokkos::ALL for each dimension");
  if constexpr (sizeof...(Slices) == V::rank()) {
    using Plain = decltype(Kokkos::subview(detail::ViewAccess::plain(view), slices...));
    if constexpr (V::rank() == 0) {
      return view;
    } else {
      return detail::view_like_t<Plain>(view, slices...);
    }
  } else {
    return view;
  }
}

/// `Kokkos::Subview`: the type that `subview` returns.
template <any_view V, class... Slices>
using Subview = decltype(subview(std::declval<V>(), std::declval<Slices>()...));

}  // namespace millrace
