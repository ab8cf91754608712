// Instantiates the built-in relaxation methods that the grid tests use.
#include <millrace/solvers.hpp>

#include "solvers/grid/support/elliptic_system.hpp"
#include "solvers/grid/support/erased_solver.hpp"

namespace millrace::test::solvers {
namespace {

template <Ordering How, class Problem>
auto method_for(const Problem& problem, std::optional<double> omega) {
  if constexpr (How == Ordering::simultaneous) {
    return jacobi(problem, omega);
  } else {
    return omega == 1.0 ? gauss_seidel<How>(problem) : sor<How>(problem, omega);
  }
}

template <class View, bool Varies>
auto problem_of(const System& system) {
  const auto f = view_with<View>("f", system.extents, system.f);
  const auto [h0, h1, h2] = system.spacing;
  if constexpr (Varies) {
    return helmholtz(f, view_with<View>("c", system.extents, system.c),
                     view_with<View>("a", system.extents, system.a))
        .spaced(h0, h1, h2);
  } else {
    return (system.c[0] == 0 ? poisson(f, system.a[0]) : helmholtz(f, system.c[0], system.a[0]))
        .spaced(h0, h1, h2);
  }
}

template <class T, int Rank, Ordering How, bool Varies, class Layout = Kokkos::LayoutRight,
          class On = Kokkos::DefaultExecutionSpace>
struct Compiled {
  using View = ViewOf<T, Rank, Layout, typename On::memory_space>;

  template <class Array>
  static void use_with(const System& system, std::vector<double>& u, std::optional<double> omega,
                       const SolverCallback& use) {
    const auto field = view_with<Array>("u", system.extents, u);
    reading_back(field, u, [&] {
      use_solver<On>(system.placement, field,
                     method_for<How>(problem_of<Array, Varies>(system), omega), system.grid, use);
    });
  }

  static void with_solver(const System& system, std::vector<double>& u, std::optional<double> omega,
                          const SolverCallback& use) {
    if (system.placement.is_staged)
      return use_with<ViewOf<T, Rank, Layout, Kokkos::HostSpace>>(system, u, omega, use);
    use_with<View>(system, u, omega, use);
  }

  static double omega(const System& system) {
    return omega_of(method_for<How>(problem_of<View, Varies>(system), {}),
                    view_with<View>("u", system.extents, system.start), system.grid);
  }
};

template <class Visit>
auto with_method(Method method, const Visit& visit) {
  switch (method) {
    case Method::jacobi_2d:
      return visit(Compiled<double, 2, Ordering::simultaneous, false, Kokkos::LayoutLeft>{});
    case Method::red_black_2d:
      return visit(Compiled<double, 2, Ordering::red_black, false>{});
    case Method::natural_variable_2d:
      return visit(Compiled<double, 2, Ordering::natural, true, Kokkos::LayoutRight,
                            Kokkos::DefaultHostExecutionSpace>{});
    case Method::red_black_variable_3d:
      return visit(Compiled<double, 3, Ordering::red_black, true, Kokkos::LayoutLeft>{});
    default:
      return visit(Compiled<float, 3, Ordering::simultaneous, false>{});
  }
}

}  // namespace

void with_solver(const System& system, std::vector<double>& u, std::optional<double> omega,
                 const SolverCallback& use) {
  with_method(system.method,
              [&](auto compiled) { decltype(compiled)::with_solver(system, u, omega, use); });
}

double automatic_omega(const System& system) {
  return with_method(system.method,
                     [&](auto compiled) { return decltype(compiled)::omega(system); });
}

}  // namespace millrace::test::solvers
