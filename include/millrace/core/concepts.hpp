#pragma once

/// \file
/// Concepts for execution spaces and for the kinds of array that millrace accepts.

#include <Kokkos_Core.hpp>
#include <concepts>
#include <ranges>
#include <type_traits>

namespace millrace {

/// A Kokkos execution space.
template <class T>
concept execution_space = Kokkos::is_execution_space<T>::value;

/// A `Kokkos::View` of any rank and layout.
template <class T>
concept kokkos_view = Kokkos::is_view<std::remove_cvref_t<T>>::value;

namespace detail {

/// views/view.hpp has the specialisation.
template <class T>
inline constexpr bool is_millrace_view = false;

}  // namespace detail

/// A `millrace::View` of any rank and layout.
template <class T>
concept millrace_view = detail::is_millrace_view<std::remove_cvref_t<T>>;

/// Either kind of View.
template <class T>
concept any_view = kokkos_view<T> || millrace_view<T>;

// The next three concepts test for members, so that millrace need not include the containers'
// headers.

/// A `Kokkos::Experimental::OffsetView`.
template <class T>
concept offset_view = requires(const std::remove_cvref_t<T>& view) {
  view.begins();
  requires kokkos_view<decltype(view.view())>;
};

/// A `Kokkos::DualView`.
template <class T>
concept dual_view = requires(const std::remove_cvref_t<T>& view) {
  view.need_sync_host();
  requires kokkos_view<decltype(view.view_host())>;
};

/// A `Kokkos::DynRankView`.
template <class T>
concept dyn_rank_view = requires(const std::remove_cvref_t<T>& view) {
  view.rank();
  requires kokkos_view<decltype(view.ConstDownCast())>;
};

/// A View, or one of the containers that Kokkos builds on Views. Copies share their elements.
template <class T>
concept view_like = kokkos_view<T> || offset_view<T> || dual_view<T> || dyn_rank_view<T>;

/// An mdspan, from any implementation, with a strided layout and plain C++ references to elements.
template <class T>
concept strided_mdspan = !view_like<T> && requires(const std::remove_cvref_t<T>& span) {
  requires std::remove_cvref_t<T>::is_always_strided();
  static_cast<typename std::remove_cvref_t<T>::element_type*>(span.data_handle());
  requires std::is_lvalue_reference_v<typename std::remove_cvref_t<T>::reference>;
};

/// A `std::vector`, `std::span`, `std::array`, C array or the like.
template <class T>
concept contiguous_range = !view_like<T> && !strided_mdspan<T> &&
                           std::ranges::contiguous_range<T> && std::ranges::sized_range<T>;

/// Anything whose elements lie at regular strides in memory.
template <class T>
concept strided_data = view_like<T> || strided_mdspan<T> || contiguous_range<T>;

/// A type that can be copied between host and device byte by byte.
template <class T>
concept bitwise_copyable =
    std::is_trivially_copy_constructible_v<T> && std::is_trivially_destructible_v<T>;

}  // namespace millrace
