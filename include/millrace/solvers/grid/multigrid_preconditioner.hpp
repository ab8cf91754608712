#pragma once

/// \file
/// One symmetric multigrid cycle, as a preconditioner.

#include <millrace/solvers/grid/detail/preconditioner_impl.hpp>
#include <millrace/solvers/grid/multigrid.hpp>

namespace millrace {

/// A Kokkos View or a millrace View of floats or doubles that holds a value for each unknown of a
/// grid. It has the extents of the field, or those of its unknowns. Or it has rank 1, and lists the
/// unknowns in the order in which the field stores them.
template <class T>
concept grid_vector =
    any_view<T> && grid_value<typename T::non_const_value_type> && T::rank() >= 1 && T::rank() <= 3;

/// Approximates the inverse of a problem's operator by one symmetric cycle from zero. It runs on
/// its executor's space. Like a View, it must be destroyed before `Kokkos::finalize`.
class MultigridPreconditioner {
 public:
  /// Sets up the levels. Of `field` it takes only the extents and the layout, and it ignores f.
  /// \throws ArgumentError if the problem does not suit the field, a coefficient is not finite, or
  /// the cycle is not symmetric.
  /// \throws MemoryLimitError if the levels exceed the executor's limit.
  template <grid_field Field, class F, class C, class A>
  MultigridPreconditioner(const Executor& exec, const Field& field,
                          const Multigrid<Elliptic<F, C, A>>& method,
                          const GridOptions& options = {})
      : impl_(exec.context(), detail::ArrayTraits<Field>::describe(field),
              detail::grid::is_left<Field>, detail::grid::erase(method.problem), method.options,
              options) {
    detail::grid::require_term_of<typename Field::value_type, Field::rank(), C>();
    detail::grid::require_term_of<typename Field::value_type, Field::rank(), A>();
  }

  /// Computes `out = alpha M in + beta out` on the unknowns, and returns when that is done. If the
  /// problem is singular, M ignores the mean of `in`, and its result has the mean 0. Calls from
  /// several threads take turns.
  /// \throws ArgumentError if the extents do not suit the grid.
  template <grid_vector In, grid_vector Out>
    requires(!std::is_const_v<typename Out::value_type>)
  void operator()(const In& in, const Out& out, double alpha = 1, double beta = 0) const {
    impl_.apply(detail::ArrayTraits<In>::describe(in), detail::ArrayTraits<Out>::describe(out),
                alpha, beta);
  }

  /// Adopts the current values of the arrays for a and c. Until then, the cycle suits their old
  /// ones.
  void update() { impl_.update(); }

 private:
  detail::grid::PreconditionerImpl impl_;
};

}  // namespace millrace
