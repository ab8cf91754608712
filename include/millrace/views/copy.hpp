#pragma once

/// \file
/// `deep_copy` and the functions that make mirrors. They take Kokkos's arguments, in which each
/// View may be a millrace View or a plain one.

#include <millrace/views/budget.hpp>
#include <millrace/views/loan.hpp>
#include <tuple>

namespace millrace {
namespace detail {

/// An argument of a Kokkos function. A millrace View becomes a Kokkos View, which is lent
/// meanwhile.
template <class T>
struct PlainArgument {
  explicit PlainArgument(const T& argument) : value(argument) {}
  const T& value;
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

/// An argument of a Kokkos function that makes a mirror, and so reads the label but no element.
template <class T>
decltype(auto) labelled(const T& argument) {
  if constexpr (millrace_view<T>) {
    return ViewAccess::owning(argument);
  } else {
    return argument;
  }
}

/// \throws ArgumentError if a millrace View is copied from or to a View with other extents.
template <class To, class From>
void check_extents([[maybe_unused]] const To& to, [[maybe_unused]] const From& from) {
  if constexpr (any_view<To> && any_view<From> && (millrace_view<To> || millrace_view<From>)) {
    static_assert(To::rank() == From::rank(),
                  "millrace: deep_copy needs two Views of the same rank");
    for (int d = 0; d != int{To::rank()}; ++d) {
      if (to.extent(d) == from.extent(d)) continue;
      throw ArgumentError("deep_copy to " + named("View", to.label()) + " from " +
                          named("View", from.label()) + ": their extents in dimension " +
                          std::to_string(d) + " are " + std::to_string(to.extent(d)) + " and " +
                          std::to_string(from.extent(d)));
    }
  }
}

template <class To, class From, class... Space>
void copy_views(To& to, const From& from, const Space&... space) {
  check_extents(to, from);
  if constexpr (millrace_view<To>) {
    static_assert(!std::is_const_v<typename To::value_type>,
                  "millrace: deep_copy cannot write to a View of const elements");
    if constexpr (!std::is_const_v<typename To::value_type>) {
      Kokkos::deep_copy(space..., PlainArgument<std::remove_const_t<To>>(to).value,
                        PlainArgument<From>(from).value);
    }
  } else {
    Kokkos::deep_copy(space..., to, PlainArgument<From>(from).value);
  }
}

}  // namespace detail

/// `Kokkos::deep_copy`, between two Views, or between a View and a scalar.
/// \throws ArgumentError if the extents differ.
template <class To, class From>
void deep_copy(To&& to, const From& from) {  // NOLINT(cppcoreguidelines-missing-std-forward)
  detail::wait_for_started_chains();
  detail::copy_views(to, from);
}
template <execution_space Space, class To, class From>
void deep_copy(const Space& space, To&& to, const From& from) {  // NOLINT(*-missing-std-forward)
  detail::wait_for_started_chains();
  detail::copy_views(to, from, space);
}

/// `Kokkos::create_mirror`. The result is a plain Kokkos View.
template <class... Arguments>
[[nodiscard]] auto create_mirror(const Arguments&... arguments) {
  return Kokkos::create_mirror(detail::labelled(arguments)...);
}

/// `Kokkos::create_mirror_view`. The result is a plain Kokkos View. If it is in the View's own
/// memory space, it is `view.view()`. Only a CPU that has a device budget, or
/// MILLRACE_STAGING=always, makes a separate array then, as a GPU would.
template <class... Arguments>
[[nodiscard]] auto create_mirror_view(const Arguments&... arguments) {
  auto mirror = Kokkos::create_mirror_view(detail::labelled(arguments)...);
  const auto& source = std::get<sizeof...(Arguments) - 1>(std::tie(arguments...));
  if constexpr (millrace_view<decltype(source)>) {
    detail::ViewAllocation* const allocation = detail::ViewAccess::use(source).allocation;
    if (allocation == nullptr || mirror.data() != detail::ViewAccess::plain(source).data())
      return mirror;
    if constexpr (std::same_as<typename decltype(mirror)::memory_space, Kokkos::HostSpace>) {
      if (detail::simulates_device(*allocation))
        return decltype(mirror)(millrace::create_mirror(arguments...));
    }
    detail::expose(*allocation);
  }
  return mirror;
}

/// `Kokkos::create_mirror_view_and_copy`, whose first argument is a space or a
/// `Kokkos::view_alloc`.
template <class Where, any_view V, class... Name>
[[nodiscard]] auto create_mirror_view_and_copy(const Where& where, const V& view,
                                               const Name&... name) {
  detail::wait_for_started_chains();
  const auto lent = lend(view);
  auto mirror = Kokkos::create_mirror_view_and_copy(where, lent.view(), name...);
  if constexpr (millrace_view<V>) {
    detail::ViewAllocation* const allocation = detail::ViewAccess::use(view).allocation;
    if (allocation == nullptr || mirror.data() != lent.data()) return mirror;
    if constexpr (std::same_as<typename decltype(mirror)::memory_space, Kokkos::HostSpace>) {
      if (detail::simulates_device(*allocation)) {
        const auto separate = Kokkos::create_mirror(Kokkos::WithoutInitializing, lent.view());
        Kokkos::deep_copy(separate, lent.view());
        return decltype(mirror)(separate);
      }
    }
    detail::expose(*allocation);
  }
  return mirror;
}

}  // namespace millrace
