// Copies between the sparse tests' vectors and matrices and those of Kokkos.
#pragma once

#include <KokkosSparse_CrsMatrix.hpp>

#include "solvers/sparse/support/crs.hpp"

namespace millrace::sparse::test {

template <class Space>
using DeviceOf = Kokkos::Device<Space, typename Space::memory_space>;
using OnDevice = DeviceOf<Kokkos::DefaultExecutionSpace>;
using OnHost = DeviceOf<Kokkos::DefaultHostExecutionSpace>;

template <class T, class Where = OnDevice>
using Vector = Kokkos::View<T*, Where>;
template <class T, class Column = int, class Offset = int, class Where = OnDevice>
using Matrix = KokkosSparse::CrsMatrix<T, Column, Where, void, Offset>;

/// Copying bytes saves compiling `deep_copy`'s kernels for each type.
template <class Memory, class T>
auto bytes_at(T* data, std::size_t count) {
  return Kokkos::View<char*, Memory>(reinterpret_cast<char*>(data), count * sizeof(T));
}

template <class View, class Number>
void assign(const View& view, const std::vector<Number>& numbers) {
  std::vector<typename View::value_type> copy(numbers.begin(), numbers.end());
  Kokkos::deep_copy(bytes_at<typename View::memory_space>(view.data(), view.size()),
                    bytes_at<Kokkos::HostSpace>(copy.data(), copy.size()));
}

template <class View>
Values values_of(const View& view) {
  std::vector<typename View::value_type> copy(view.size());
  Kokkos::deep_copy(bytes_at<Kokkos::HostSpace>(copy.data(), copy.size()),
                    bytes_at<typename View::memory_space>(view.data(), view.size()));
  return Values(copy.begin(), copy.end());
}

template <class View, class Number>
View view_with(const std::string& label, const std::vector<Number>& numbers) {
  View view(Kokkos::view_alloc(Kokkos::WithoutInitializing, label), numbers.size());
  assign(view, numbers);
  return view;
}

template <class M>
M matrix_with(const Crs& a) {
  const typename M::staticcrsgraph_type graph(
      view_with<typename M::index_type>("indices", a.indices),
      view_with<typename M::row_map_type::non_const_type>("offsets", a.offsets));
  return M("a", static_cast<typename M::ordinal_type>(a.columns),
           view_with<typename M::values_type>("values", a.values), graph);
}

/// `a` has as many rows and entries as `matrix`.
template <class M>
void assign_matrix(const M& matrix, const Crs& a) {
  using Offsets = typename M::row_map_type::non_const_type;
  // NOLINTNEXTLINE(cppcoreguidelines-pro-type-const-cast): a user keeps the View that made them.
  auto* offsets = const_cast<typename Offsets::value_type*>(matrix.graph.row_map.data());
  assign(Offsets(offsets, a.offsets.size()), a.offsets);
  assign(matrix.graph.entries, a.indices);
  assign(matrix.values, a.values);
}

/// Runs `call`, and then `finish`, even if `call` throws.
template <class Call, class Finish>
void call_then(const Call& call, const Finish& finish) {
  try {
    call();
  } catch (...) {
    finish();
    throw;
  }
  finish();
}

}  // namespace millrace::sparse::test
