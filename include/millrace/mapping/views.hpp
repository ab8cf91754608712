#pragma once

/// \file
/// The mappers of Views, and of the containers that Kokkos builds on them.

#include <Kokkos_Core.hpp>
#include <millrace/core/detail/array_traits.hpp>
#include <millrace/core/detail/text.hpp>
#include <millrace/core/error.hpp>
#include <millrace/mapping/clauses.hpp>
#include <millrace/mapping/detail/mapper_traits.hpp>
#include <millrace/runtime/detail/erase_space.hpp>
#include <tuple>

namespace millrace {
namespace detail {

/// Replaces the element type `From` with `To` in a View's data type, such as `From*[3]`.
template <class Data, class From, class To>
struct WithElements {
  using type = To;
};
template <class Data, class From, class To>
  requires(!std::same_as<Data*, From>)
struct WithElements<Data*, From, To> {
  using type = typename WithElements<Data, From, To>::type*;
};
// NOLINTBEGIN(modernize-avoid-c-arrays)
template <class Data, std::size_t N, class From, class To>
struct WithElements<Data[N], From, To> {
  using type = typename WithElements<Data, From, To>::type[N];
};
// NOLINTEND(modernize-avoid-c-arrays)

/// A View object has the same bytes in every memory space, so only a new layout needs conversion.
template <class View, class Layout, class Space>
struct ViewMapper {
  using Value = typename View::value_type;
  using Element =
      std::conditional_t<runs_on_host<Space> && kokkos_view<Value>, Value, element_t<Value>>;
  static constexpr Placement placement = placement_of<typename View::memory_space>();
  using Memory = std::conditional_t<placement == Placement::host, typename Space::memory_space,
                                    typename View::memory_space>;
  static constexpr bool same_bytes = std::same_as<Layout, typename View::array_layout>;
  static_assert(same_bytes || placement == Placement::host,
                "millrace: only a host View can have another layout on the device");
  static_assert(same_bytes || kind_of<Value> != TypeDescriptor::Kind::twinned,
                "millrace: a View of objects that have twins keeps its layout");

  using device_type = std::conditional_t<
      placement == Placement::device ||
          (same_bytes && std::same_as<Memory, typename View::memory_space> &&
           std::same_as<Element, Value>),
      View,
      Kokkos::View<typename WithElements<typename View::data_type, Value, Element>::type, Layout,
                   Memory, typename View::memory_traits>>;

  static constexpr Kokkos::Iterate fastest_index =
      std::same_as<Layout, Kokkos::LayoutLeft> ? Kokkos::Iterate::Left : Kokkos::Iterate::Right;
  static constexpr Kokkos::Iterate order = same_bytes ? Kokkos::Iterate::Default : fastest_index;

  static auto describe(View& view) { return std::tuple{tofrom(elements(view, order))}; }

  static device_type attach(const View& view, const Placed& array) {
    constexpr int rank = View::rank();
    if (view.data() == nullptr && view.size() > 0) return {};
    // NOLINTNEXTLINE(misc-const-correctness): it could be const only for rank 0.
    std::array<std::size_t, max_rank> strides{};
    Layout layout;
    if constexpr (rank > 0) {
      for (int d = 0; d < rank; ++d) {
        strides[d] = kind_of<Value> == TypeDescriptor::Kind::twinned
                         ? view.stride(d)
                         : array.strides[d] / sizeof(Value);
        layout.dimension[d] = view.extent(d);
        if constexpr (std::same_as<Layout, Kokkos::LayoutStride>) layout.stride[d] = strides[d];
      }
    }
    if constexpr (rank > 1 && !std::same_as<Layout, Kokkos::LayoutStride>) {
      // The View has padding if it is part of a larger array on the device.
      const int fastest = std::same_as<Layout, Kokkos::LayoutLeft> ? 0 : rank - 1;
      const int next = fastest == 0 ? 1 : rank - 2;
      if (strides[next] > view.extent(fastest)) layout.stride = strides[next];
    }
    const device_type result(static_cast<typename device_type::pointer_type>(array.data), layout);
    if constexpr (rank > 0) {
      for (int d = 0; d < rank && view.size() > 0; ++d) {
        if (view.extent(d) == 1 || result.stride(d) == strides[d]) continue;
        throw OverlapError(detail::named("View", view.label()) +
                           " is on the device in another layout; map it with the same mapper "
                           "everywhere, or as a LayoutStride");
      }
    }
    return result;
  }
};

/// The same container template with the data type `Data`, and the layout and space of `View`.
template <class Container, class Data, class View>
struct WithView;
template <template <class, class...> class Container, class Old, class... Properties, class Data,
          class View>
struct WithView<Container<Old, Properties...>, Data, View> {
  using type = Container<Data, typename View::array_layout, typename View::memory_space,
                         typename View::memory_traits>;
};

/// An OffsetView or a DynRankView keeps its kind, and wraps the device form of its View.
template <class Container, class Layout, class Space>
struct ContainerMapper {
  using Inner = ViewMapper<plain_view_t<Container>, Layout, Space>;
  using View = typename Inner::device_type;
  using Data = std::conditional_t<offset_view<Container>, typename View::data_type,
                                  typename View::value_type>;
  using device_type = std::conditional_t<std::same_as<View, plain_view_t<Container>>, Container,
                                         typename WithView<Container, Data, View>::type>;
  static constexpr bool same_bytes = Inner::same_bytes;

  static auto describe(Container& host) {
    if constexpr (offset_view<Container>) {
      return std::tuple{tofrom(elements(host, Inner::order))};
    } else {
      return std::tuple{tofrom(elements(host.ConstDownCast(), Inner::order))};
    }
  }

  static device_type attach(const Container& host, const Placed& array) {
    const View view = Inner::attach(plain_view(host), array);
    if constexpr (offset_view<Container>) {
      return device_type(view, host.begins());
    } else {
      if (host.data() == nullptr && host.rank() == 0) return {};
      return device_type(typename device_type::view_type(view), std::size_t{host.rank()});
    }
  }
};

/// A DualView is mapped like its host View, and the library maintains its modification flags.
template <dual_view Dual, class Layout, class Space>
struct ContainerMapper<Dual, Layout, Space> {
  using Inner = ViewMapper<plain_view_t<Dual>, Layout, Space>;
  using device_type = typename Inner::device_type;

  static auto describe(Dual& host) { return std::tuple{tofrom(elements(host, Inner::order))}; }
  static device_type attach(const Dual& host, const Placed& array) {
    return Inner::attach(host.view_host(), array);
  }
};

template <class Array, class Layout, class Space,
          class Chosen = std::conditional_t<std::is_void_v<Layout>,
                                            typename plain_view_t<Array>::array_layout, Layout>>
using MapperOfViews = std::conditional_t<kokkos_view<Array>, ViewMapper<Array, Chosen, Space>,
                                         ContainerMapper<Array, Chosen, Space>>;

}  // namespace detail

/// On the device, a View becomes a View of the default execution space, with the same layout and no
/// gaps. A View that is already in device memory stays as it is.
template <view_like View>
struct mapper<View> : detail::MapperOfViews<View, void, Kokkos::DefaultExecutionSpace> {};

/// A named mapper for Views. It selects the `Layout` on the device (`void` keeps the host's), and
/// the execution space whose kernels use the View.
template <class Layout, execution_space Space = Kokkos::DefaultExecutionSpace>
  requires(std::is_void_v<Layout> || std::same_as<Layout, Kokkos::LayoutLeft> ||
           std::same_as<Layout, Kokkos::LayoutRight>)
struct ViewAs {
  template <view_like View>
  using mapper_for = detail::MapperOfViews<View, Layout, Space>;
};

}  // namespace millrace
