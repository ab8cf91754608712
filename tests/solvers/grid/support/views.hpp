// Copies between Views and the grid tests' vectors, whose last index is the fastest.
#pragma once

#include <Kokkos_Core.hpp>

#include "solvers/grid/support/plain_loop.hpp"

namespace millrace::test::solvers {

template <class T, int Rank, class Layout = Kokkos::LayoutRight,
          class Memory = Kokkos::DefaultExecutionSpace::memory_space>
using ViewOf =
    Kokkos::View<std::tuple_element_t<Rank - 1, std::tuple<T*, T**, T***>>, Layout, Memory>;

/// `origin` is a label or a pointer.
template <class View, class Origin>
View shaped(const Origin& origin, const Triple& extents) {
  if constexpr (View::rank() == 1) {
    return View(origin, extents[0]);
  } else if constexpr (View::rank() == 2) {
    return View(origin, extents[0], extents[1]);
  } else {
    return View(origin, extents[0], extents[1], extents[2]);
  }
}

template <class View, class Visit>
void for_elements(const View& view, const Visit& visit) {
  std::array<std::size_t, 3> extents{1, 1, 1};
  std::array<std::size_t, 3> strides{};
  for (std::size_t d = 0; d < View::rank(); ++d) {
    extents.at(d) = view.extent(d);
    strides.at(d) = view.stride(d);
  }
  const auto [ni, nj, nk] = extents;
  const auto [si, sj, sk] = strides;
  auto* const data = view.data();
  for (std::size_t i = 0; i < ni; ++i) {
    for (std::size_t j = 0; j < nj; ++j) {
      for (std::size_t k = 0; k < nk; ++k) visit(data[(i * si) + (j * sj) + (k * sk)]);
    }
  }
}

/// The bytes that `view` spans. Copying bytes saves compiling `deep_copy`'s kernels for each type.
template <class View>
auto bytes_of(const View& view) {
  using Bytes = Kokkos::View<char*, typename View::memory_space>;
  // NOLINTNEXTLINE(cppcoreguidelines-pro-type-const-cast)
  return Bytes(const_cast<char*>(reinterpret_cast<const char*>(view.data())),
               view.span() * sizeof(typename View::value_type));
}

template <class View>
auto host_copy_of(const View& view) {
  using OnHost = Kokkos::View<typename View::non_const_data_type, typename View::array_layout,
                              Kokkos::HostSpace>;
  OnHost copy(Kokkos::view_alloc(Kokkos::WithoutInitializing, "copy"), view.layout());
  Kokkos::deep_copy(bytes_of(copy), bytes_of(view));
  return copy;
}

template <class View>
void assign(const View& view, const std::vector<double>& values) {
  const auto copy = host_copy_of(view);
  const double* next = values.data();
  for_elements(copy,
               [&](auto& element) { element = static_cast<typename View::value_type>(*next++); });
  Kokkos::deep_copy(bytes_of(view), bytes_of(copy));
}

template <class View>
View view_with(const std::string& label, const Triple& extents, const std::vector<double>& values) {
  auto view = shaped<View>(Kokkos::view_alloc(Kokkos::WithoutInitializing, label), extents);
  assign(view, values);
  return view;
}

template <class View>
std::vector<double> values_of(const View& view) {
  std::vector<double> values(view.size());
  double* next = values.data();
  for_elements(host_copy_of(view), [&](auto element) { *next++ = element; });
  return values;
}

}  // namespace millrace::test::solvers
