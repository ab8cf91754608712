#pragma once

/// \file
/// Point updates, and the order in which a sweep applies them.

#include <millrace/solvers/grid/options.hpp>
#include <millrace/solvers/grid/point.hpp>

namespace millrace {

namespace detail::grid {

template <class Call>
struct ParameterOf;
template <class Result, class Class, class Parameter, bool Noexcept>
struct ParameterOf<Result (Class::*)(Parameter) const noexcept(Noexcept)> {
  using type = std::remove_cvref_t<Parameter>;
};

template <class Update>
using PointOf = typename ParameterOf<decltype(&Update::operator())>::type;

template <class T>
inline constexpr bool is_point = false;
template <class T, int Rank, int Radius, Shape Form>
inline constexpr bool is_point<Point<T, Rank, Radius, Form>> = true;

}  // namespace detail::grid

/// A `KOKKOS_LAMBDA`, or a functor with one `operator()`, from a `Point` to the cell's new value.
template <class T>
concept point_update =
    std::is_copy_constructible_v<T> && detail::grid::is_point<detail::grid::PointOf<T>> &&
    std::is_invocable_r_v<double, const T&, const detail::grid::PointOf<T>&>;

/// An update together with the order in which a sweep applies it.
template <point_update Update, Ordering How>
struct Ordered {
  Update update;
};

template <point_update Update>
[[nodiscard]] Ordered<Update, Ordering::red_black> red_black(const Update& update) {
  return {update};
}

template <point_update Update>
[[nodiscard]] Ordered<Update, Ordering::natural> natural_order(const Update& update) {
  return {update};
}

}  // namespace millrace
