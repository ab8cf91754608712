#pragma once

/// \file
/// The types of matrices and vectors that the sparse solvers accept.

#include <KokkosSparse_CrsMatrix.hpp>
#include <millrace/core/concepts.hpp>

namespace millrace::sparse {

template <class T>
concept scalar = std::same_as<T, float> || std::same_as<T, double>;

/// A `KokkosSparse::CrsMatrix` of floats or doubles, with offsets and indices of 32 or 64 bits.
template <class M>
concept crs_matrix =
    KokkosSparse::is_crs_matrix<M>::value && scalar<typename M::non_const_value_type> &&
    sizeof(typename M::size_type) >= 4 && sizeof(typename M::ordinal_type) >= 4;

/// A Kokkos View or a millrace View of rank 1 whose elements are `T`, const or not.
template <class V, class T>
concept vector_of =
    any_view<V> && V::rank() == 1 && std::same_as<typename V::non_const_value_type, T>;

template <class V, class T>
concept writable_vector_of = vector_of<V, T> && std::same_as<typename V::value_type, T>;

}  // namespace millrace::sparse
