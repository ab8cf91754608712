#pragma once

/// \file
/// The functions that make mirrors. They take Kokkos's arguments, with either kind of View.
///
/// A mirror is a plain Kokkos View, unless it mirrors a millrace View on the device: it is then a
/// millrace View too. On a CPU, the default execution space names the device, and `HostSpace` the
/// host.

#include <millrace/views/copy.hpp>

namespace millrace {
namespace detail {

/// Whether an argument asks for a mirror on the device.
template <class T>
constexpr bool names_device() {
  using Space = Kokkos::DefaultExecutionSpace;
  if constexpr (requires { typename T::memory_space; } && !any_view<T>) {
    return std::same_as<typename T::memory_space, Space::memory_space> &&
           (!std::same_as<Space::memory_space, Kokkos::HostSpace> || std::same_as<T, Space> ||
            std::same_as<T, Space::device_type>);
  } else {
    return false;
  }
}

template <class T>
using plain_argument_t = decltype(PlainArgument<const T>::value);

enum class MirrorKind : std::uint8_t { separate, shared, copied };

/// The mirror of `source` for which Kokkos, given `Arguments`, would return a `Plain`. `properties`
/// are those of a new array, if one is needed.
template <MirrorKind Kind, class Plain, class... Arguments, class Properties, millrace_view V>
auto mirror_of(const V& source, const Properties& properties) {
  constexpr bool on_device = (... || names_device<Arguments>());
  using Memory = typename Plain::memory_space;
  constexpr bool may_share = Kind != MirrorKind::separate &&
                             std::same_as<Memory, typename V::memory_space> &&
                             std::same_as<typename Plain::value_type, typename V::value_type>;
  if constexpr (may_share && Kind == MirrorKind::copied && !Properties::has_execution_space) {
    millrace::fence("millrace::create_mirror_view_and_copy");
  }
  if constexpr (may_share && on_device) {
    return source;
  } else {
    if constexpr (may_share) {
      if (!simulates_device(ViewAccess::use(source).allocation)) return Plain(source.view());
    }
    using New = Kokkos::View<typename V::non_const_data_type, typename V::array_layout, Memory>;
    const std::conditional_t<on_device, view_like_t<New>, New> mirror(properties, source.layout());
    if constexpr (Kind == MirrorKind::copied && Properties::has_execution_space) {
      copy_views(mirror, source, property<typename Properties::execution_space>(properties));
    } else if constexpr (Kind == MirrorKind::copied) {
      copy_views(mirror, source);
    }
    return std::conditional_t<on_device, view_like_t<Plain>, Plain>(mirror);
  }
}

/// The options for allocating that the first argument of a call gives.
template <class First, class... Rest>
auto options_in([[maybe_unused]] const First& first, const Rest&... /*rest*/) {
  if constexpr (allocation_options<First>) {
    return first;
  } else {
    return Kokkos::view_alloc();
  }
}

/// `mirror_of` for a call whose last argument is the View.
template <MirrorKind Kind, class Plain, class... Arguments>
auto mirror_of_last(const Arguments&... arguments) {
  const auto& source = std::get<sizeof...(Arguments) - 1>(std::tie(arguments...));
  return mirror_of<Kind, Plain, Arguments...>(
      source, with_label(source.label() + "_mirror", options_in(arguments...)));
}

}  // namespace detail

/// `Kokkos::create_mirror`.
template <class... Arguments>
[[nodiscard]] auto create_mirror(const Arguments&... arguments) {
  if constexpr ((... || millrace_view<Arguments>)) {
    using Plain =
        decltype(Kokkos::create_mirror(std::declval<detail::plain_argument_t<Arguments>>()...));
    return detail::mirror_of_last<detail::MirrorKind::separate, Plain>(arguments...);
  } else {
    using Kokkos::create_mirror;
    return create_mirror(arguments...);
  }
}

/// `Kokkos::create_mirror_view`. On a CPU, a host mirror is `view.view()`. But with a device budget
/// or MILLRACE_STAGING=always it is a separate array, as on a GPU.
template <class... Arguments>
[[nodiscard]] auto create_mirror_view(const Arguments&... arguments) {
  if constexpr ((... || millrace_view<Arguments>)) {
    using Plain = decltype(Kokkos::create_mirror_view(
        std::declval<detail::plain_argument_t<Arguments>>()...));
    return detail::mirror_of_last<detail::MirrorKind::shared, Plain>(arguments...);
  } else {
    using Kokkos::create_mirror_view;
    return create_mirror_view(arguments...);
  }
}

/// `Kokkos::create_mirror_view_and_copy`, whose first argument is a space or a
/// `Kokkos::view_alloc`.
template <class Where, class V, class... Name>
[[nodiscard]] auto create_mirror_view_and_copy(const Where& where, const V& view,
                                               const Name&... name) {
  detail::wait_for_started_chains();
  if constexpr (millrace_view<V>) {
    using Plain =
        decltype(Kokkos::create_mirror_view_and_copy(where, detail::ViewAccess::plain(view)));
    std::string label{name...};  // NOLINT(misc-const-correctness)
    if constexpr (detail::allocation_properties<Where>) {
      if constexpr (Where::has_label) label = detail::property<std::string>(where);
    }
    return detail::mirror_of<detail::MirrorKind::copied, Plain, Where>(
        view,
        detail::with_label<false>(label.empty() ? view.label() : label, detail::options_in(where)));
  } else if constexpr (detail::is_for_container<V>) {
    using Kokkos::create_mirror_view_and_copy;
    return create_mirror_view_and_copy(where, view, name...);
  } else {
    return Kokkos::create_mirror_view_and_copy(where, view, name...);
  }
}
/// The same for the host.
template <any_view V>
[[nodiscard]] auto create_mirror_view_and_copy(const V& view) {
  return millrace::create_mirror_view_and_copy(typename V::host_mirror_type::memory_space(), view);
}

}  // namespace millrace
