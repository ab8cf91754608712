#pragma once

/// \file
/// `deep_copy`. It takes Kokkos's arguments, in which each View may be a millrace View or a plain
/// one.

#include <millrace/views/budget.hpp>
#include <millrace/views/loan.hpp>

namespace millrace {
namespace detail {

/// An argument of a Kokkos function. A millrace View becomes a Kokkos View, which is lent
/// meanwhile.
template <class T>
struct PlainArgument {
  explicit PlainArgument(T& argument) : value(argument) {}
  T& value;
};
template <millrace_view V>
struct PlainArgument<V> {
  explicit PlainArgument(const V& view)
      : loan(begin_loan(ViewAccess::use(view))),
        // Only a tool needs the label, which costs an allocation the first time.
        value(Kokkos::Tools::profileLibraryLoaded() ? ViewAccess::owning(view)
                                                    : ViewAccess::plain(view)) {}
  std::shared_ptr<const void> loan;
  typename V::plain_type value;
};

/// Whether a call is for one of Kokkos's containers, such as a DualView. Their headers may come
/// after this one, so only an unqualified call finds their overloads.
template <class... Arguments>
inline constexpr bool is_for_container =
    !(... || any_view<Arguments>) || (... || (offset_view<Arguments> || dyn_rank_view<Arguments>));

/// \throws ArgumentError if the extents differ.
template <any_view To, any_view From>
void check_extents(const To& to, const From& from) {
  for (int d = 0; d != int{To::rank()}; ++d) {
    if (to.extent(d) == from.extent(d)) continue;
    throw ArgumentError("deep_copy to " + named("View", to.label()) + " from " +
                        named("View", from.label()) + ": their extents in dimension " +
                        std::to_string(d) + " are " + std::to_string(to.extent(d)) + " and " +
                        std::to_string(from.extent(d)));
  }
}

/// Whether a copy with a millrace View can be compiled. If not, it explains why in a compile error.
template <class To, class From>
constexpr bool can_copy() {
  if constexpr (!any_view<To>) {
    static_assert(From::rank() == 0, "millrace: deep_copy to a variable needs a View of rank 0");
    return From::rank() == 0;
  } else if constexpr (std::is_const_v<typename To::value_type>) {
    static_assert(!any_view<To>, "millrace: deep_copy cannot write to a View of const elements");
    return false;
  } else if constexpr (any_view<From>) {
    static_assert(To::rank() == From::rank(),
                  "millrace: deep_copy needs two Views of the same rank");
    return To::rank() == From::rank();
  } else {
    return true;
  }
}

template <class To, class From, class... Space>
void copy_views(To& to, const From& from, const Space&... space) {
  wait_for_started_chains();
  if constexpr (is_for_container<To, From>) {
    using Kokkos::deep_copy;
    deep_copy(space..., to, from);
  } else if constexpr (!millrace_view<To> && !millrace_view<From>) {
    Kokkos::deep_copy(space..., to, from);
  } else if constexpr (can_copy<To, From>()) {
    if constexpr (any_view<To> && any_view<From>) check_extents(to, from);
    Kokkos::deep_copy(space..., PlainArgument<To>(to).value, PlainArgument<const From>(from).value);
  }
}

}  // namespace detail

/// `Kokkos::deep_copy`, between two Views, or between a View and a scalar.
/// \throws ArgumentError if the extents differ.
template <class To, class From>
void deep_copy(To&& to, const From& from) {  // NOLINT(cppcoreguidelines-missing-std-forward)
  detail::copy_views(to, from);
}
template <execution_space Space, class To, class From>
void deep_copy(const Space& space, To&& to, const From& from) {  // NOLINT(*-missing-std-forward)
  detail::copy_views(to, from, space);
}

}  // namespace millrace
