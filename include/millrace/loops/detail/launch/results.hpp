#pragma once

/// \file
/// Treats all kinds of result of a reduction or a scan alike: variables, arrays, pointers, Views
/// and Kokkos reducers.

#include <millrace/core/detail/array_traits.hpp>
#include <millrace/loops/detail/window/argument_checks.hpp>

namespace millrace {
namespace detail {

template <class T>
concept kokkos_reducer = Kokkos::is_reducer<std::remove_cvref_t<T>>::value;

/// A result that refers to the value's memory, so that a copy of it can be written through.
template <class T>
concept result_handle =
    kokkos_reducer<T> || any_view<T> || std::is_pointer_v<std::remove_cvref_t<T>>;

}  // namespace detail

/// Where a reduction puts a value: a variable, an array, a pointer, a View or a reducer.
template <class T>
concept reduction_result =
    detail::result_handle<T> ||
    (std::is_lvalue_reference_v<T> && !std::is_const_v<std::remove_reference_t<T>> &&
     !detail::is_window<std::remove_cvref_t<T>>);

namespace detail {

/// A millrace View as a Kokkos View, and any other result as it is.
template <class Result>
decltype(auto) plain_result(Result& result) {
  if constexpr (millrace_view<Result>) {
    return result.view();
  } else {
    return result;
  }
}

/// The type in which a loop stores a result: a `result_handle` by value, and anything else by
/// reference.
template <class Result>
using stored_result =
    std::conditional_t<result_handle<Result>,
                       std::remove_cvref_t<decltype(plain_result(std::declval<Result&>()))>,
                       Result>;

/// A View of the memory that `result` refers to. `count` is used only for a pointer.
template <class Result>
auto destination_of(Result& result, [[maybe_unused]] std::size_t count) {
  if constexpr (kokkos_reducer<Result>) {
    return result.view();
  } else if constexpr (kokkos_view<Result>) {
    return result;
  } else if constexpr (std::is_pointer_v<std::decay_t<Result>>) {
    return Kokkos::View<std::decay_t<Result>, Kokkos::HostSpace>(
        &result[0], std::is_array_v<Result> ? std::extent_v<Result> : count);
  } else {
    return Kokkos::View<Result, Kokkos::HostSpace>(&result);
  }
}

template <class Result, class View = decltype(destination_of(std::declval<Result&>(), 0)),
          class T = typename View::non_const_value_type>
/// The type of the value that goes into a `Result`: `T` for a scalar and `T[]` for an array.
using value_of = std::conditional_t<View::rank == 0, T, T[]>;  // NOLINT(*-avoid-c-arrays)

/// The address, extents and strides of `view`.
template <class View>
StridedArray array_of(const View& view) {
  return strided_storage<View::rank>(view.data(), view).array;
}

/// Enqueues a copy of `count` elements from `value`, in the memory of `space`, to `destination`.
template <class Space, class View, class Element>
void copy_result(const Space& space, const View& destination, Element* value, std::size_t count) {
  using Unmanaged = Kokkos::MemoryTraits<Kokkos::Unmanaged>;
  using Data = std::conditional_t<View::rank == 0, Element, Element*>;
  using To = Kokkos::View<Data, Kokkos::LayoutRight, typename View::memory_space, Unmanaged>;
  using From = Kokkos::View<Data, Kokkos::LayoutRight, typename Space::memory_space, Unmanaged>;
  if constexpr (View::rank == 0) {
    Kokkos::deep_copy(space, To(destination.data()), From(value));
  } else {
    Kokkos::deep_copy(space, To(destination.data(), count), From(value, count));
  }
}

}  // namespace detail
}  // namespace millrace
